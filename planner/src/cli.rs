//! The `sealmark-planner` command: its options, and the steps of each of its modes.

use std::cell::OnceCell;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use sealmark_formats::log;
use sealmark_formats::plan::{self, Header, Input, Submission};
use sealmark_formats::prepare::Mistake;
use sealmark_formats::terminal::{printable, say};

use crate::args::Args;
use crate::bundle::{self, Bundle, prepare};
use crate::class_finder::ClassFinder;
use crate::course::Settled;
use crate::intake::{self, Class, Sample};
use crate::{plan_writer, solution};

const MAX_MISTAKES_SHOWN: usize = 200;
const OUTPUT_BUFFER_BYTES: usize = 64 << 10;

/// Turns a test bundle and a class's submissions into a plan: a header, then one JSON line a unit.
#[derive(Parser)]
#[command(name = "sealmark-planner", version)]
#[command(mut_arg("submissions", |arg| arg.required(false).required_unless_present("check")))]
#[command(
    after_help = "Example:\n  sealmark-planner subs -t tests | sealmark-harness | sealmark-recorder > record.jsonl"
)]
struct Options {
    #[command(flatten)]
    args: Args,
    /// Show who was found and which files will be graded, and run nothing
    #[arg(long, conflicts_with_all = ["check", "shard"])]
    scan: bool,
    /// Validate the bundle. The paths given are one student's files; with none, the specs' solutions are planned
    #[arg(long, conflicts_with_all = ["roster", "shard"])]
    check: bool,
    /// Leave out those who are on the roster and have no submission here
    #[arg(long, conflicts_with_all = ["scan", "check"])]
    no_absentees: bool,
}

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error(transparent)]
    Bundle(#[from] bundle::Error),
    #[error(transparent)]
    Prepare(#[from] prepare::Error),
    #[error(transparent)]
    Intake(#[from] intake::Error),
    #[error("the tests have {0} mistake{s}, so nobody was graded", s = if *.0 == 1 { "" } else { "s" })]
    Mistakes(usize),
    #[error(transparent)]
    Output(#[from] plan_writer::Error),
}

/// The entry point of `sealmark-planner`.
pub fn main() -> ExitCode {
    log::init();
    sealmark_formats::portable::follow_leader(|| std::process::exit(2));
    match run(&Options::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        // The reader, such as `head`, has all that it wants.
        Err(Error::Output(plan_writer::Error::Io(error))) if error.kind() == ErrorKind::BrokenPipe => ExitCode::SUCCESS,
        // The harness has given its reason already.
        Err(Error::Prepare(prepare::Error::Refused)) => ExitCode::from(2),
        Err(error) => {
            say(format_args!("sealmark-planner: {error}"));
            ExitCode::from(2)
        }
    }
}

fn run(options: &Options) -> Result<(), Error> {
    let args = &options.args;
    if options.scan {
        scan_class(args)
    } else if !options.check {
        plan_class(options)
    } else if args.submissions.is_empty() {
        plan_solutions(args)
    } else {
        plan_given_files(args)
    }
}

/// With neither `--scan` nor `--check`.
fn plan_class(options: &Options) -> Result<(), Error> {
    let args = &options.args;
    let mut bundle = load(args, absolute_inputs(args))?;
    let assignment = bundle.nbgrader_assignment();
    let finder = ClassFinder::new(&bundle, |wanted| find_class(args, assignment.as_deref(), wanted));
    let settled = settle(&mut bundle, &finder.sample(), args)?;
    let mut header = prepared_header(bundle, args)?;
    let summary = (!settled.layouts.is_empty()).then(|| settled.report.summary());
    let mut class = finder.class(&header.items, settled)?;
    if options.no_absentees {
        class.exclude_absentees();
    }
    add_students(&mut header, &class);
    header.inputs = class.inputs();
    say_layouts(&header.inputs);
    summary.into_iter().for_each(say);
    write_plan(&header, |student| class.submissions(student, &header.items))
}

/// A shell's `*` may give thousands of inputs, so those that follow one another in one layout share a line.
fn say_layouts(inputs: &[Input]) {
    for alike in inputs.chunk_by(|one, next| one.layout == next.layout) {
        let others = if alike.len() > 1 { format!(" and {} more", alike.len() - 1) } else { String::new() };
        say(format_args!("{}{others}: {} layout", alike[0].path.display(), alike[0].layout));
    }
}

/// `--check FILES`. They are the teacher's own and often lie in the bundle, so they are not listed as inputs, which no
/// side may read.
fn plan_given_files(args: &Args) -> Result<(), Error> {
    let mut bundle = load(args, Vec::new())?;
    let finder = ClassFinder::new(&bundle, |wanted| Class::single(&args.submissions, wanted));
    let settled = settle(&mut bundle, &finder.sample(), args)?;
    let mut header = prepared_header(bundle, args)?;
    settled.report.lines().into_iter().for_each(say);
    let class = finder.class(&header.items, settled)?;
    add_students(&mut header, &class);
    write_plan(&header, |student| class.submissions(student, &header.items))
}

/// `--check` alone.
fn plan_solutions(args: &Args) -> Result<(), Error> {
    let mut bundle = load(args, Vec::new())?;
    let settled = settle(&mut bundle, &Sample::default(), args)?;
    let mut header = prepared_header(bundle, args)?;
    settled.report.lines().into_iter().for_each(say);
    header.students.extend(solution::student(&header.items));
    write_plan(&header, |_| solution::submissions(&header.bundle, &header.items))
}

/// `--scan`, which runs no Python.
fn scan_class(args: &Args) -> Result<(), Error> {
    let mut bundle = load(args, absolute_inputs(args))?;
    let assignment = bundle.nbgrader_assignment();
    let finder = ClassFinder::new(&bundle, |wanted| find_class(args, assignment.as_deref(), wanted));
    let settled = bundle.settle(&finder.sample(), &|_| None, args.roster.as_deref());
    stop_on_mistakes(&mut bundle.mistakes)?;
    let owners = settled.report.lines();
    let class = finder.class(&bundle.items, settled)?;
    let mut out = buffered_stdout();
    let written = owners.iter().try_for_each(|line| writeln!(out, "{}", printable(line)));
    let written = written.and_then(|()| intake::scan(&class, &bundle.items, &mut out)).and_then(|()| out.flush());
    Ok(written.map_err(plan_writer::Error::Io)?)
}

fn load(args: &Args, inputs: Vec<PathBuf>) -> Result<Bundle, Error> {
    let mut bundle = Bundle::load(&args.bundle.tests, inputs, args.bundle.timeout)?;
    if bundle.items.is_empty() {
        stop_on_mistakes(&mut bundle.mistakes)?;
    }
    Ok(bundle)
}

/// Gives the course's files their owners. The harness is asked what is installed, where that matters.
fn settle(bundle: &mut Bundle, class: &Sample, args: &Args) -> Result<Settled, Error> {
    let folder = bundle.folder.clone();
    let failure = OnceCell::new();
    let installed = |modules: &[String]| {
        let asked = failure.get().is_none().then(|| prepare::installed(&folder, modules, &args.bundle))?;
        asked.map_err(|error| failure.set(error)).ok()
    };
    let settled = bundle.settle(class, &installed, args.roster.as_deref());
    failure.into_inner().map_or(Ok(settled), |error| Err(error.into()))
}

/// Prepares the bundle, and gives a header that has no students yet.
fn prepared_header(mut bundle: Bundle, args: &Args) -> Result<Header, Error> {
    // Preparing finds more mistakes, so that the teacher gets all in one list. That list comes before any other error.
    let python = prepare::prepare(&mut bundle, &args.bundle);
    stop_on_mistakes(&mut bundle.mistakes)?;
    bundle::earlier_limits::adopt(&mut bundle.items, &args.limits_from, args.shard.is_some(), &mut bundle.warnings);
    Ok(Header {
        format: plan::FORMAT.to_owned(),
        version: plan::VERSION,
        spec_files: bundle::spec_files(&bundle.folder.root, &bundle.items),
        bundle: bundle.folder.root,
        inputs: Vec::new(),
        python: python?,
        items: bundle.items,
        students: Vec::new(),
        assignment: bundle.assignment,
        shard: args.shard,
        warnings: bundle.warnings,
    })
}

/// A path that does not exist is left for intake to report.
fn absolute_inputs(args: &Args) -> Vec<PathBuf> {
    args.submissions.iter().filter_map(|path| path.canonicalize().ok()).collect()
}

/// `assignment` is nbgrader's name for it.
fn find_class(args: &Args, assignment: Option<&str>, wanted: &[String]) -> Result<Class, intake::Error> {
    let mut class = Class::find_for(assignment, &args.submissions, args.roster.as_deref(), wanted)?;
    class.exclude(&args.bundle.tests);
    Ok(class)
}

/// If there are mistakes, lists them in the order of their files and lines, and fails.
fn stop_on_mistakes(mistakes: &mut Vec<Mistake>) -> Result<(), Error> {
    if mistakes.is_empty() {
        return Ok(());
    }
    mistakes.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
    mistakes.dedup();
    for mistake in mistakes.iter().take(MAX_MISTAKES_SHOWN) {
        say(mistake.to_string().replace('\n', "\n    "));
    }
    if mistakes.len() > MAX_MISTAKES_SHOWN {
        say(format_args!("and {} more", mistakes.len() - MAX_MISTAKES_SHOWN));
    }
    Err(Error::Mistakes(mistakes.len()))
}

fn add_students(header: &mut Header, class: &Class) {
    header.students = class.students();
    header.warnings.extend(class.warnings());
    let units = header.items.iter().map(|item| item.units.len()).sum();
    for student in header.students.iter_mut().filter(|student| student.absence.is_none()) {
        student.units = units;
    }
}

fn write_plan(header: &Header, submissions: impl Fn(usize) -> Vec<Submission>) -> Result<(), Error> {
    for warning in &header.warnings {
        say(format_args!("warning: {warning}"));
    }
    Ok(plan_writer::write(header, submissions, &mut buffered_stdout())?)
}

fn buffered_stdout() -> impl Write {
    BufWriter::with_capacity(OUTPUT_BUFFER_BYTES, io::stdout().lock())
}
