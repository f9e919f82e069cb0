//! Warns of failures that may say more about the tests than about the students, so that no class of zeros is silent.

use std::collections::{BTreeMap, BTreeSet};

use sealmark_formats::record::Cause;

use crate::class_results::ClassResults;
use crate::error::Result;
use crate::student_results::Outcome;
use crate::wording::{count, short_list, shorten};

/// One student is no class.
const MIN_STUDENTS: usize = 2;
/// A reason is common when it stops at least one student in this many.
const COMMON_SHARE: usize = 3;
const MAX_MESSAGE_CHARS: usize = 160;
/// How the student side refuses an import, in `runner/imports.py`.
const NOT_ALLOWED: &str = " is not allowed in this assignment";
const TRY_A_SOLUTION: &str = "Is the test right? Name a `solution` in the spec, and it is tried first";

/// Why a case failed, as far as that is the same from one student to the next.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Reason {
    /// The test could not decide, through no fault of the student's.
    Withheld,
    WrongValue,
    /// The code imports this package, which the spec does not allow.
    Library(String),
    /// The build failed, with this first error.
    Build(String),
    /// With the type of the exception, if there was one.
    Other(Cause, Option<String>),
}

/// The students who failed for one reason, by their index in the class.
struct Group {
    students: BTreeSet<usize>,
    example: Example,
}

/// What is kept of the first student's failure.
struct Example {
    case: String,
    message: String,
    has_solution: bool,
    /// Another grader's assignment has none.
    has_spec: bool,
    is_built: bool,
}

#[derive(Default)]
struct Groups(BTreeMap<Reason, Group>);

#[derive(Default)]
struct CaseFailures {
    is_passed: bool,
    groups: Groups,
}

#[derive(Default)]
struct ItemFailures {
    /// Those who handed in its file.
    students: BTreeSet<usize>,
    /// By unit and step.
    cases: BTreeMap<(usize, usize), CaseFailures>,
    groups: Groups,
}

pub fn warnings(class: &ClassResults) -> Result<Vec<String>> {
    let mut items: Vec<ItemFailures> = class.items().iter().map(|_| ItemFailures::default()).collect();
    let mut unloaded: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for (index, student) in class.detailed_students().enumerate() {
        let student = student?;
        for outcome in student.outcomes().filter(was_tried) {
            items[outcome.item_index].add(index, outcome);
        }
        let failed_load =
            student.outcomes().find(|outcome| matches!(outcome.case.cause, Some(Cause::Syntax | Cause::Load)));
        if let Some(reason) = failed_load.as_ref().and_then(Reason::of) {
            unloaded.entry(reason.label()).or_default().push(student.info.label());
        }
    }
    let mut warnings = Vec::new();
    for (item, failures) in class.items().iter().zip(&items) {
        let found = failures.unpassed_cases_and_common_reasons();
        warnings.extend(found.iter().map(|warning| format!("in `{}`, {warning}", item.name)));
    }
    warnings.extend(unloaded_files(&unloaded));
    Ok(warnings)
}

/// Every such student is named, since each is likely to ask for a regrade.
fn unloaded_files(by_reason: &BTreeMap<String, Vec<String>>) -> Option<String> {
    let students = count(by_reason.values().map(Vec::len).sum(), "student");
    let lists: Vec<_> = by_reason.iter().map(|(reason, names)| format!("{reason} for {}", names.join(", "))).collect();
    (!lists.is_empty()).then(|| format!("the code of {students} did not load: {}", lists.join("; ")))
}

fn was_tried(outcome: &Outcome) -> bool {
    let has_file = !matches!(outcome.case.cause, Some(Cause::NoFile | Cause::Review));
    has_file && !outcome.skipped() && !outcome.is_lint()
}

impl ItemFailures {
    fn add(&mut self, student: usize, outcome: Outcome) {
        self.students.insert(student);
        let case = self.cases.entry((outcome.unit.unit, outcome.step)).or_default();
        case.is_passed |= outcome.passed() || outcome.case.detail.share.is_some_and(|share| share > 0.0);
        let Some(reason) = Reason::of(&outcome) else { return };
        case.groups.add(reason.clone(), student, outcome);
        self.groups.add(reason, student, outcome);
    }

    /// One warning a reason, however many cases it stops.
    fn unpassed_cases_and_common_reasons(&self) -> Vec<String> {
        let mut unpassed: BTreeMap<&Reason, Vec<&Example>> = BTreeMap::new();
        for case in self.cases.values().filter(|case| !case.is_passed) {
            if let Some((reason, group)) = case.groups.largest()
                && (self.students.len() >= MIN_STUDENTS || *reason == Reason::Withheld)
            {
                unpassed.entry(reason).or_default().push(&group.example);
            }
        }

        let mut warnings = Vec::new();
        for (reason, examples) in &unpassed {
            let names: Vec<_> = examples.iter().map(|example| format!("`{}`", example.case)).collect();
            warnings.push(format!("nobody passes {}: {}", short_list(&names), reason.explain(examples[0])));
        }
        for (reason, Group { students, example }) in &self.groups.0 {
            let is_common = students.len() >= MIN_STUDENTS && students.len() * COMMON_SHARE >= self.students.len();
            if is_common && !matches!(reason, Reason::WrongValue | Reason::Withheld) && !unpassed.contains_key(reason) {
                let how_many = format!("{} of {}", students.len(), count(self.students.len(), "student"));
                warnings.push(format!("{how_many} fail alike, as in `{}`: {}", example.case, reason.explain(example)));
            }
        }
        warnings
    }
}

impl Groups {
    fn add(&mut self, reason: Reason, student: usize, outcome: Outcome) {
        let new_group = || Group { students: BTreeSet::new(), example: Example::of(&outcome) };
        self.0.entry(reason).or_insert_with(new_group).students.insert(student);
    }

    fn largest(&self) -> Option<(&Reason, &Group)> {
        self.0.iter().rev().max_by_key(|(_, group)| group.students.len())
    }
}

impl Example {
    fn of(outcome: &Outcome) -> Self {
        Self {
            case: outcome.case.name.clone(),
            message: shorten(outcome.case.detail.message.as_deref().unwrap_or("no message"), MAX_MESSAGE_CHARS),
            has_solution: outcome.item.solution.is_some(),
            has_spec: outcome.item.spec.ends_with(".toml"),
            is_built: outcome.item.commands.is_some(),
        }
    }
}

impl Reason {
    /// `None` for a pass, and for a failure that only follows from another.
    fn of(outcome: &Outcome) -> Option<Self> {
        let cause = outcome.case.cause.filter(|cause| !matches!(cause, Cause::NotRun | Cause::Dependency))?;
        let message = outcome.case.detail.message.as_deref().unwrap_or_default();
        let library = message.split_once(NOT_ALLOWED).and_then(|(before, _)| before.rsplit(' ').next());
        Some(match (cause, library) {
            _ if outcome.blames_others() => Self::Withheld,
            (Cause::Wrong, _) => Self::WrongValue,
            (_, Some(library)) => Self::Library(library.to_owned()),
            _ if outcome.is_build_error() => Self::Build(shorten(message, MAX_MESSAGE_CHARS)),
            (Cause::Syntax, _) => Self::Other(cause, None),
            _ => Self::Other(cause, outcome.exception_type().map(str::to_owned)),
        })
    }

    /// A few words, for a file that did not load.
    fn label(&self) -> String {
        match self {
            Self::Library(name) => format!("{} is not in `allowed_imports`", shorten(name, MAX_MESSAGE_CHARS)),
            Self::Build(_) => "a compile error".to_owned(),
            Self::Other(Cause::Syntax, _) => "a syntax error".to_owned(),
            Self::Other(_, Some(exception)) => shorten(exception, MAX_MESSAGE_CHARS),
            _ => "an error".to_owned(),
        }
    }

    /// What one student was told, and what the teacher can do.
    fn explain(&self, example: &Example) -> String {
        let remedy = match self {
            Self::Withheld => "Those grades are withheld: correct that, then run `grade --resume`",
            Self::Build(_) if !example.has_solution => {
                "Are `build` and your own files right? Name a `solution` in the spec, and it is tried first"
            }
            Self::Library(_) => "If students may use it, add it to `allowed_imports`",
            Self::Other(_, Some(exception)) if exception == "ModuleNotFoundError" => {
                "If it is a library, install it and add it to `allowed_imports`. If it is yours, list it in `shared`"
            }
            Self::Other(_, Some(exception)) if exception == "FileNotFoundError" => {
                "If the file is yours, list it in `data_files`"
            }
            Self::Other(Cause::Syntax, _) if example.is_built => "Does `build` compile as the handout says to?",
            Self::Other(Cause::Syntax, _) => "If the class uses a newer Python, name it with --python",
            Self::Other(Cause::NoTarget, _) => "Does the test use the name that the handout does?",
            Self::Other(Cause::Timeout, _) => "If that is too strict, raise `timeout`",
            Self::Other(Cause::Memory, _) => "If that is too strict, raise `memory_mb`",
            Self::Other(Cause::Input, _) => "Does the case's `stdin` have all that the handout asks for?",
            Self::Other(Cause::Rule, _) => "Does the handout state that rule?",
            _ if example.has_solution => "Your solution passes: does the handout ask for the same?",
            _ if example.has_spec => TRY_A_SOLUTION,
            _ => "Is the test right? Try your own answer with `sealmark check -t TESTS FILE`",
        };
        format!("{}. {remedy}", example.message)
    }
}
