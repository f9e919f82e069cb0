//! Runs a plan: lines in, frames out.

mod output;
mod queue;
mod trial;

use std::collections::{HashMap, HashSet};
use std::io::{self, BufRead, BufReader};
use std::path::Path;
use std::time::Duration;
use std::{fs, thread};

use crossbeam_channel::RecvTimeoutError;
use sealmark_formats::blame::{Event, Origin};
use sealmark_formats::frame::{self, Frame, SandboxKind, ToolIdentity, UnitStart};
use sealmark_formats::plan::{self, Item, Obstacle, UnitPlan, digest_of};
use sealmark_formats::stage_exe::VERSION;
use tracing::debug_span;

use self::output::FrameWriter;
use self::queue::{Batch, Queue};
use self::trial::Trial;
use crate::context::{Course, RunContext, shutdown};
use crate::error::Error;
use crate::job::Job;
use crate::job::item::LoadedItem;
use crate::job::outcome::{Failure, UnitReport};
use crate::job::requests::Purpose;
use crate::job::submission::LoadedSubmission;
use crate::options::Options;
use crate::process::ProcessError;
use crate::worker::Worker;

/// Finished units go out this often. Waking the next stages for each one would cost a tenth of its time.
const FLUSH_EVERY: Duration = Duration::from_millis(25);
const INPUT_BUFFER_BYTES: usize = 1 << 16;

struct Run<'a> {
    context: &'a RunContext,
    items: HashMap<&'a str, PlannedItem>,
    first_item: Option<&'a Item>,
    /// The keys of the units that an earlier record has.
    skipped: HashSet<String>,
    /// The plan is `check`'s, which has one student and no class.
    is_check: bool,
    output: FrameWriter,
}

struct PlannedItem {
    loaded: LoadedItem,
    trial: Option<Trial>,
    /// For each unit, a digest of all that its verdicts depend on, other than the submission.
    unit_digests: Vec<String>,
}

pub fn run(options: &Options) -> Result<(), Error> {
    let (plan, reader) = plan::Reader::open(BufReader::with_capacity(INPUT_BUFFER_BYTES, io::stdin()))?;
    let submissions: Vec<_> = plan.inputs.iter().map(|input| input.path.clone()).collect();
    let python = options.python.as_ref().unwrap_or(&plan.python);
    let course =
        Course { python, bundle: &plan.bundle, submissions: &submissions, items: &plan.items, needs_sides: true };
    let context = RunContext::new(options, &course)?;

    let workers = context.room.workers(options.workers());

    let mut items = HashMap::new();
    let mut tools = Vec::new();
    for item in &plan.items {
        items.insert(item.name.as_str(), load_item(&context, item, &mut tools)?);
    }
    let skipped = options.skip.as_deref().map(read_keys).transpose()?.unwrap_or_default();
    let run = Run {
        context: &context,
        items,
        first_item: plan.items.first(),
        skipped,
        is_check: plan.inputs.is_empty(),
        output: FrameWriter::new(),
    };

    run.output.write(&[Frame::Header(Box::new(frame::Header {
        format: frame::FORMAT.to_owned(),
        version: frame::VERSION,
        isolation: context.sandbox.isolation(),
        sandbox: context.sandbox.kind(),
        interpreter: context.interpreter.identity(),
        tools,
        plan: plan.clone(),
    }))])?;
    run.on_workers(&Queue::new(&plan, reader), workers);
    run.output.write(&[Frame::Done])?;
    run.output.flush()
}

/// Adds the item's compilers to `tools`.
fn load_item(context: &RunContext, item: &Item, tools: &mut Vec<ToolIdentity>) -> Result<PlannedItem, Error> {
    if item.files.is_empty() || item.units.iter().any(|unit| unit.cases.is_empty()) {
        return Err(Error::BadItem(item.name.clone()));
    }
    let interpreter = context.interpreter.identity().digest;
    let isolation = context.sandbox.isolation();
    let with_machine = |unit: &String| match context.sandbox.kind() {
        // Keys from before there were other sandboxes stay as they were.
        None | Some(SandboxKind::Landlock) => digest_of(&(unit, &interpreter, isolation, VERSION)),
        Some(sandbox) => digest_of(&(unit, &interpreter, sandbox, VERSION)),
    };
    let mut unit_digests: Vec<_> = item.unit_digests().iter().map(with_machine).collect();
    let loaded = LoadedItem::load(context, item.clone(), Purpose::Grading)?;
    if let Some(toolchain) = &loaded.toolchain {
        let unusable = |why| Error::NoTool { spec: item.spec.clone(), why };
        let identities = toolchain.identify(context, tools).map_err(|error| unusable(error.to_string()))?;
        let versions: Vec<_> = identities.map_err(unusable)?.into_iter().map(|tool| tool.version).collect();
        for digest in &mut unit_digests {
            *digest = digest_of(&(&digest, &versions));
        }
    }
    let trial = Trial::new(&context.policies.bundle, &loaded)?;
    Ok(PlannedItem { loaded, trial, unit_digests })
}

fn read_keys(path: &Path) -> Result<HashSet<String>, Error> {
    let unreadable = |source| Error::Read { path: path.to_owned(), source };
    let file = fs::File::open(path).map_err(unreadable)?;
    BufReader::new(file).lines().collect::<Result<_, _>>().map_err(unreadable)
}

impl Run<'_> {
    /// Returns when the queue is empty and every worker has ended.
    fn on_workers(&self, queue: &Queue<'_, impl BufRead + Send>, count: usize) {
        // Nothing is ever sent. The channel closes when the last worker drops its end.
        let (alive, all_ended) = crossbeam_channel::bounded::<()>(0);
        thread::scope(|scope| {
            for number in 0..count {
                let alive = alive.clone();
                let work = move || {
                    sealmark_confine::keep_to_own_core(number, count);
                    self.work(queue, number).unwrap_or_else(|error| self.fail(&error));
                    drop(alive);
                };
                if let Err(error) = thread::Builder::new().spawn_scoped(scope, work) {
                    self.fail(&Error::Thread(error));
                }
            }
            drop(alive);
            while all_ended.recv_timeout(FLUSH_EVERY) == Err(RecvTimeoutError::Timeout) {
                self.output.flush().unwrap_or_else(|error| self.fail(&error));
            }
        });
    }

    /// Ends the run at once, with the units that have finished.
    fn fail(&self, error: &Error) -> ! {
        let _ = self.output.flush();
        shutdown::fail(error)
    }

    fn work(&self, queue: &Queue<'_, impl BufRead>, number: usize) -> Result<(), Error> {
        let mut worker = Worker::new(self.context, number)?;
        worker.warm_up(self.first_item).map_err(|error| Error::NoSide(error.to_string()))?;
        // A run that reuses results may need few of the solution's units, and tries each when it first does.
        if self.skipped.is_empty() && !self.is_check {
            for PlannedItem { loaded, trial, .. } in self.items.values() {
                trial.iter().for_each(|trial| trial.run_remaining(&mut worker, loaded));
            }
        }
        while let Some(batch) = queue.next()? {
            while let Some((sequence, plan)) = batch.take() {
                let _span =
                    debug_span!("unit", student = ?plan.student, item = ?plan.item, name = ?plan.name).entered();
                let item = &self.items[plan.item.as_str()];
                let submission = (&plan.submission.digest, &plan.submission.obstacle);
                let key = digest_of(&(&item.unit_digests[plan.unit], &plan.student, submission));
                if self.skipped.contains(&key) {
                    self.output.write_reused_unit(UnitStart { sequence, key, plan })?;
                } else {
                    // `check` is there to show how the solution fails.
                    let trial = item.trial.as_ref().filter(|trial| !(self.is_check && trial.is_of(&plan.submission)));
                    let report = run_unit(&mut worker, &item.loaded, trial, &batch, &plan);
                    self.output.write_unit(UnitStart { sequence, key, plan }, report)?;
                }
            }
        }
        Ok(())
    }
}

fn run_unit(
    worker: &mut Worker<'_>,
    item: &LoadedItem,
    trial: Option<&Trial>,
    batch: &Batch,
    plan: &UnitPlan,
) -> UnitReport {
    if let Some(obstacle) = &plan.submission.obstacle {
        return obstructed(obstacle, item.spec.units[plan.unit].cases.len());
    }
    let job = match batch.submission.get_or_init(|| LoadedSubmission::load(item, &plan.submission)) {
        Ok(submission) => Job { item, submission },
        Err(message) => return ProcessError::NotStarted(message.clone()).into(),
    };
    match trial {
        Some(trial) => trial.run_unit(worker, job, plan.unit),
        None => worker.run_unit(job, plan.unit),
    }
}

/// The same outcome for every case of a unit that has no file to run.
fn obstructed(obstacle: &Obstacle, cases: usize) -> UnitReport {
    let failure = match obstacle {
        Obstacle::NoFile(message) => Failure::of(Event::NoFile, Origin::Submission, message),
        Obstacle::Review(message) => Failure::of(Event::Undecided, Origin::Submission, message),
    };
    UnitReport { outcomes: vec![failure.into(); cases], ..UnitReport::default() }
}
