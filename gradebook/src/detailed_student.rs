//! One scored student together with their cases and code, which a large class does not keep in memory.

use std::borrow::Cow;
use std::ops::Deref;

use crate::class_results::{ClassResults, ScoredStudent};
use crate::error::StoreError;
use crate::student_results::{Outcome, StudentResults};

/// Hold one at a time. It also has all that a [`ScoredStudent`] has.
pub struct DetailedStudent<'a> {
    scored: ScoredStudent<'a>,
    pub results: Cow<'a, StudentResults>,
}

impl ClassResults {
    /// Each student is loaded when their turn comes.
    pub fn detailed_students(&self) -> impl Iterator<Item = Result<DetailedStudent<'_>, StoreError>> {
        self.students().map(ScoredStudent::in_detail)
    }
}

impl<'a> ScoredStudent<'a> {
    pub fn in_detail(self) -> Result<DetailedStudent<'a>, StoreError> {
        Ok(DetailedStudent { scored: self, results: self.load_results()? })
    }
}

impl DetailedStudent<'_> {
    pub fn outcomes(&self) -> impl Iterator<Item = Outcome<'_>> {
        self.results.outcomes(self.class.items())
    }

    /// For the teacher: what was noticed about the submission, guessed about its files, and noticed while it ran.
    pub fn all_notes(&self) -> Vec<&String> {
        self.info.notes.iter().chain(self.results.guesses()).chain(self.results.notes()).collect()
    }
}

impl<'a> Deref for DetailedStudent<'a> {
    type Target = ScoredStudent<'a>;

    fn deref(&self) -> &Self::Target {
        &self.scored
    }
}
