//! `sealmark check`: the pipeline of `grade`, for one student or for the teacher's own solution.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::process::ExitCode;

use sealmark_formats::record::Cause;
use sealmark_planner::BundleArgs;
use sealmark_recorder::Reader;

use crate::doctor::precheck;
use crate::error::{self, Error};
use crate::pipeline::Pipeline;
use crate::stage::{Invocation, Stage, WorkerArgs};

#[derive(clap::Args)]
pub(crate) struct CheckArgs {
    /// One student's files or folder [default: each spec's `solution`, which then has to pass]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    bundle: BundleArgs,
    #[command(flatten)]
    workers: WorkerArgs,
}

pub(crate) fn check(args: &CheckArgs) -> Result<ExitCode, Error> {
    precheck::require_sandbox(&args.bundle)?;
    let mut pipeline = Pipeline::new()?;
    let record = make_record(&mut pipeline, args)?;
    if args.files.is_empty() {
        return report_on_solution(&mut pipeline, record);
    }
    let has_fault = show_cases(&mut pipeline, record, None)?;
    Ok(error::finished(has_fault))
}

/// The record is one student's, so it is held in memory.
fn make_record(pipeline: &mut Pipeline, args: &CheckArgs) -> Result<Vec<u8>, Error> {
    let mut planner = Invocation { stage: Stage::Planner, args: args.bundle.to_words() };
    planner.arg("--check");
    planner.arg("--");
    for file in &args.files {
        planner.arg(file);
    }
    let harness = Invocation::harness(&args.bundle, &args.workers);
    let mut output = pipeline.start_chain(planner, vec![harness, Invocation::new(Stage::Recorder)])?;
    pipeline.supervise(move || {
        let mut record = Vec::new();
        output.read_to_end(&mut record)?;
        Ok(record)
    })
}

/// Has the gradebook print every case, to this process's stdout or the one given. True if it withheld the grade.
fn show_cases(pipeline: &mut Pipeline, record: Vec<u8>, stdout: Option<OwnedFd>) -> Result<bool, Error> {
    let mut gradebook = Invocation::new(Stage::Gradebook);
    gradebook.arg("show");
    gradebook.arg("-");
    let mut input = pipeline.start_gradebook(gradebook, stdout)?;
    pipeline.supervise(move || Ok(input.write_all(&record)?))?;
    pipeline.finish()
}

fn report_on_solution(pipeline: &mut Pipeline, record: Vec<u8>) -> Result<ExitCode, Error> {
    let counts = SolutionCounts::read(&record)?;
    if counts.failed_cases > 0 {
        show_cases(pipeline, record, None)?;
    } else {
        // The gradebook runs even with nothing to show, since it is what validates assignment.toml.
        let nowhere = File::options().write(true).open("/dev/null")?;
        show_cases(pipeline, record, Some(nowhere.into()))?;
    }
    writeln!(io::stdout(), "{}", counts.summary()).map_err(Error::Stdout)?;
    Ok(error::finished(counts.failed_cases > 0))
}

/// How large the bundle is, and how its specs' solutions did.
#[derive(Default)]
struct SolutionCounts {
    items: usize,
    cases: usize,
    /// Those of the items that name a solution.
    tried_cases: usize,
    failed_cases: usize,
    /// Those of the items for which the course has its own version of the student's files, which may be a starter.
    sampled_cases: usize,
    failed_sampled_cases: usize,
}

impl SolutionCounts {
    fn read(record: &[u8]) -> Result<Self, Error> {
        let (header, mut reader) = Reader::open(record)?;
        let items = &header.plan.items;
        let cases = items.iter().flat_map(|item| &item.units).map(|unit| unit.cases.len()).sum();
        let mut counts = Self { items: items.len(), cases, ..Self::default() };
        while let Some(unit) = reader.next_unit()? {
            let Some(item) = header.plan.item(&unit.item) else { continue };
            // A linter's warnings do not make a solution wrong.
            let failed = unit.cases.iter().filter(|case| !matches!(case.cause, None | Some(Cause::Style))).count();
            if item.solution.is_some() {
                counts.tried_cases += unit.cases.len();
                counts.failed_cases += failed;
            } else if item.sample_folder.is_some() {
                counts.sampled_cases += unit.cases.len();
                counts.failed_sampled_cases += failed;
            }
        }
        Ok(counts)
    }

    fn summary(&self) -> String {
        let tried = counted(self.tried_cases, "case");
        if self.failed_cases > 0 {
            return format!("The solution fails {} of its {tried}.", self.failed_cases);
        }
        let valid = format!("The tests are valid: {}, {}.", counted(self.items, "item"), counted(self.cases, "case"));
        let mut sentences = vec![valid];
        if self.tried_cases > 0 {
            sentences.push(format!("The solution passes its {tried}."));
        }
        let sampled = counted(self.sampled_cases, "case");
        match (self.sampled_cases, self.failed_sampled_cases) {
            (0, _) if self.tried_cases == 0 => sentences.push("No spec names a `solution` to try them on.".to_owned()),
            (0, _) => {}
            (_, 0) => sentences.push(format!("The course's own version of the student's files passes its {sampled}.")),
            (_, failed) => sentences.push(format!(
                "The course's own version of the student's files fails {failed} of its {sampled}, so it looks like a \
                 starter. If it is a solution, give it to `sealmark check` as FILE to see why."
            )),
        }
        sentences.join(" ")
    }
}

/// Such as `1 case` or `2 cases`.
fn counted(number: usize, noun: &str) -> String {
    if number == 1 { format!("1 {noun}") } else { format!("{number} {noun}s") }
}
