//! `export`: the grades in other programs' formats. A withheld grade is never a number in any of them.

mod canvas;
mod canvas_sheet;
mod gradescope;
mod junit;
mod lms_sheet;
mod moodle;
mod moodle_feedback;
mod moodle_sheet;
pub mod tables;
mod unmarked;
mod xlsx;
mod xml;

use std::path::{Path, PathBuf};

use sealmark_formats::terminal::say_one_line;

use crate::args::{Export, ExportFormat};
use crate::class_results::ClassResults;
use crate::error::{Error, Result};
use crate::terminal::warn;
use crate::wording::UNISOLATED;
use crate::{atomic_write, cells, load, missing_zeros, warnings};

pub fn run(options: &Export) -> Result<()> {
    let mut class = load::finished_record(&options.record)?;
    if !options.missing_zeros && options.to != ExportFormat::Unmarked {
        let ownerless = missing_zeros::ownerless_work(&class);
        missing_zeros::hold_back(&mut class, &ownerless);
    }
    if let Some(name) = &options.student {
        class.keep_only(name)?;
    }
    export(&mut class, options)?;
    warnings::for_teacher(&class)?.iter().for_each(warn);
    if class.is_unisolated() {
        warn(format_args!("this run was {UNISOLATED}"));
    }
    Ok(())
}

fn export(class: &mut ClassResults, options: &Export) -> Result<()> {
    let bytes = match (options.to, options.sheet.as_deref()) {
        (ExportFormat::Csv, None) => cells::to_csv(tables::grades(class)),
        (ExportFormat::Unmarked, None) => unmarked::render(class),
        (ExportFormat::Xlsx, None) => xlsx::render(class)?,
        (ExportFormat::Junit, None) => junit::render(class)?.into_bytes(),
        (ExportFormat::Gradescope, None) if class.students().len() == 1 => gradescope::render(class.student(0))?,
        (ExportFormat::Gradescope, None) => {
            let folder = output_path(options, "gradescope");
            gradescope::write_all(class, &folder)?;
            report_written(&folder);
            return Ok(());
        }
        (ExportFormat::MoodleFeedback, None) => moodle_feedback::render(class)?,
        (ExportFormat::Canvas, Some(sheet)) => canvas::fill(class, sheet, options)?,
        (ExportFormat::Moodle, Some(sheet)) => moodle::fill(class, sheet, options)?,
        _ => return Err(Error::Usage("--sheet goes with --to canvas and --to moodle alone".into())),
    };
    let path = match options.to {
        ExportFormat::Xlsx => Some(output_path(options, "grades.xlsx")),
        ExportFormat::MoodleFeedback => Some(output_path(options, "moodle-feedback.zip")),
        _ => options.output.clone(),
    };
    let Some(path) = path else { return atomic_write::file_or_stdout(None, &bytes) };
    check_is_no_input(&path, options, class)?;
    atomic_write::file_or_stdout(Some(&path), &bytes)?;
    report_written(&path);
    Ok(())
}

/// What `-o` names, or else this name in the results folder.
fn output_path(options: &Export, default_name: &str) -> PathBuf {
    match &options.output {
        Some(path) => path.clone(),
        None => options.record.folder().unwrap_or(Path::new("")).join(default_name),
    }
}

fn report_written(path: &Path) {
    if path != Path::new("-") {
        say_one_line(format_args!("Wrote {}", path.display()));
    }
}

/// The downloaded sheet has other assignments' grades, and the other inputs cannot be made again from an export.
fn check_is_no_input(output: &Path, options: &Export, class: &ClassResults) -> Result<()> {
    let Ok(target) = output.canonicalize() else { return Ok(()) };
    let mut inputs = vec![&class.record_path, &class.policy.path];
    inputs.extend(&class.adjustments_path);
    inputs.extend(&options.sheet);
    if inputs.iter().any(|input| input.canonicalize().is_ok_and(|input| input == target)) {
        return Err(Error::file(output, "this export is made from that file, so it is kept: give -o another name"));
    }
    Ok(())
}
