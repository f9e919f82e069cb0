//! Keeps back the zeros of `missing = "zero"` while some work has no owner, since it may be theirs.

use sealmark_formats::plan::Student;

use crate::class_results::{ClassResults, ScoredStudent};
use crate::score::{Score, Withheld, WithheldKind};
use crate::terminal::warn;
use crate::wording::{count, short_list};

/// The indexes of the submissions that match nobody on the roster, or are a group's whose members are not known.
pub fn ownerless_work(class: &ClassResults) -> Vec<usize> {
    let lacks_owner =
        |student: &Student| student.unlisted || student.group.as_ref().is_some_and(|group| group.members_unknown);
    let students = &class.header.plan.students;
    (0..students.len()).filter(|index| lacks_owner(&students[*index])).collect()
}

/// For the teacher's own reports, which do show the zeros.
pub fn warning(class: &ClassResults) -> Option<String> {
    let (zeros, doubt) = doubtful_zeros(class, &ownerless_work(class))?;
    Some(format!(
        "{} for no submission may be wrong, and will not be exported unasked: {doubt}",
        count(zeros.len(), "zero")
    ))
}

/// Withholds those zeros, if any of the students with these indexes handed work in.
pub fn hold_back(class: &mut ClassResults, ownerless: &[usize]) {
    let Some((zeros, doubt)) = doubtful_zeros(class, ownerless) else { return };
    warn(format_args!(
        "{} for no submission kept back: {doubt}. Settle that, or add --missing-zeros",
        count(zeros.len(), "zero")
    ));
    for index in zeros {
        class.withhold(index, Withheld::because(WithheldKind::NoSubmission, &doubt));
    }
}

/// The indexes of the students who have such a zero, and why it is in doubt.
fn doubtful_zeros(class: &ClassResults, ownerless: &[usize]) -> Option<(Vec<usize>, String)> {
    let work = ownerless.iter().map(|index| class.student(*index).info).filter(|student| !student.handed_nothing_in());
    let names: Vec<String> = work
        .map(|student| student.group.as_ref().map_or_else(|| student.label(), |group| group.name.clone()))
        .collect();
    let has_zero =
        |student: ScoredStudent| student.info.handed_nothing_in() && matches!(student.score, Score::Computed { .. });
    let zeros: Vec<usize> = (0..class.students().len()).filter(|index| has_zero(class.student(*index))).collect();
    if names.is_empty() || zeros.is_empty() {
        return None;
    }
    Some((zeros, format!("the work of {} may be theirs", short_list(&names))))
}
