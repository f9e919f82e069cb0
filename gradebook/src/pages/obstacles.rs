//! One mistake that stops several cases before they start, such as a syntax error. The pages tell it once.

use crate::evidence::Evidence;
use crate::student_results::Outcome;

pub struct Obstacle<'a> {
    /// The first case that it stopped.
    pub outcome: Outcome<'a>,
    /// It has nothing that belongs to one case, such as its call.
    pub evidence: Evidence<'a>,
    pub cases: usize,
}

/// One student's obstacles, as far as one reader may know of them.
pub struct Obstacles<'a> {
    pub list: Vec<Obstacle<'a>>,
    evidence_of: fn(&Outcome<'a>) -> Evidence<'a>,
}

impl<'a> Obstacles<'a> {
    /// `evidence_of` is [`Evidence::for_student`] or [`Evidence::for_teacher`].
    pub fn find(outcomes: &[Outcome<'a>], evidence_of: fn(&Outcome<'a>) -> Evidence<'a>) -> Self {
        let mut found = Self { list: Vec::new(), evidence_of };
        for outcome in outcomes.iter().filter(|outcome| outcome.never_started()) {
            let Evidence { message, trace, stdout, stderr, .. } = evidence_of(outcome);
            if let Some(index) = found.position(outcome) {
                found.list[index].cases += 1;
            } else if message.is_some() {
                let evidence = Evidence { message, trace, stdout, stderr, ..Evidence::default() };
                found.list.push(Obstacle { outcome: *outcome, evidence, cases: 1 });
            }
        }
        found.list.retain(|obstacle| obstacle.cases > 1 || obstacle.outcome.is_build_error());
        found
    }

    /// Where in the list the obstacle stands that stopped this case, if one did.
    pub fn position(&self, outcome: &Outcome<'a>) -> Option<usize> {
        let message = (self.evidence_of)(outcome).message;
        let is_same =
            |known: &Obstacle| known.outcome.case.cause == outcome.case.cause && known.evidence.message == message;
        self.list.iter().position(is_same)
    }
}
