//! `sealmark-gradebook`: turns a record and a policy into grades, reports and exports.
//!
//! To follow a grade: `load` reads the record, the `policy` and the `adjustments`. It gathers each student's cases
//! (`student_results`) in the `unit_store`, has `score` turn them into a grade, and returns the scored class
//! (`class_results`). Each command then writes that class out: as `text_output`, as `pages`, as an `export`, or to
//! `canvas`. One that shows cases takes one `detailed_student` at a time. Only `similarity` needs no record.
//!
//! Whose fault a failure is stands in the record, as [`sealmark_formats::blame`] decided it. Here it is only read.

#![forbid(unsafe_code)]

// Each group uses only itself and the groups above it.

// Tools that know nothing of a class.
mod args;
mod atomic_write;
mod cells;
mod error;
mod rational;
mod terminal;
mod wording;

// From a record to a scored class.
mod adjustments;
mod class_results;
mod detailed_student;
mod load;
mod policy;
mod score;
mod student_index;
mod student_results;
mod unit_store;

// What several outputs say about it.
mod call_text;
mod class_failures;
mod evidence;
mod file_names;
mod lms_match;
mod missing_zeros;
mod provenance;
mod remarks;
mod student_text;
mod warnings;

// The outputs, and the commands that write them.
mod canvas;
mod commands;
mod export;
mod pages;
mod similarity;
mod text_output;

use std::process::{self, ExitCode};

use clap::Parser;
use sealmark_formats::terminal::say_one_line;
use sealmark_formats::{log, portable};

pub use args::Command;
pub use commands::remove_unfinished_reports;

/// The entry point of `sealmark-gradebook`.
pub fn main() -> ExitCode {
    log::init();
    portable::follow_leader(|| process::exit(2));
    match commands::run(args::Cli::parse()) {
        Ok(status) => status,
        Err(error) => {
            say_one_line(format_args!("error: {error}"));
            ExitCode::from(2)
        }
    }
}
