//! `sealmark grade`, `run` and `merge`: the commands that make a record.
//!
//! They differ in where the record comes from, and in what becomes of it:
//!
//! | Command | From | Record | Grades |
//! |---|---|---|---|
//! | `grade` | the class | kept in a folder | printed, with reports in the folder |
//! | `run` | the class | printed | none |
//! | `run -o` | the class | kept in a folder | none |
//! | `merge` | shards | printed | none |
//! | `merge --json` | shards | not kept | printed |
//! | `merge -o` | shards | kept in a folder | printed, with reports in the folder |

use std::collections::HashSet;
use std::io::{self, PipeReader};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Args;
use sealmark_formats::terminal::say;

use crate::doctor::precheck;
use crate::earlier_class::EarlierClass;
use crate::error::{self, Error};
use crate::pipeline::Pipeline;
use crate::progress::Progress;
use crate::relay::{Sink, Tally, relay};
use crate::results_folder::ResultsFolder;
use crate::stage::{Invocation, Stage, WorkerArgs};

#[derive(Args)]
pub(crate) struct GradeArgs {
    #[command(flatten)]
    class: sealmark_planner::Args,
    /// The folder for record.jsonl, grades.csv, report.html and feedback/
    #[arg(short, long, value_name = "DIR", default_value = "results")]
    output: PathBuf,
    #[command(flatten)]
    workers: WorkerArgs,
    /// Run only the units that DIR lacks, or whose submission or test has changed
    #[arg(long)]
    resume: bool,
    /// Replace just the students given, and keep everyone else in DIR
    #[arg(long, conflicts_with_all = ["shard", "drop_students"])]
    update: bool,
    /// Erase the results in DIR of students who have no submission in this run
    #[arg(long)]
    drop_students: bool,
    /// Print JSON in place of the table
    #[arg(long)]
    json: bool,
}

#[derive(Args)]
pub(crate) struct RunArgs {
    #[command(flatten)]
    class: sealmark_planner::Args,
    /// Write the record to DIR/record.jsonl, in place of stdout
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    #[command(flatten)]
    workers: WorkerArgs,
    /// Run only the units that DIR lacks, or whose submission or test has changed
    #[arg(long, requires = "output")]
    resume: bool,
    /// Erase the results in DIR of students who have no submission in this run
    #[arg(long, requires = "output")]
    drop_students: bool,
}

#[derive(Args)]
pub(crate) struct MergeArgs {
    /// Every shard's results folder or record
    #[arg(required = true)]
    shards: Vec<PathBuf>,
    /// Write the record, grades and reports to this folder [default: the record alone, to stdout]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Erase the results in DIR of students who have no submission in this run
    #[arg(long, requires = "output")]
    drop_students: bool,
    /// Print the grades as JSON
    #[arg(long)]
    json: bool,
}

/// Where a record comes from.
#[derive(Clone, Copy)]
enum RecordSource<'a> {
    /// Running the tests on the submissions.
    Class { class: &'a sealmark_planner::Args, workers: &'a WorkerArgs },
    /// Joining these records or results folders.
    Shards(&'a [PathBuf]),
}

/// What a run takes over from the earlier runs in its results folder.
enum Reuse {
    Nothing,
    /// The units with these keys, which may be none.
    Units(HashSet<String>),
}

/// What becomes of the students who have results in the folder, and no submission in this run.
#[derive(Clone, Copy, PartialEq)]
enum Others {
    Refuse,
    Drop,
    Keep,
}

impl Others {
    fn dropped_if(asked: bool) -> Self {
        if asked { Self::Drop } else { Self::Refuse }
    }
}

/// Whether a record that is kept in a folder is also scored.
#[derive(Clone, Copy)]
enum Scoring {
    Unscored,
    /// The gradebook writes its reports into the folder, and prints the grades as a table or as JSON.
    Reports {
        json: bool,
    },
}

pub(crate) fn grade(args: &GradeArgs) -> Result<ExitCode, Error> {
    precheck::require_sandbox(&args.class.bundle)?;
    let source = RecordSource::Class { class: &args.class, workers: &args.workers };
    let others = if args.update { Others::Keep } else { Others::dropped_if(args.drop_students) };
    let status = keep_record(source, &args.output, args.resume, others, Scoring::Reports { json: args.json })?;
    if args.class.shard.is_some_and(|shard| shard.count > 1) {
        say("The other shards' students count as incomplete here: join all the shards with sealmark merge.");
    }
    Ok(status)
}

pub(crate) fn run(args: &RunArgs) -> Result<ExitCode, Error> {
    precheck::require_sandbox(&args.class.bundle)?;
    let source = RecordSource::Class { class: &args.class, workers: &args.workers };
    match &args.output {
        Some(folder) => {
            keep_record(source, folder, args.resume, Others::dropped_if(args.drop_students), Scoring::Unscored)
        }
        None => print_record(source),
    }
}

pub(crate) fn merge(args: &MergeArgs) -> Result<ExitCode, Error> {
    let source = RecordSource::Shards(&args.shards);
    match &args.output {
        Some(folder) => {
            let resume = false;
            keep_record(
                source,
                folder,
                resume,
                Others::dropped_if(args.drop_students),
                Scoring::Reports { json: args.json },
            )
        }
        None if args.json => print_json_grades(source),
        None => print_record(source),
    }
}

fn print_record(source: RecordSource) -> Result<ExitCode, Error> {
    let mut pipeline = Pipeline::new()?;
    let record = source.start(&mut pipeline)?;
    pass_on(&mut pipeline, record, vec![Sink::Stdout], Reuse::Nothing).outcome
}

fn print_json_grades(source: RecordSource) -> Result<ExitCode, Error> {
    let mut pipeline = Pipeline::new()?;
    let record = source.start(&mut pipeline)?;
    let mut gradebook = Invocation::new(Stage::Gradebook);
    gradebook.arg("--json");
    let sink = Sink::Gradebook(pipeline.start_gradebook(gradebook, None)?);
    pass_on(&mut pipeline, record, vec![sink], Reuse::Nothing).outcome
}

/// Makes the record in the results folder at `path`. It replaces the earlier one only if every stage succeeds.
fn keep_record(
    source: RecordSource,
    path: &Path,
    resume: bool,
    others: Others,
    scoring: Scoring,
) -> Result<ExitCode, Error> {
    let folder = ResultsFolder::open(path, source.inputs())?;
    let earlier_class = if others == Others::Refuse { EarlierClass::of(&folder) } else { None };
    let mut sinks = vec![Sink::Guard(earlier_class), Sink::Draft(folder.create_draft()?)];
    let updates = others == Others::Keep && folder.record().exists();
    // Made after the folder, so that the stages have ended by the time it is tidied and unlocked.
    let mut pipeline = Pipeline::new()?;
    let reuse = if resume { Reuse::Units(reusable_keys(&mut pipeline, &folder)?) } else { Reuse::Nothing };
    let record = source.start_in_folder(&mut pipeline, &folder, &reuse, updates)?;

    if let Scoring::Reports { json } = scoring {
        let mut gradebook = Invocation::new(Stage::Gradebook);
        gradebook.option("--output", folder.path());
        if json {
            gradebook.arg("--json");
        }
        if (resume || updates) && folder.record().exists() {
            gradebook.option("--previous", folder.record());
        }
        sinks.push(Sink::Gradebook(pipeline.start_gradebook(gradebook, None)?));
    }

    let Ending { units, outcome } = pass_on(&mut pipeline, record, sinks, reuse);
    match outcome {
        Ok(status) => {
            folder.commit()?;
            Ok(status)
        }
        Err(error) if units > 0 && folder.journal().exists() => Err(Error::Resumable(Box::new(error))),
        Err(error) => Err(error),
    }
}

/// Asks the recorder which units the folder's record and journal can supply.
fn reusable_keys(pipeline: &mut Pipeline, folder: &ResultsFolder) -> Result<HashSet<String>, Error> {
    let mut recorder = Invocation::new(Stage::Recorder);
    recorder.arg("--keys");
    recorder.option("--reuse", folder.record());
    recorder.option("--journal", folder.journal());
    let output = pipeline.start_chain(recorder, Vec::new())?;
    let keys = pipeline.supervise(move || Ok(io::read_to_string(output)?))?;
    Ok(keys.lines().map(str::to_owned).collect())
}

/// How far a record got, and how the run ended.
struct Ending {
    units: u64,
    outcome: Result<ExitCode, Error>,
}

/// Passes the record on to the sinks, and waits for every stage.
fn pass_on(pipeline: &mut Pipeline, record: PipeReader, sinks: Vec<Sink>, reuse: Reuse) -> Ending {
    let resumed = matches!(reuse, Reuse::Units(_));
    let keys = match reuse {
        Reuse::Nothing => HashSet::new(),
        Reuse::Units(keys) => keys,
    };
    let is_scored = sinks.iter().any(|sink| matches!(sink, Sink::Gradebook(_)));
    // If a sink stops the relay, its reason must not be lost behind the recorder's broken pipe.
    let _still_open = record.try_clone();
    let progress = Progress::new();
    let relay_progress = progress.clone();
    let relayed = pipeline.supervise(move || relay(record, sinks, &keys, &relay_progress));
    let units = progress.finish();

    let outcome = relayed.and_then(|tally| {
        let Tally { reused_units, has_fault, .. } = tally;
        if let Some(advice) = tally.advice_on_timeouts() {
            say(advice);
        }
        if resumed {
            say(format_args!("reused {reused_units} of {units} units, and ran {}", units - reused_units));
        }
        let gradebook_found_fault = pipeline.finish()?;
        // The gradebook knows better, since the policy may have dropped a faulty case.
        Ok(error::finished(if is_scored { gradebook_found_fault } else { has_fault }))
    });
    Ending { units, outcome }
}

impl<'a> RecordSource<'a> {
    fn inputs(self) -> &'a [PathBuf] {
        match self {
            Self::Class { class, .. } => &class.submissions,
            Self::Shards(paths) => paths,
        }
    }

    /// Starts the stages that write the record, and returns their output.
    fn start(self, pipeline: &mut Pipeline) -> Result<PipeReader, Error> {
        let mut recorder = Invocation::new(Stage::Recorder);
        match self {
            Self::Class { class, workers } => {
                let harness = Invocation::harness(&class.bundle, workers);
                pipeline.start_chain(planner(class), vec![harness, recorder])
            }
            Self::Shards(paths) => {
                for path in paths {
                    recorder.option("--merge", path);
                }
                pipeline.start_chain(recorder, Vec::new())
            }
        }
    }

    /// Like [`Self::start`], but a class's run also keeps a journal in the folder, and hides the folder from students.
    fn start_in_folder(
        self,
        pipeline: &mut Pipeline,
        folder: &ResultsFolder,
        reuse: &Reuse,
        updates: bool,
    ) -> Result<PipeReader, Error> {
        let Self::Class { class, workers } = self else { return self.start(pipeline) };
        let mut harness = Invocation::harness(&class.bundle, workers);
        harness.option("--hide", folder.path());
        let mut recorder = Invocation::new(Stage::Recorder);
        recorder.option("--journal", folder.journal());
        if let Reuse::Units(keys) = reuse {
            harness.option("--skip", folder.write_skip_list(keys)?);
            recorder.option("--reuse", folder.record());
        }
        let mut class = class.clone();
        if updates || matches!(reuse, Reuse::Units(_)) {
            class.limits_from.extend([folder.journal(), folder.record()].into_iter().filter(|path| path.exists()));
        }
        let mut planner = planner(&class);
        let mut later_stages = vec![harness, recorder];
        if updates {
            planner.args.insert(0, "--no-absentees".into());
            let mut updater = Invocation::new(Stage::Recorder);
            updater.option("--update", folder.record());
            later_stages.push(updater);
        }
        pipeline.start_chain(planner, later_stages)
    }
}

fn planner(class: &sealmark_planner::Args) -> Invocation {
    Invocation { stage: Stage::Planner, args: class.to_words() }
}
