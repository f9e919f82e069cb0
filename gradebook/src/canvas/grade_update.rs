//! What one student should have in Canvas, how that differs from what they have, and the request that closes the gap.

use std::fmt;

use tracing::debug;

use super::api::{Comment, Id, Submission};
use super::client::Client;
use super::upload::Page;
use crate::class_results::ScoredStudent;
use crate::error::CanvasError;
use crate::rational::{self, Rounded};
use crate::wording::as_html;
use crate::{remarks, student_text};

/// How each of sealmark's comments starts.
const SIGNATURE: &str = "Autograder:";
/// Canvas's scores are floats, so they are compared to this many decimals.
const SCORE_DECIMALS: usize = 6;

#[derive(Clone, Copy, PartialEq)]
pub enum CanvasGrade {
    Points(Rounded),
    Excused,
}

impl CanvasGrade {
    /// What was entered for this submission, before Canvas's own late policy.
    pub fn entered_in(submission: &Submission) -> Option<Self> {
        if submission.excused == Some(true) {
            return Some(Self::Excused);
        }
        let score = match submission.entered_score {
            Some(score) => score,
            None => submission.score? + submission.points_deducted.unwrap_or(0.0),
        };
        Some(Self::Points(Rounded::new(&rational::from_float(score), SCORE_DECIMALS)))
    }
}

impl fmt::Display for CanvasGrade {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Points(points) => points.fmt(formatter),
            Self::Excused => formatter.write_str("excused"),
        }
    }
}

pub struct GradeUpdate<'a> {
    /// Who gets the grade, as the teacher knows them.
    pub id: String,
    pub name: String,
    /// Whose grade it is: their own, or a teammate's.
    pub student: ScoredStudent<'a>,
    /// As Canvas had it when the push began.
    pub submission: &'a Submission,
    pub grade: CanvasGrade,
    pub comment: Option<NewComment>,
}

pub struct NewComment {
    pub text: String,
    /// Canvas shows a student only the comments on the attempt that they are looking at, and one without as the first's.
    pub attempt: Option<u32>,
    pub page: Option<Page>,
}

impl NewComment {
    /// Canvas may change a comment's spacing. It gives back the text of the HTML, and an old release the HTML itself.
    fn is_same_as(&self, sent: &Comment) -> bool {
        let text = sent.comment.as_deref().unwrap_or_default();
        let is_on_another_attempt = sent.attempt.zip(self.attempt).is_some_and(|(theirs, ours)| theirs != ours);
        let has_page = |page: &Page| sent.attachments.iter().flatten().any(|file| page.is(file));
        let has_words_of = |ours: &str| text.split_whitespace().eq(ours.split_whitespace());
        (has_words_of(&self.text) || has_words_of(&as_html(&self.text)))
            && !is_on_another_attempt
            && self.page.as_ref().is_none_or(has_page)
    }
}

impl GradeUpdate<'_> {
    pub fn label(&self) -> String {
        sealmark_formats::plan::student_label(&self.id, Some(&self.name))
    }

    pub fn changes_anything(&self) -> bool {
        !self.form_for(self.submission, None).is_empty()
    }

    pub fn new_comment(&self) -> Option<&NewComment> {
        self.comment_for(self.submission)
    }

    /// After a request with no clear reply, Canvas is asked what it has, so that no comment is made twice.
    pub fn send(&self, client: &Client, assignment_path: &str) -> Result<(), CanvasError> {
        let path = format!("{assignment_path}/submissions/{}", self.submission.user_id);
        let page = self.new_comment().and_then(|comment| comment.page.as_ref());
        let file = page.map(|page| page.upload(client, &path)).transpose()?;
        let first_error = match client.put(&path, &self.form_for(self.submission, file)) {
            Err(error @ CanvasError::NoClearReply { .. }) => error,
            result => return result,
        };
        debug!(student = self.id, "no clear reply: asking Canvas whether the grade arrived");
        let Ok(current) = client.get(&format!("{path}?include%5B%5D=submission_comments")) else {
            return Err(first_error);
        };
        let form = self.form_for(&current, file);
        if form.is_empty() { Ok(()) } else { client.put(&path, &form) }
    }

    /// What to send to a submission in this state: nothing, if it is up to date. `file` is the page, once uploaded.
    fn form_for(&self, current: &Submission, file: Option<Id>) -> Vec<(&'static str, String)> {
        let comment = self.comment_for(current);
        let has_grade = CanvasGrade::entered_in(current) == Some(self.grade);
        let resubmitted_since = current.grade_matches_current_submission == Some(false);
        if has_grade && !resubmitted_since && comment.is_none() {
            return Vec::new();
        }
        let mut form = match self.grade {
            CanvasGrade::Excused => vec![("submission[excuse]", "true".to_owned())],
            // Without the second field, a grading scheme that has a band named like this number would win.
            CanvasGrade::Points(points) => {
                vec![("submission[posted_grade]", points.to_string()), ("prefer_points_over_scheme", "true".to_owned())]
            }
        };
        if let Some(comment) = comment {
            form.push(("comment[text_comment]", as_html(&comment.text)));
            form.extend(comment.attempt.map(|attempt| ("comment[attempt]", attempt.to_string())));
            form.extend(file.map(|id| ("comment[file_ids][]", id.to_string())));
        }
        form
    }

    /// The comment, unless sealmark's latest one is the same.
    fn comment_for(&self, current: &Submission) -> Option<&NewComment> {
        let comment = self.comment.as_ref()?;
        let is_there = latest_own_comment(current).is_some_and(|latest| comment.is_same_as(latest));
        (!is_there).then_some(comment)
    }
}

fn latest_own_comment(submission: &Submission) -> Option<&Comment> {
    let comments = submission.submission_comments.iter().flatten();
    let own = comments.filter(|found| found.comment.as_ref().is_some_and(|text| text.starts_with(SIGNATURE)));
    own.max_by_key(|found| found.id)
}

/// The comment that goes with a student's grade.
pub fn comment_text(student: ScoredStudent) -> String {
    let mut lines = vec![format!("{SIGNATURE} {}", student_text::summary(student))];
    lines.extend(remarks::on_manual_items(student));
    lines.extend(remarks::on_grade(student));
    if let Some(grade) = student.grade() {
        lines.push(format!("Grade: {grade} of {}.", student.policy().full_marks()));
    }
    lines.extend(student.comment());
    lines.extend(student.class.unisolated_notice());
    lines.join("\n")
}
