//! Supervises tests that run in the student's own process. `suite/together.py` is the other end.
//!
//! Nothing that this process says can be trusted, so whatever goes wrong in it is the student's.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fs, io};

use sealmark_formats::blame::{Event, Origin};
use sealmark_formats::plan::Item;
use sealmark_planner::text;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{Tests, place_of, skipped};
use crate::context::limits;
use crate::job::outcome::{CaseOutcome, Failure};
use crate::job::python::protocol;
use crate::job::unit::Interruption;
use crate::process::student::{Budget, Stop};
use crate::workdir::Files;

/// Where the teacher's files go, in the unit's folder.
const COURSE_FOLDER: &str = ".course";
/// The only TOML files that are no specs, and that a test run may need.
const SETTINGS: [&str; 3] = ["pyproject.toml", "pytest.toml", ".pytest.toml"];

#[derive(Serialize)]
struct Description<'a> {
    bundle: String,
    item: &'a RawValue,
    file: &'a str,
    tests: Vec<&'a str>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum TestEnd {
    Passed,
    Skipped(String),
    Failed { message: String, call: String, share: Option<f64> },
}

pub(super) fn run(tests: &mut Tests<'_, '_, '_>) -> Result<(), Interruption> {
    let idle_share = tests.unit.idle_share()?;
    tests.unit.prepare_student_side(idle_share)?;

    let item = tests.unit.job.item;
    let bundle = tests.unit.judge.unit_folder().join(folder_for(tests.unit.judge.bundle()));
    let description = Description {
        bundle: bundle.to_string_lossy().into_owned(),
        item: &item.settings,
        file: tests.file(),
        tests: tests.specs().filter_map(place_of).map(|(_, id)| id).collect(),
    };
    let request = protocol::load_tests(&serde_json::to_string(&description).map_err(io::Error::other)?);
    let cpu_seconds = limits::together_load_seconds(item.spec.timeout);
    let answer = tests.unit.ask_student(&request, Budget { cpu_seconds, loading: Some(description.file) })?;
    if answer != protocol::DONE {
        let outcome = read_end(tests, &answer)?;
        tests.unit.report.findings.failed_to_load = true;
        return Ok(tests.finish(outcome)?);
    }
    tests.note_loaded();
    loop {
        let budget = Budget::seconds(limits::together_seconds(tests.timeout_of(tests.unit.spec)));
        let answer = tests.unit.ask_student(&protocol::next_test(), budget)?;
        let outcome = read_end(tests, &answer)?;
        tests.finish(outcome)?;
        if !tests.advance() {
            return Ok(());
        }
    }
}

fn read_end(tests: &mut Tests<'_, '_, '_>, answer: &[u8]) -> Result<CaseOutcome, Interruption> {
    match protocol::payload_of_value(answer).and_then(|payload| serde_json::from_slice(payload).ok()) {
        Some(TestEnd::Passed) => Ok(CaseOutcome::passed()),
        Some(TestEnd::Skipped(reason)) => Ok(skipped(reason)),
        Some(TestEnd::Failed { message, call, share }) => {
            let mut failure = Failure::of(Event::SaidNo, Origin::StudentCall, message);
            failure.detail.call = Some(call).filter(|call| !call.is_empty());
            failure.detail.share = share.map(|share| share.clamp(0.0, 1.0));
            Ok(failure.into())
        }
        None => {
            let stop = tests.unit.student.stop(Stop::garbled("its answer did not fit the question"))?;
            Err(tests.unit.failure_of_stop(stop).into())
        }
    }
}

/// The bundle's place in the unit's folder. It keeps its name, as tests may import it as a package.
fn folder_for(bundle: &Path) -> String {
    format!("{COURSE_FOLDER}/{}", bundle.file_name().unwrap_or("tests".as_ref()).to_string_lossy())
}

/// What the unit's folder also gets for this test file: itself, and those of the teacher's files that it may need.
///
/// The student can read them, so a module comes only if one that is already there mentions it, and no solution does.
pub fn teacher_files(bundle: &Path, item: &Item, file: &str) -> io::Result<Files> {
    let mut modules = BTreeMap::new();
    let mut files = BTreeMap::new();
    for name in item.teacher_files.keys().filter(|name| may_be_shown(item, name)) {
        let content = fs::read(bundle.join(name))?;
        if name.ends_with(".py") {
            modules.insert(name.as_str(), text::decode_python(&content).text);
        } else {
            files.insert(name.as_str(), content);
        }
    }
    let mut mentions: String = files.values().map(|content| String::from_utf8_lossy(content)).collect();
    while let Some(name) = modules.keys().copied().find(|name| *name == file || is_needed(name, &mentions)) {
        let source = modules.remove(name).unwrap_or_default();
        mentions.push_str(&source);
        files.insert(name, source.into_bytes());
    }
    let folder = folder_for(bundle);
    Ok(files.into_iter().map(|(name, content)| (format!("{folder}/{name}"), content.into())).collect())
}

fn may_be_shown(item: &Item, name: &str) -> bool {
    let path = Path::new(name);
    let is_spec = name.ends_with(".toml") && !SETTINGS.iter().any(|settings| path.ends_with(settings));
    let solution_folder = item.solution.as_deref().and_then(|solution| Path::new(solution).parent());
    let folders = solution_folder.into_iter().chain(item.sample_folder.as_deref().map(Path::new));
    let mut solution_folders = folders.filter(|folder| !folder.as_os_str().is_empty());
    let mut solutions = item.solution.iter().chain(&item.likely_solution);
    let is_solution =
        solutions.any(|solution| solution == name) || solution_folders.any(|folder| path.starts_with(folder));
    let mut students = item.files.iter().chain(&item.student_paths).chain(&item.starter_files);
    let is_students = students.any(|own| path.starts_with(own));
    let is_staged_data = !name.ends_with(".py") && item.data_files.iter().any(|data| path.starts_with(data));
    item.suite.iter().any(|file| file == name) || !(is_spec || is_solution || is_students || is_staged_data)
}

fn is_needed(name: &str, mentions: &str) -> bool {
    let module = Path::new(name).file_stem().unwrap_or_default().to_string_lossy();
    let mut words = mentions.split(|character: char| !character.is_alphanumeric() && character != '_');
    module == "conftest" || module == "__init__" || words.any(|word| word == module)
}
