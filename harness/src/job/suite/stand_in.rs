//! Asks the teacher side about a test file with no submission: the teacher's solution or placeholders stand in for it.

use sealmark_formats::plan::Item;
use sealmark_planner::solution;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::place_of;
use crate::context::{RunContext, limits};
use crate::job::item::LoadedItem;
use crate::job::judges::{JudgeKind, Judges};
use crate::job::submission::LoadedSubmission;
use crate::process::ProcessError;
use crate::workdir;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum StandIn {
    /// The item's `solution`, or else the course's own version of the student's files.
    Solution,
    Placeholders,
    /// These two answer every question with yes, or with no.
    TruePlaceholders,
    FalsePlaceholders,
}

#[derive(Serialize)]
pub struct Request<'a> {
    pub kind: Question,
    pub file: &'a str,
    pub test: &'a str,
    pub against: StandIn,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Question {
    ListTests,
    SkipReason,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum SkipReply {
    Skipped(String),
    Ran(()),
    /// The file's top level cannot run against this stand-in.
    Failed(()),
}

/// The course's solution or starter, as a submission.
pub fn sample(context: &RunContext, item: &LoadedItem) -> Result<Option<LoadedSubmission>, String> {
    let bundle = &context.policies.bundle;
    let sample = match &item.spec.likely_solution {
        Some(file) => solution::submission(bundle, &item.spec, file).map(Some),
        None => solution::sample(bundle, &item.spec),
    };
    let sample = sample.map_err(|error| error.to_string())?;
    sample.map(|sample| LoadedSubmission::load(item, &sample)).transpose()
}

/// Whether [`sample`] has anything to give.
pub fn has_sample(item: &Item) -> bool {
    item.solution.is_some() || item.likely_solution.is_some() || item.sample_folder.is_some()
}

/// The inner error says how teacher code passed a limit.
pub fn ask<T: DeserializeOwned>(
    judges: &mut Judges<'_>,
    item: &LoadedItem,
    request: &Request<'_>,
) -> Result<Result<T, String>, ProcessError> {
    let sample = match request.against {
        StandIn::Solution => sample(judges.context, item).map_err(ProcessError::NotStarted)?,
        _ => None,
    };
    let seconds = match request.kind {
        Question::ListTests => limits::IMPORT_SECONDS,
        Question::SkipReason => limits::SKIP_SECONDS,
    };
    let mut session = judges.session(JudgeKind::ForSuite(&item.spec));
    workdir::stage(session.unit_folder(), sample.as_ref().map_or(&item.staged, |sample| &sample.files))?;
    let reply = session.ask_about(item, request, seconds);
    session.close()?;
    reply
}

/// Why the item's test with this index is skipped for everyone, if it is. Any other skip is the submission's doing.
pub fn skip_reason(judges: &mut Judges<'_>, item: &LoadedItem, index: usize) -> Result<Option<String>, ProcessError> {
    let (file, test) = place_of(&item.spec.units[index]).unwrap_or_default();
    let mut against = |against| {
        let reply = ask(judges, item, &Request { kind: Question::SkipReason, file, test, against });
        // A test that runs for long has not skipped itself.
        reply.map(|reply| reply.unwrap_or(SkipReply::Ran(())))
    };
    let mut reply = match &item.spec.solution {
        Some(_) => against(StandIn::Solution)?,
        None => against(StandIn::TruePlaceholders)?,
    };
    if item.spec.solution.is_none() {
        reply = match reply {
            SkipReply::Skipped(_) => against(StandIn::FalsePlaceholders)?,
            SkipReply::Failed(()) if has_sample(&item.spec) => against(StandIn::Solution)?,
            other => other,
        };
    }
    Ok(match reply {
        SkipReply::Skipped(reason) => Some(reason),
        SkipReply::Ran(()) | SkipReply::Failed(()) => None,
    })
}
