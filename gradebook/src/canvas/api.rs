//! The objects that Canvas sends, under Canvas's own names, with the fields that sealmark reads.

use std::fmt;

use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// A user's or a file's id, which Canvas sends as a number or as its digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(pub u64);

impl<'de> Deserialize<'de> for Id {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        let number = value.as_u64().or_else(|| value.as_str()?.parse().ok());
        number.map(Self).ok_or_else(|| serde::de::Error::custom("an id is not a number"))
    }
}

impl fmt::Display for Id {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

#[derive(Debug, Deserialize)]
pub struct Assignment {
    pub name: Option<String>,
    pub points_possible: Option<f64>,
    pub grading_type: Option<String>,
    pub published: Option<bool>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct User {
    pub id: Id,
    pub name: Option<String>,
    pub sortable_name: Option<String>,
    pub sis_user_id: Option<String>,
    pub login_id: Option<String>,
    pub email: Option<String>,
}

#[derive(Debug, Deserialize)]
pub struct Submission {
    pub user_id: Id,
    pub user: Option<User>,
    pub submitted_at: Option<String>,
    pub submission_type: Option<String>,
    pub score: Option<f64>,
    /// The score before Canvas's own late policy.
    pub entered_score: Option<f64>,
    pub points_deducted: Option<f64>,
    pub grade_matches_current_submission: Option<bool>,
    pub late: Option<bool>,
    pub excused: Option<bool>,
    pub attachments: Option<Vec<Attachment>>,
    pub submission_comments: Option<Vec<Comment>>,
}

#[derive(Debug, Deserialize)]
pub struct Attachment {
    pub id: Id,
    pub display_name: Option<String>,
    pub filename: Option<String>,
    pub size: Option<u64>,
    pub url: Option<String>,
}

#[derive(Debug, Deserialize)]
pub struct Comment {
    pub id: Option<Id>,
    pub comment: Option<String>,
}

/// The message in an error's body, of which Canvas has several shapes.
pub fn error_text(body: &Value) -> Option<String> {
    match body {
        Value::String(text) => Some(text.clone()),
        Value::Array(errors) => errors.iter().find_map(error_text),
        Value::Object(fields) => {
            let known = ["errors", "error", "message"].into_iter().filter_map(|key| fields.get(key));
            known.chain(fields.values()).find_map(error_text)
        }
        _ => None,
    }
}
