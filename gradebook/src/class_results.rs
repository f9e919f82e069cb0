//! A whole record, scored: what every report and export is made from.

use std::borrow::Cow;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use sealmark_formats::plan;
use sealmark_formats::record::{Header, Isolation};
use tracing::debug;

use crate::adjustments::{Adjustment, Adjustments, Comment};
use crate::error::{Error, Result, StoreError};
use crate::policy::Policy;
use crate::rational::{self, Rounded};
use crate::score::{Score, Scorer, Withheld};
use crate::student_index::StudentIndex;
use crate::student_results::{Outcome, StudentResults};
use crate::unit_store::UnitStore;
use crate::wording::UNISOLATED;

pub const UNFINISHED: &str =
    "the record is unfinished, so no grade is written or sent: complete it with `sealmark grade --resume`";

pub struct ClassResults {
    pub record_path: PathBuf,
    pub header: Header,
    /// The record's own digest, or `None` if the record was cut short.
    pub digest: Option<String>,
    pub policy: Policy,
    pub adjustments_path: Option<PathBuf>,
    /// About the policy and the adjustments.
    pub warnings: Vec<String>,
    /// One for each student of the plan, in the same order.
    rows: Vec<StudentRow>,
    units: UnitStore,
}

/// What stays in memory of each student, however large the class is.
struct StudentRow {
    /// Few students have one.
    adjustment: Option<Box<Adjustment>>,
    /// Shared by the students who have the same.
    score: Arc<Score>,
    tally: Tally,
    guesses: Box<[String]>,
    /// A case failed through the teacher's or the environment's fault.
    blames_others: bool,
}

static NO_ADJUSTMENT: LazyLock<Adjustment> = LazyLock::new(Adjustment::default);

/// A view of one student's grade. Their cases and code come with [`Self::in_detail`].
#[derive(Clone, Copy)]
pub struct ScoredStudent<'a> {
    pub class: &'a ClassResults,
    /// Who they are and when they handed in, from the plan.
    pub info: &'a plan::Student,
    index: usize,
    pub adjustment: &'a Adjustment,
    pub score: &'a Score,
}

/// How many of a student's cases passed, out of those that were not skipped.
#[derive(Clone, Copy)]
pub struct Tally {
    pub passed: usize,
    pub counted: usize,
}

impl ClassResults {
    pub fn score(
        record_path: &Path,
        header: Header,
        digest: Option<String>,
        policy: Policy,
        adjustments: Adjustments,
        units: UnitStore,
    ) -> Result<Self> {
        let items = &header.plan.items;
        let mut rows = Vec::with_capacity(header.plan.students.len());
        let mut scores: HashSet<Arc<Score>> = HashSet::new();
        for (index, (student, adjustment)) in header.plan.students.iter().zip(adjustments.students).enumerate() {
            let results = units.results(index)?;
            let score = Scorer { policy: &policy, items, student, results: &results, adjustment: &adjustment }.score();
            if let Score::Withheld(withheld) = &score {
                debug!(student = student.id, kind = withheld.kind.label(), "withheld a grade");
            }
            let score = scores.get(&score).cloned().unwrap_or_else(|| Arc::new(score));
            scores.insert(Arc::clone(&score));
            let outcomes = || results.outcomes(items);
            rows.push(StudentRow {
                adjustment: (adjustment != *NO_ADJUSTMENT).then(|| Box::new(adjustment)),
                score,
                tally: Tally {
                    passed: outcomes().filter(Outcome::passed).count(),
                    counted: outcomes().filter(|outcome| !outcome.skipped()).count(),
                },
                guesses: results.guesses().into_iter().cloned().collect(),
                blames_others: outcomes().any(|outcome| outcome.blames_others()),
            });
        }
        Ok(Self {
            record_path: record_path.to_owned(),
            header,
            digest,
            warnings: [policy.warnings.clone(), adjustments.warnings].concat(),
            policy,
            adjustments_path: adjustments.path,
            rows,
            units,
        })
    }

    pub fn items(&self) -> &[plan::Item] {
        &self.header.plan.items
    }

    pub fn students(&self) -> impl ExactSizeIterator<Item = ScoredStudent<'_>> {
        (0..self.rows.len()).map(|index| self.student(index))
    }

    pub fn student(&self, index: usize) -> ScoredStudent<'_> {
        let row = &self.rows[index];
        let adjustment = row.adjustment.as_deref().unwrap_or(&NO_ADJUSTMENT);
        ScoredStudent { class: self, info: &self.header.plan.students[index], index, adjustment, score: &row.score }
    }

    /// Drops every student but the one of this name.
    pub fn keep_only(&mut self, name: &str) -> Result<()> {
        let students = &mut self.header.plan.students;
        let index = StudentIndex::new(students).find(name).map_err(|error| Error::Usage(error.to_string()))?;
        *students = vec![students.swap_remove(index)];
        self.rows = vec![self.rows.swap_remove(index)];
        self.units.keep_only(index);
        Ok(())
    }

    /// Takes back the grade of the student with this index.
    pub fn withhold(&mut self, index: usize, withheld: Withheld) {
        self.rows[index].score = Arc::new(Score::Withheld(withheld));
    }

    /// The policy's name for the assignment, or else its only item's, or else its folder's.
    pub fn title(&self) -> &str {
        if let Some(title) = &self.policy.title {
            return title;
        }
        if let [only] = self.policy.items.as_slice() {
            return &only.title;
        }
        let folder_name = self.header.plan.bundle.parent().and_then(Path::file_name);
        folder_name.and_then(|name| name.to_str()).unwrap_or("Assignment")
    }

    /// The record has all its units, and they match its digest.
    pub fn is_finished(&self) -> bool {
        self.digest.is_some()
    }

    pub fn is_unisolated(&self) -> bool {
        self.header.isolation == Isolation::Unisolated
    }

    /// The sentence that ends a text about a run without a sandbox.
    pub fn unisolated_notice(&self) -> Option<String> {
        self.is_unisolated().then(|| format!("This run was {UNISOLATED}."))
    }

    /// A submission could not be taken in, or a case failed through the teacher's or the environment's fault.
    pub fn needs_teacher(&self) -> bool {
        self.students().any(|student| student.info.needs_review()) || self.rows.iter().any(|row| row.blames_others)
    }

    /// Of the grades that were given, if there are any.
    pub fn mean_and_median(&self) -> Option<(Rounded, Rounded)> {
        let mut grades: Vec<f64> = self.students().filter_map(|student| student.grade()).map(|grade| grade.0).collect();
        if grades.is_empty() {
            return None;
        }
        grades.sort_by(f64::total_cmp);
        let mean = grades.iter().sum::<f64>() / grades.len() as f64;
        let median = (grades[grades.len() / 2] + grades[(grades.len() - 1) / 2]) / 2.0;
        let round = |number| self.policy.round_points(&rational::from_float(number));
        Some((round(mean), round(median)))
    }
}

impl<'a> ScoredStudent<'a> {
    pub fn policy(&self) -> &'a Policy {
        &self.class.policy
    }

    pub fn load_results(&self) -> Result<Cow<'a, StudentResults>, StoreError> {
        self.class.units.results(self.index)
    }

    /// The grade as it is given out.
    pub fn grade(&self) -> Option<Rounded> {
        let grade = self.score.grade().ok()?;
        Some(self.policy().round_grade(grade))
    }

    pub fn withheld(&self) -> Option<&'a Withheld> {
        self.score.grade().err()
    }

    /// The points earned for the item with this index.
    pub fn item_points(&self, item: usize) -> Option<Rounded> {
        let points = self.score.breakdown()?.items[item].as_ref()?;
        Some(self.policy().round_points(points))
    }

    pub fn style_points(&self) -> Option<Rounded> {
        let points = self.score.breakdown()?.style.as_ref()?;
        Some(self.policy().round_points(points))
    }

    pub fn tally(&self) -> Tally {
        self.class.rows[self.index].tally
    }

    /// The guesses that were made in finding the graded files.
    pub fn guesses(&self) -> &'a [String] {
        &self.class.rows[self.index].guesses
    }

    /// The teacher's comments from the adjustments. One about a line of code starts by naming it.
    pub fn comment(&self) -> Option<String> {
        let comments: Vec<String> = self.adjustment.comments.iter().map(Comment::to_string).collect();
        if comments.is_empty() { None } else { Some(comments.join("\n")) }
    }
}
