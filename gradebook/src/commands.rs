//! Carries out a command line. The commands that only report on a record are here; the others have their own modules.

use std::path::Path;
use std::process::ExitCode;

use nix::sys::signal::{SigSet, Signal};
use sealmark_formats::terminal::say_one_line;

use crate::args::{Cli, Command, Show, Summarize};
use crate::atomic_write::{self, PendingFile};
use crate::class_results::ClassResults;
use crate::error::Result;
use crate::file_names::file_names;
use crate::terminal::{self, warn};
use crate::{canvas, cells, export, load, missing_zeros, pages, similarity, text_output, warnings};

pub fn run(cli: Cli) -> Result<ExitCode> {
    match &cli.command {
        None => grade_stdin(&cli),
        Some(Command::Summarize(options)) => summarize(options),
        Some(Command::Show(options)) => show(options),
        Some(Command::Export(options)) => export::run(options).map(|()| ExitCode::SUCCESS),
        Some(Command::RosterPull(options)) => canvas::roster::pull(options).map(|()| ExitCode::SUCCESS),
        Some(Command::SubmissionsPull(options)) => canvas::submissions::pull(options),
        Some(Command::GradesPush(options)) => canvas::push::run(options),
        Some(Command::Similarity(options)) => similarity::run(options).map(|()| ExitCode::SUCCESS),
    }
}

/// The last stage of `sealmark grade`.
fn grade_stdin(cli: &Cli) -> Result<ExitCode> {
    let folder = cli.output.as_deref();
    // The earlier record is read first, because the run that is feeding stdin may replace it at its end.
    let earlier = cli.previous.as_ref().map(|path| load::from_path(path, &cli.scoring, folder));
    let class = load::from_stdin(&cli.scoring, folder)?;
    report(&class, folder, cli.json)?;
    match earlier {
        Some(Ok(earlier)) => text_output::changes::report(&earlier, &class),
        Some(Err(error)) => warn(format_args!("cannot say whose grades changed: {error}")),
        None => {}
    }
    Ok(exit_status(&class))
}

fn summarize(options: &Summarize) -> Result<ExitCode> {
    let results = options.record.results.as_path();
    let default_folder = results.is_dir().then_some(results);
    let class = load::record(&options.record)?;
    report(&class, options.output.as_deref().or(default_folder), options.json)?;
    Ok(exit_status(&class))
}

fn show(options: &Show) -> Result<ExitCode> {
    let mut class = load::record(&options.record)?;
    if let Some(name) = &options.student {
        class.keep_only(name)?;
    }
    terminal::print(|output| text_output::show::write(&class, output))?;
    warnings::tests_run_together(&class).iter().for_each(warn);
    Ok(exit_status(&class))
}

/// Prints the class's grades. The reports of a finished record also go into `folder`.
fn report(class: &ClassResults, folder: Option<&Path>, as_json: bool) -> Result<()> {
    let mut warnings = warnings::for_teacher(class)?;
    warnings.extend(missing_zeros::warning(class));
    let folder = if class.is_finished() { folder } else { None };
    // Printing comes first. If it fails, the run keeps its earlier record, and so must keep its earlier reports.
    if as_json {
        terminal::print(|output| text_output::json::write(class, &warnings, output))?;
    } else {
        terminal::print(|output| text_output::class_table::write(class, output))?;
    }
    warnings.iter().for_each(warn);
    if let Some(folder) = folder {
        write_reports(class, &warnings, folder)?;
    }
    if !as_json && let Some(folder) = folder {
        say_one_line(format_args!("Wrote {}, with grades.csv and feedback/", folder.join("report.html").display()));
    }
    Ok(())
}

/// Nothing is replaced until all is written, so that a full disk cannot leave the reports of two runs.
fn write_reports(class: &ClassResults, warnings: &[String], folder: &Path) -> Result<()> {
    // From here the process runs to its end, so that being stopped leaves neither temporary files nor half the reports.
    let _ = SigSet::from_iter([Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP]).thread_block();
    let page_names = file_names(&class.header.plan.students);
    let csv = cells::to_csv(export::tables::grades(class));
    let grades = PendingFile::write(&folder.join("grades.csv"), &csv)?;
    let report = pages::report::write(class, warnings, &page_names, &folder.join("report.html"))?;
    pages::feedback::write_all(class, &page_names, &folder.join("feedback"))?;
    grades.commit()?;
    report.commit()
}

/// Removes the temporary files that a gradebook which was killed has left in a results folder.
pub fn remove_unfinished_reports(folder: &Path) {
    atomic_write::remove_pending(folder);
    atomic_write::remove_pending(&folder.join("feedback"));
}

fn exit_status(class: &ClassResults) -> ExitCode {
    if class.is_finished() && !class.needs_teacher() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
