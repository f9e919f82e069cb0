//! Makes sure that an item's compiler is there and works, since one that does not would fail every student.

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
use crate::job::requests::Purpose;
use crate::job::submission::LoadedSubmission;

/// Why no submission for the item could be built or run on this machine.
pub fn obstacle(preparer: &mut Preparer<'_>, item: &Item) -> Result<Option<String>, Error> {
    let language = match Toolchain::find(preparer.context, item) {
        Ok(Some(Toolchain { language: Some(language), compiler: Some(_), .. })) => language,
        Ok(_) => return Ok(None),
        Err(why) => return Ok(Some(why)),
    };
    if !preparer.tried_languages.insert(language) {
        return Ok(None);
    }
    let why = try_compiler(preparer, &item.spec, language)?;
    Ok(why.map(|why| format!("this machine cannot build and run a {} program that is right: {why}", language.name())))
}

/// Grades a program that needs the language's standard library and nothing else. Returns why that failed.
fn try_compiler(preparer: &mut Preparer<'_>, spec: &str, language: Language) -> Result<Option<String>, Error> {
    let source = match language {
        Language::Java => "class Trial { public static void main(String[] args) { System.out.print(1); } }\n",
        Language::Cpp => "#include <cstdio>\nint main() { std::printf(\"1\"); }\n",
        Language::C | Language::Python => "#include <stdio.h>\nint main(void) { printf(\"1\"); return 0; }\n",
    };
    let path = format!("Trial{}", language.endings()[0]);
    let item = LoadedItem::load(preparer.context, trial_item(spec, &path), Purpose::Grading)?;
    let content = Content::Text(source.to_owned());
    let file =
        SubmittedFile { path, sha256: sha256(source.as_bytes()), content, cells: Vec::new(), text_cells: Vec::new() };
    let submission = LoadedSubmission::load(&item, &Submission { files: vec![file], ..Submission::default() });
    let report = preparer.worker.run_unit(Job { item: &item, submission: &submission.map_err(Error::Prepare)? }, 0);
    if let Some(error) = report.error {
        return Ok(Some(error.to_string()));
    }
    let failure = report.outcomes.into_iter().find(|outcome| outcome.is_failure());
    Ok(failure.map(|outcome| outcome.detail.message.unwrap_or_default()))
}

fn trial_item(spec: &str, file: &str) -> Item {
    let expect = Expect { stdout: Some("1".to_owned()), status: Some(ExpectedStatus::Exactly(0)), ..Expect::default() };
    let case = Case { call: Some(Call::new(Target::Script, limits::BUILD_SECONDS)), expect, ..Case::default() };
    let memory = Memory { bytes: limits::ANALYSIS_BYTES, ..Memory::default() };
    Item {
        name: format!("the trial of {file}"),
        spec: spec.to_owned(),
        files: vec![file.to_owned()],
        commands: Some(Commands::default()),
        units: vec![Unit { kind: UnitKind::Program, cases: vec![case], memory, ..Unit::default() }],
        ..Item::default()
    }
}
