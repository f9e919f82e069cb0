//! Has the teacher side answer an item's questions, and marks the units that run teacher code.

use std::collections::{BTreeMap, HashSet};

use sealmark_formats::plan::{Check, Expect, Item, UnitKind};
use sealmark_formats::prepare::{Mistake, Prepared};
use serde::Deserialize;

use super::questions::{self, Question, Topic};
use super::{Preparer, teachers_mistake};
use crate::context::limits;
use crate::error::Error;
use crate::job::item::LoadedItem;
use crate::job::judges::{JudgeKind, JudgeSession};
use crate::job::requests::Purpose;
use crate::process::ProcessError;

/// The teacher side's reply to one question.
#[derive(Deserialize)]
struct Reply {
    problems: Vec<Problem>,
    /// The size of the export or of the expected value, where it can be known.
    size: Option<u64>,
    /// The expected value is a literal, so working it out runs no teacher code.
    is_literal: bool,
}

#[derive(Deserialize)]
struct Problem {
    message: String,
    /// Where it is not in the spec.
    file: Option<String>,
    line: Option<usize>,
}

#[derive(Default)]
struct Findings {
    mistakes: Vec<Mistake>,
    sizes: BTreeMap<String, u64>,
    literals: HashSet<String>,
}

/// Fills in the sizes and each unit's `teacher_code`, and returns the item's mistakes.
pub fn validate(preparer: &mut Preparer<'_>, prepared: &mut Prepared) -> Result<Vec<Mistake>, Error> {
    let findings = find(preparer, &prepared.item)?;
    let item = &mut prepared.item;
    let has_modules = !item.imports.is_empty() || !item.shared.is_empty() || !item.suite.is_empty();
    for unit in item.units.iter_mut().filter(|unit| matches!(unit.kind, UnitKind::Calls | UnitKind::Program)) {
        let judges_with_code = unit.cases.iter().any(|case| needs_teacher_code(&case.expect, &findings.literals));
        unit.teacher_code = has_modules || judges_with_code;
    }
    prepared.sizes = findings.sizes;
    Ok(findings.mistakes)
}

fn needs_teacher_code(expect: &Expect, literals: &HashSet<String>) -> bool {
    let is_computed = expect.expr.as_ref().is_some_and(|code| !literals.contains(code));
    is_computed || matches!(expect.check, Some(Check::Expr { .. } | Check::Function { .. }))
}

fn find(preparer: &mut Preparer<'_>, item: &Item) -> Result<Findings, Error> {
    let questions = questions::about(item);
    if questions.is_empty() {
        return Ok(Findings::default());
    }
    let loaded = LoadedItem::load(preparer.context, item.clone(), Purpose::Grading)?;
    let answered = preparer.worker.with_judges(|judges| {
        let mut session = judges.session(JudgeKind::Bare);
        let findings = ask_all(&mut session, &loaded, &questions);
        session.close()?;
        findings
    });
    answered.or_else(|error| {
        let mistake = Mistake { file: item.spec.clone(), line: None, message: teachers_mistake(error)? };
        Ok(Findings { mistakes: vec![mistake], ..Findings::default() })
    })
}

fn ask_all(
    session: &mut JudgeSession<'_, '_>,
    item: &LoadedItem,
    questions: &[Question<'_>],
) -> Result<Findings, ProcessError> {
    let mut findings = Findings::default();
    for question in questions {
        let is_import = matches!(question.topic, Topic::Library { .. } | Topic::Module { .. });
        let seconds = if is_import { limits::IMPORT_SECONDS } else { limits::TEACHER_CODE_SECONDS };
        match session.ask_about(item, question, seconds)? {
            Ok(reply) => findings.add(&item.spec, question, reply),
            Err(message) => {
                // The process is gone, and with it the modules that later questions need.
                let file = question.topic.file().unwrap_or(&item.spec.spec).to_owned();
                findings.mistakes.push(Mistake { file, line: question.line, message });
                break;
            }
        }
    }
    Ok(findings)
}

impl Findings {
    fn add(&mut self, item: &Item, question: &Question<'_>, reply: Reply) {
        for Problem { message, file, line } in reply.problems {
            let mistake = match file {
                Some(file) => Mistake { file, line, message },
                None => Mistake { file: item.spec.clone(), line: question.line, message },
            };
            if !self.mistakes.contains(&mistake) {
                self.mistakes.push(mistake);
            }
        }
        if let Topic::Name { name: key, .. } | Topic::ExpectedValue { code: key } = question.topic {
            self.sizes.extend(reply.size.map(|size| (key.to_owned(), size)));
            if reply.is_literal {
                self.literals.insert(key.to_owned());
            }
        }
    }
}
