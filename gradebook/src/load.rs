//! Reads a record, with its policy and adjustments, and scores it.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal, Read};
use std::path::Path;

use sealmark_formats::record::{CaseResult, Detail, FILE_NAME, Status};
use sealmark_formats::{plan, portable};
use sealmark_recorder::Reader;
use tracing::debug;

use crate::adjustments::Adjustments;
use crate::args::{RecordArgs, ScoringArgs};
use crate::class_results::{ClassResults, UNFINISHED};
use crate::error::{Error, Result};
use crate::policy::{self, Policy};
use crate::unit_store::{self, UnitStore};
use crate::wording::short_list;

/// The record that the command line names.
pub fn record(args: &RecordArgs) -> Result<ClassResults> {
    let mut class = if args.is_stdin() {
        from_stdin(&args.scoring, None)?
    } else {
        from_path(&args.results, &args.scoring, args.folder())?
    };
    let changed = sealmark_planner::changed_tests(&class.header.plan);
    if !changed.is_empty() {
        class.warnings.push(format!(
            "the tests have changed since this run ({}), and these grades are from the old ones: \
             run `sealmark grade` again with --resume",
            short_list(&changed)
        ));
    }
    Ok(class)
}

/// For grades that leave this machine: only a finished record has been checked against its digest.
pub fn finished_record(args: &RecordArgs) -> Result<ClassResults> {
    let class = record(args)?;
    if !class.is_finished() {
        return Err(Error::file(&class.record_path, UNFINISHED));
    }
    Ok(class)
}

pub fn from_stdin(scoring: &ScoringArgs, results_folder: Option<&Path>) -> Result<ClassResults> {
    if io::stdin().is_terminal() {
        return Err(Error::Usage("pipe a record in, as in `sealmark-gradebook < results/record.jsonl`".into()));
    }
    let path = Path::new("stdin");
    let class = read(io::stdin(), path, scoring, results_folder)?;
    // `sealmark` ends this input only after a whole record, so it has been killed. Earlier results must stand.
    if portable::has_leader() && !class.is_finished() {
        return Err(Error::file(path, UNFINISHED));
    }
    Ok(class)
}

/// `path` is a record, or a folder with one.
pub fn from_path(path: &Path, scoring: &ScoringArgs, results_folder: Option<&Path>) -> Result<ClassResults> {
    let path = if path.is_dir() { path.join(FILE_NAME) } else { path.to_owned() };
    match File::open(&path) {
        Ok(file) => read(file, &path, scoring, results_folder),
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            Err(Error::file(&path, "no such record: name the folder that `sealmark grade` wrote"))
        }
        Err(source) => Err(Error::Read { path, source }),
    }
}

/// The policy and the adjustments are checked before the first unit is read, so that a mistake stops a run early.
fn read(input: impl Read, path: &Path, scoring: &ScoringArgs, results_folder: Option<&Path>) -> Result<ClassResults> {
    let input = BufReader::with_capacity(1 << 16, input);
    let (header, mut reader) = Reader::open(input).map_err(|error| Error::file(path, error))?;
    debug!(?path, students = header.plan.students.len(), items = header.plan.items.len(), "opened the record");
    let policy = policy::find(scoring.policy.as_deref(), &header.plan)?;
    debug!(path = ?policy.path, is_default = policy.digest.is_none(), "read the policy");
    let adjustments = Adjustments::find(scoring.adjustments.as_deref(), results_folder, &policy, &header.plan)?;
    let units = read_units(&mut reader, &header.plan, &policy, path)?;
    let digest = reader.closing().map(|closing| closing.digest.clone());
    debug!(finished = digest.is_some(), "read the record");
    if digest.is_none() && units.is_empty() {
        return Err(Error::file(path, "the record ends before its first unit, so there is nothing to grade"));
    }
    drop(reader);
    ClassResults::score(path, header, digest, policy, adjustments, units)
}

fn read_units(
    reader: &mut Reader<impl BufRead>,
    plan: &plan::Header,
    policy: &Policy,
    path: &Path,
) -> Result<UnitStore> {
    let students: HashMap<&str, usize> = plan.students.iter().map(|student| student.id.as_str()).zip(0..).collect();
    let items: HashMap<&str, usize> = plan.items.iter().map(|item| item.name.as_str()).zip(0..).collect();
    let mut units = UnitStore::new(plan.students.len(), unit_store::MEMORY_BYTES);
    let mut line = 1;
    while let Some(mut unit) = reader.next_unit().map_err(|error| Error::file(path, error))? {
        line += 1;
        let misfit = || {
            let problem = "has a unit that the header lacks: grade the class again";
            Error::file(path, format!("line {line} {problem}"))
        };
        let student = *students.get(unit.student.as_str()).ok_or_else(misfit)?;
        let item = *items.get(unit.item.as_str()).ok_or_else(misfit)?;
        let planned = plan.items[item].units.get(unit.unit).ok_or_else(misfit)?;
        if planned.cases.len() != unit.cases.len() {
            return Err(misfit());
        }
        for case in unit.cases.iter_mut().filter(|case| policy.items[item].dropped_cases.contains(&case.name)) {
            drop_case(case);
        }
        for (_, case) in planned.cases.iter().zip(&mut unit.cases).filter(|(case, _)| case.leaderboard.is_some()) {
            keep_only_leaderboard_value(case);
        }
        units.add(student, item, unit)?;
    }
    units.finish()?;
    Ok(units)
}

/// A leaderboard's test measures, and is no result.
fn keep_only_leaderboard_value(case: &mut CaseResult) {
    let leaderboard_value = case.detail.leaderboard_value.take();
    drop_case(case);
    case.detail =
        Detail { message: Some("for the leaderboard only".to_owned()), leaderboard_value, ..Detail::default() };
}

/// From here on the case is like one that the teacher's suite skipped: it costs nothing, and withholds nothing.
fn drop_case(case: &mut CaseResult) {
    case.status = Status::Skipped;
    case.fault = None;
    case.cause = None;
    case.detail = Detail { message: Some("dropped: it counts for nobody".to_owned()), ..Detail::default() };
}
