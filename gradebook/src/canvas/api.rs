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
    /// The deadline of those who have none of their own.
    pub due_at: Option<String>,
    /// The set of groups, if the assignment is for groups.
    pub group_category_id: Option<Id>,
    pub grade_group_students_individually: Option<bool>,
    pub moderated_grading: Option<bool>,
    pub grades_published: Option<bool>,
}

impl Assignment {
    /// A grade for one member goes to all of the group, but for those who are excused.
    pub fn grades_whole_groups(&self) -> bool {
        self.group_category_id.is_some() && self.grade_group_students_individually != Some(true)
    }

    /// Until its grades are released, only the final grader may give one.
    pub fn is_in_moderation(&self) -> bool {
        self.moderated_grading == Some(true) && self.grades_published != Some(true)
    }
}

/// On a submission that is no group's, both fields are null.
#[derive(Debug, Deserialize)]
pub struct Group {
    pub id: Option<Id>,
    pub name: Option<String>,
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
    pub group: Option<Group>,
    /// From 1.
    pub attempt: Option<u32>,
    pub submitted_at: Option<String>,
    /// This student's deadline, after any override for them, their section or their group.
    pub cached_due_date: Option<String>,
    pub submission_type: Option<String>,
    pub score: Option<f64>,
    /// The score before Canvas's own late policy.
    pub entered_score: Option<f64>,
    pub points_deducted: Option<f64>,
    pub grade_matches_current_submission: Option<bool>,
    pub late: Option<bool>,
    /// What a teacher has set in place of the status that the times give.
    pub late_policy_status: Option<String>,
    pub excused: Option<bool>,
    pub attachments: Option<Vec<Attachment>>,
    pub submission_comments: Option<Vec<Comment>>,
}

impl Submission {
    pub fn files(&self) -> &[Attachment] {
        self.attachments.as_deref().unwrap_or_default()
    }

    pub fn is_handed_in(&self) -> bool {
        self.submitted_at.is_some() || !self.files().is_empty()
    }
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
    pub attempt: Option<u32>,
    pub attachments: Option<Vec<Attachment>>,
}

/// Where a file's bytes are to be sent, and the signed fields that go with them.
#[derive(Debug, Deserialize)]
pub struct UploadTicket {
    pub upload_url: String,
    #[serde(default)]
    pub upload_params: serde_json::Map<String, Value>,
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
