//! JUnit XML: a test suite for each student. CI systems may show it to students, so hidden cases stay hidden.

use sealmark_formats::record::Status;

use super::xml::escape;
use crate::class_results::{ClassResults, ScoredStudent};
use crate::detailed_student::DetailedStudent;
use crate::error::Result;
use crate::evidence::Evidence;
use crate::score::Withheld;
use crate::student_results::Outcome;
use crate::student_text;
use crate::wording::record_word;

/// The element inside a `<testcase>` that did not pass.
#[derive(Clone, Copy, PartialEq)]
enum Problem {
    Failure,
    Error,
    Skipped,
}

impl Problem {
    fn of(outcome: &Outcome) -> Option<Self> {
        match outcome.case.status {
            Status::Passed => None,
            Status::Skipped => Some(Self::Skipped),
            Status::Failed => Some(Self::Failure),
            Status::Error | Status::Timeout | Status::Missing if outcome.is_hidden() => Some(Self::Failure),
            Status::Error | Status::Timeout | Status::Missing => Some(Self::Error),
        }
    }

    fn tag(self) -> &'static str {
        match self {
            Self::Failure => "failure",
            Self::Error => "error",
            Self::Skipped => "skipped",
        }
    }
}

struct TestCase {
    problem: Option<Problem>,
    /// The whole element, with its indent and its line end.
    xml: String,
}

pub fn render(class: &ClassResults) -> Result<String> {
    let name = escape(class.title());
    let mut suites = String::new();
    for student in class.detailed_students() {
        suites += &test_suite(&student?);
    }
    Ok(format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"{name}\">\n{suites}</testsuites>\n"))
}

fn test_suite(student: &DetailedStudent) -> String {
    let outcomes: Vec<Outcome> = student.outcomes().collect();
    let mut cases = Vec::new();
    for (outcome, name) in outcomes.iter().zip(student_text::case_names(&outcomes)) {
        cases.push(test_case(**student, outcome, &name));
    }
    // Without this, an unfinished student's suite would look like a success.
    if let Some(withheld) = student.withheld()
        && !outcomes.iter().any(Outcome::failed)
    {
        cases.push(withheld_case(**student, withheld));
    }

    let count = |problem| cases.iter().filter(|case| case.problem == Some(problem)).count();
    let mut xml = format!(
        "  <testsuite name=\"{}\" tests=\"{}\" failures=\"{}\" errors=\"{}\" skipped=\"{}\">\n",
        escape(&student.info.id),
        cases.len(),
        count(Problem::Failure),
        count(Problem::Error),
        count(Problem::Skipped),
    );
    xml += &properties(**student);
    for case in &cases {
        xml += &case.xml;
    }
    xml + "  </testsuite>\n"
}

fn properties(student: ScoredStudent) -> String {
    let property = |name: &str, value: &str| format!("<property name=\"{name}\" value=\"{value}\"/>");
    let grade = match student.score.grade() {
        Ok(grade) => property("grade", &student.policy().round_grade(grade).to_string()),
        Err(withheld) => property("withheld", withheld.kind.label()),
    };
    let isolation = property("isolation", &record_word(student.class.header.isolation));
    format!("    <properties>{grade}{isolation}</properties>\n")
}

fn test_case(student: ScoredStudent, outcome: &Outcome, name: &str) -> TestCase {
    let unit = outcome.unit;
    let seconds = if outcome.is_hidden() { 0.0 } else { unit.cpu_ms / 1000.0 / unit.cases.len() as f64 };
    let start = format!(
        "    <testcase classname=\"{}.{}\" name=\"{}\" time=\"{seconds:.4}\"",
        escape(&student.info.id),
        escape(&outcome.item.name),
        escape(name)
    );
    let Some(problem) = Problem::of(outcome) else { return TestCase { problem: None, xml: format!("{start}/>\n") } };
    let evidence = Evidence::for_student(outcome);
    let tag = problem.tag();
    let message = escape(evidence.message.unwrap_or(student_text::verdict(outcome)));
    let details = escape(&evidence.text());
    let xml = format!("{start}><{tag} message=\"{message}\">{details}</{tag}></testcase>\n");
    TestCase { problem: Some(problem), xml }
}

fn withheld_case(student: ScoredStudent, withheld: &Withheld) -> TestCase {
    let problem = if student.adjustment.excused { Problem::Skipped } else { Problem::Error };
    let xml = format!(
        "    <testcase classname=\"{}\" name=\"grade\"><{} message=\"withheld: {}\"/></testcase>\n",
        escape(&student.info.id),
        problem.tag(),
        withheld.kind.label()
    );
    TestCase { problem: Some(problem), xml }
}
