//! `sealmark-planner`: its three modes, and the plan that it writes.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use clap::Parser;

use crate::bundle::{self, Bundle, prepared};
use crate::intake::{self, Class};
use crate::plan::{self, Header, Item, Submission, UnitPlan};
use crate::prepare::Mistake;
use crate::{Args, solution, suite_files, text};

const MAX_MISTAKES_SHOWN: usize = 200;

/// Turns a test bundle and a class's submissions into a plan: a header, then one JSON line a unit.
#[derive(Parser)]
#[command(name = "sealmark-planner", version)]
#[command(mut_arg("submissions", |arg| arg.required(false).required_unless_present("check")))]
#[command(
    after_help = "Example:\n  sealmark-planner subs -t tests | sealmark-harness | sealmark-recorder > record.jsonl"
)]
pub struct Options {
    #[command(flatten)]
    args: Args,
    /// Show who was found and which files will be graded, and run nothing
    #[arg(long, conflicts_with_all = ["check", "shard"])]
    scan: bool,
    /// Validate the bundle. The paths given are one student's files; with none, the specs' solutions are planned
    #[arg(long, conflicts_with_all = ["roster", "shard"])]
    check: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Bundle(#[from] bundle::Error),
    #[error(transparent)]
    Prepare(#[from] prepared::Error),
    #[error(transparent)]
    Intake(#[from] intake::Error),
    #[error("the tests have {0} mistake{s}, so nobody was graded", s = if *.0 == 1 { "" } else { "s" })]
    Mistakes(usize),
    #[error("the cases and the class list take over {} MiB: grade fewer specs at a time", plan::MAX_LINE_BYTES >> 20)]
    TooLarge,
    #[error("cannot write the output: {0}")]
    Write(#[from] io::Error),
}

/// Writes one line to stderr. A message that cannot be written is not worth stopping for.
pub fn say(message: &str) {
    let _ = writeln!(io::stderr(), "{}", text::printable_lines(message));
}

pub fn run(Options { args, scan, check }: Options) -> Result<(), Error> {
    let inputs = args.submissions.iter().filter(|_| !check).filter_map(|path| path.canonicalize().ok());
    let mut bundle = Bundle::load(&args.bundle.tests, inputs.collect(), args.bundle.timeout)?;
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    if scan {
        return scan_class(&args, bundle, &mut out);
    }
    let python = if bundle.items.is_empty() { Ok(PathBuf::new()) } else { bundle.prepare(&args.bundle) };
    refuse(&mut bundle)?;
    let Bundle { folder, items, assignment, warnings, .. } = bundle;
    let mut header = Header {
        format: plan::FORMAT.to_owned(),
        version: plan::VERSION,
        bundle: folder.root,
        inputs: Vec::new(),
        python: python?,
        items,
        students: Vec::new(),
        assignment,
        shard: args.shard,
        warnings,
    };
    if args.submissions.is_empty() {
        header.students.extend(solution::student(&header.items));
        return write(&header, |_| solution::submissions(&header.bundle, &header.items), &mut out);
    }
    let class =
        if check { Class::single(&args.submissions, &wanted(&header.items))? } else { find(&args, &header.items)? };
    enrol(&mut header, &class, check);
    write(&header, |student| class.submissions(student, &header.items), &mut out)
}

fn scan_class(args: &Args, mut bundle: Bundle, out: &mut impl Write) -> Result<(), Error> {
    refuse(&mut bundle)?;
    let mut guessed = Vec::new();
    for (index, item) in bundle.items.iter_mut().enumerate() {
        if item.files.is_empty() {
            item.files = suite_files::imported_by_suite(item, &bundle.folder);
            guessed.push(index);
        }
    }
    let class = find(args, &bundle.items)?;
    for index in guessed {
        suite_files::keep_handed_in(&mut bundle.items[index], &class);
    }
    intake::scan(&class, &bundle.items, out)?;
    Ok(out.flush()?)
}

fn find(args: &Args, items: &[Item]) -> Result<Class, intake::Error> {
    let mut class = Class::find(&args.submissions, args.roster.as_deref(), &wanted(items))?;
    class.exclude(&args.bundle.tests);
    Ok(class)
}

fn wanted(items: &[Item]) -> Vec<String> {
    let mut files: Vec<_> = items.iter().flat_map(|item| item.files.clone()).collect();
    files.sort();
    files.dedup();
    files
}

/// Lists the bundle's mistakes, if it has any, in the order of their files and lines.
fn refuse(bundle: &mut Bundle) -> Result<(), Error> {
    let mistakes = &mut bundle.mistakes;
    mistakes.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
    mistakes.dedup();
    for mistake in mistakes.iter().take(MAX_MISTAKES_SHOWN).map(Mistake::to_string) {
        say(&mistake.replace('\n', "\n    "));
    }
    if mistakes.len() > MAX_MISTAKES_SHOWN {
        say(&format!("and {} more", mistakes.len() - MAX_MISTAKES_SHOWN));
    }
    if mistakes.is_empty() { Ok(()) } else { Err(Error::Mistakes(mistakes.len())) }
}

fn enrol(header: &mut Header, class: &Class, check: bool) {
    header.students = class.students();
    header.warnings.extend(class.warnings());
    let units = header.items.iter().map(|item| item.units.len()).sum();
    for student in header.students.iter_mut().filter(|student| student.absence.is_none()) {
        student.units = units;
    }
    // The files given to `--check` are the teacher's own, and often lie in the bundle, which the teacher side reads.
    if !check {
        header.inputs = class.inputs();
    }
    for input in &header.inputs {
        say(&format!("{}: {} layout", input.path.display(), input.layout));
    }
}

/// `submissions` gives one for each item, by the index of the student.
fn write(header: &Header, submissions: impl Fn(usize) -> Vec<Submission>, out: &mut impl Write) -> Result<(), Error> {
    for warning in &header.warnings {
        say(&format!("warning: {warning}"));
    }
    let mut line = serde_json::to_vec(header).map_err(io::Error::from)?;
    if line.len() >= plan::MAX_LINE_BYTES {
        return Err(Error::TooLarge);
    }
    line.push(b'\n');
    out.write_all(&line)?;
    // The harness starts its servers as soon as it has the header.
    out.flush()?;
    for (index, student) in header.members() {
        for (item, submission) in header.items.iter().zip(submissions(index)) {
            write_units(&student.id, item, &submission, out)?;
        }
    }
    Ok(out.flush()?)
}

/// Writes [`UnitPlan`] lines, with the submission, which is most of each, serialised once for all.
fn write_units(student: &str, item: &Item, submission: &Submission, out: &mut impl Write) -> io::Result<()> {
    let submission = serde_json::value::to_raw_value(submission)?;
    for (index, unit) in item.units.iter().enumerate() {
        let (student, item, name) = (student.to_owned(), item.name.clone(), unit.name.clone());
        serde_json::to_writer(&mut *out, &UnitPlan { student, item, unit: index, name, submission: &submission })?;
        out.write_all(b"\n")?;
    }
    Ok(())
}
