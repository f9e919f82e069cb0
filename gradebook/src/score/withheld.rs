//! When a student gets no grade, and the reason that the teacher is given.
//!
//! Nothing here decides whose fault a failure is. The record says that, and this module draws the consequence.

use sealmark_formats::plan::{self, Absence};
use sealmark_formats::record::{Cause, Fault};
use serde::Serialize;

use crate::adjustments::Adjustment;
use crate::policy::{ItemPolicy, Policy, WhenMissing};
use crate::student_results::{Outcome, StudentResults};
use crate::wording::{short_list, shorten};

const MAX_MESSAGE_CHARS: usize = 300;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Withheld {
    pub kind: WithheldKind,
    /// It starts with the kind's label.
    pub reason: String,
}

/// Where a student's cases give several kinds, the earliest of these is reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum WithheldKind {
    TeacherFault,
    EnvironmentFault,
    Review,
    Incomplete,
    MissingFile,
    NoSubmission,
    Unmarked,
    Excused,
}

impl WithheldKind {
    pub fn label(self) -> &'static str {
        match self {
            Self::TeacherFault => "teacher fault",
            Self::EnvironmentFault => "environment fault",
            Self::Review => "needs review",
            Self::Incomplete => "incomplete",
            Self::MissingFile => "missing file",
            Self::NoSubmission => "no submission",
            Self::Unmarked => "unmarked",
            Self::Excused => "excused",
        }
    }
}

impl Withheld {
    pub(super) fn new(kind: WithheldKind) -> Self {
        Self { kind, reason: kind.label().to_owned() }
    }

    pub fn because(kind: WithheldKind, detail: &str) -> Self {
        Self { kind, reason: format!("{}: {detail}", kind.label()) }
    }
}

/// Passes only a student whose results can be turned into a grade.
pub fn check(
    policy: &Policy,
    items: &[plan::Item],
    student: &plan::Student,
    results: &StudentResults,
) -> Result<(), Withheld> {
    match &student.absence {
        Some(Absence::Review(reason)) => return Err(Withheld::because(WithheldKind::Review, reason)),
        Some(Absence::NoSubmission) if policy.missing == WhenMissing::Zero => return Ok(()),
        Some(Absence::NoSubmission) => return Err(Withheld::new(WithheldKind::NoSubmission)),
        None => {}
    }

    let found = results.units().len();
    let planned: usize = items.iter().map(|item| item.units.len()).sum();
    if found < planned {
        return Err(Withheld::because(WithheldKind::Incomplete, &format!("the record has {found} of {planned} units")));
    }

    let withholding = results.outcomes(items).filter_map(|outcome| Some((kind_of(&outcome, policy)?, outcome)));
    let Some((kind, outcome)) = withholding.min_by_key(|(kind, _)| *kind) else { return Ok(()) };
    let message = shorten(outcome.case.detail.message.as_deref().unwrap_or("no message"), MAX_MESSAGE_CHARS);
    let detail = match kind {
        WithheldKind::Review | WithheldKind::MissingFile => message,
        _ => format!("{} / {}: {message}", outcome.item.name, outcome.case.name),
    };
    Err(Withheld::because(kind, &detail))
}

/// Passes only a student who has points for every item that is marked by hand.
pub fn check_marked(policy: &Policy, student: &plan::Student, adjustment: &Adjustment) -> Result<(), Withheld> {
    let ids: Vec<&str> = unmarked_items(policy, student, adjustment).iter().map(|item| item.id.as_str()).collect();
    if ids.is_empty() { Ok(()) } else { Err(Withheld::because(WithheldKind::Unmarked, &short_list(&ids))) }
}

/// The manual items that this student has no points for yet. Someone who handed nothing in has nothing to mark.
pub fn unmarked_items<'a>(policy: &'a Policy, student: &plan::Student, adjustment: &Adjustment) -> Vec<&'a ItemPolicy> {
    if student.handed_nothing_in() {
        return Vec::new();
    }
    let unmarked = policy.manual_items().filter(|(index, _)| !adjustment.marked_items.contains(index));
    unmarked.map(|(_, item)| item).collect()
}

/// Why this case withholds the grade, if it does.
fn kind_of(outcome: &Outcome, policy: &Policy) -> Option<WithheldKind> {
    match (outcome.case.cause, outcome.case.fault) {
        (Some(Cause::Review), _) => Some(WithheldKind::Review),
        (Some(Cause::NoFile), _) => match policy.missing_file {
            WhenMissing::Withheld => Some(WithheldKind::MissingFile),
            WhenMissing::Zero => None,
        },
        (_, Some(Fault::Teacher)) => Some(WithheldKind::TeacherFault),
        (_, Some(Fault::Environment)) => Some(WithheldKind::EnvironmentFault),
        (_, Some(Fault::Student)) => None,
        // A failure that the record blames on nobody must not cost marks.
        (_, None) if outcome.failed() => Some(WithheldKind::Review),
        (_, None) => None,
    }
}
