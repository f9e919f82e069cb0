//! Makes sure that an item's compiler is there and works, since one that does not would fail every student.

use sealmark_formats::blame::Event;
use sealmark_formats::language::Language;
use sealmark_formats::plan::{
    Call, Case, Commands, Content, Expect, ExpectedStatus, Item, Memory, Submission, SubmittedFile, Target, Unit,
    UnitKind, sha256,
};

use super::Preparer;
use crate::context::limits;
use crate::error::Error;
use crate::job::Job;
use crate::job::built::Toolchain;
use crate::job::item::LoadedItem;
use crate::job::outcome::{CaseOutcome, Judgement, UnitReport};
use crate::job::requests::Purpose;
use crate::job::submission::LoadedSubmission;

/// How gcc, clang, javac and the linker refuse an option, or a library that the machine lacks.
const REFUSALS: [&str; 8] = [
    "unrecognized command",
    "unrecognized argument",
    "unknown argument",
    "invalid value",
    "invalid flag",
    "cannot find -l",
    "cannot find lib",
    "not found for -l",
];

/// Why no submission for the item could be built or run on this machine.
pub fn obstacle(preparer: &mut Preparer<'_>, item: &Item) -> Result<Option<String>, Error> {
    let toolchain = match Toolchain::find(preparer.context, item) {
        Ok(toolchain) => toolchain,
        Err(why) => return Ok(Some(why)),
    };
    let Some(Toolchain { language: Some(language), compiler, .. }) = toolchain else { return Ok(None) };
    if compiler.is_some()
        && preparer.tried_languages.insert(language)
        && let Some(why) = try_compiler(preparer, &item.spec, language)?
    {
        return Ok(Some(format!(
            "this machine cannot build and run a {} program that is right: {why}",
            language.name()
        )));
    }
    let refusal = try_own_build(preparer, item, language)?;
    Ok(refusal.map(|line| format!("`build` fails whatever is handed in: {line}")))
}

/// Grades a program that needs the language's standard library and nothing else. Returns why that failed.
fn try_compiler(preparer: &mut Preparer<'_>, spec: &str, language: Language) -> Result<Option<String>, Error> {
    let report =
        grade_trivial_program(preparer, trial_item(spec, &format!("Trial{}", language.endings()[0])), language)?;
    if let Some(error) = report.error {
        return Ok(Some(error.to_string()));
    }
    let failure = report.outcomes.into_iter().find(|outcome| outcome.is_failure());
    Ok(failure.map(|outcome| outcome.detail.message.unwrap_or_default()))
}

/// Why a compiler or this machine refuses the spec's `build` itself. That the trivial program fails shows nothing.
fn try_own_build(preparer: &mut Preparer<'_>, item: &Item, language: Language) -> Result<Option<String>, Error> {
    let has_own_build = item.commands.as_ref().is_some_and(|commands| commands.build.is_some());
    let file = item.files.iter().find(|file| Language::of(file) == Some(language));
    let Some(file) = file.filter(|_| has_own_build && language != Language::Python) else { return Ok(None) };
    let trial =
        Item { commands: item.commands.clone(), data_files: item.data_files.clone(), ..trial_item(&item.spec, file) };
    let report = grade_trivial_program(preparer, trial, language)?;
    let is_not_started = |outcome: &&CaseOutcome| matches!(outcome.judgement, Judgement::Failed(fact) if fact.event == Event::NotStarted);
    if let Some(outcome) = report.outcomes.iter().find(is_not_started) {
        return Ok(outcome.detail.message.clone());
    }
    let said = report.outcomes.iter().filter_map(|outcome| outcome.detail.stderr.as_deref());
    let is_refusal = |line: &&str| !line.starts_with(' ') && REFUSALS.iter().any(|words| line.contains(words));
    Ok(said.flat_map(str::lines).filter(|line| !line.contains("warning")).find(is_refusal).map(str::to_owned))
}

fn grade_trivial_program(preparer: &mut Preparer<'_>, item: Item, language: Language) -> Result<UnitReport, Error> {
    let source = match language {
        Language::Java => "class Trial { public static void main(String[] args) { System.out.print(1); } }\n",
        Language::Cpp => "#include <cstdio>\nint main() { std::printf(\"1\"); }\n",
        Language::C | Language::Python => "#include <stdio.h>\nint main(void) { printf(\"1\"); return 0; }\n",
    };
    let path = item.files[0].clone();
    let item = LoadedItem::load(preparer.context, item, Purpose::Grading)?;
    let content = Content::Text(source.to_owned());
    let file =
        SubmittedFile { path, sha256: sha256(source.as_bytes()), content, cells: Vec::new(), text_cells: Vec::new() };
    let submission = LoadedSubmission::load(&item, &Submission { files: vec![file], ..Submission::default() });
    Ok(preparer.worker.run_unit(Job { item: &item, submission: &submission.map_err(Error::Prepare)? }, 0))
}

fn trial_item(spec: &str, file: &str) -> Item {
    let expect = Expect { stdout: Some("1".to_owned()), status: Some(ExpectedStatus::Exactly(0)), ..Expect::default() };
    let case = Case { call: Some(Call::new(Target::Script, limits::BUILD_SECONDS)), expect, ..Case::default() };
    let memory = Memory { bytes: limits::ANALYSIS_BYTES, ..Memory::default() };
    Item {
        name: format!("the trial of {file} for {spec}"),
        spec: spec.to_owned(),
        files: vec![file.to_owned()],
        commands: Some(Commands::default()),
        units: vec![Unit { kind: UnitKind::Program, cases: vec![case], memory, ..Unit::default() }],
        ..Item::default()
    }
}
