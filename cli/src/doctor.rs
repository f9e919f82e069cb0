//! `sealmark doctor`: what this machine and interpreter can enforce, and how to fix what they cannot.

mod compilers;
pub mod precheck;
mod self_test;
#[cfg_attr(target_os = "linux", path = "doctor/linux.rs")]
#[cfg_attr(target_os = "macos", path = "doctor/macos.rs")]
mod system;

use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};

use sealmark_formats::stage_exe;
use sealmark_formats::terminal::printable_lines;
use serde::Deserialize;

use crate::error;
use crate::stage::Stage;

const OLDEST_PYTHON: [u32; 3] = [3, 10, 0];

#[derive(clap::Args)]
#[command(after_help = "Exit status: 0 if this machine can grade in a sandbox, and 1 if not.")]
pub(crate) struct DoctorArgs {
    /// The interpreter to check: a name, a path or a virtual environment
    #[arg(long, value_name = "EXE", default_value = "python3")]
    python: OsString,
}

/// One line of the doctor's report.
enum Diagnosis {
    Good(String),
    /// Grading works, with a limit that is worth knowing.
    Note(String),
    Bad(String),
}

use Diagnosis::{Bad, Good, Note};

pub(crate) fn doctor(args: &DoctorArgs) -> ExitCode {
    let mut diagnoses = vec![check_stages()];
    match sealmark_confine::available().and_then(system::describe) {
        Ok(described) => diagnoses.extend(described),
        Err(error) => diagnoses.push(Bad(error.to_string())),
    }
    diagnoses.push(check_interpreter(&args.python));
    diagnoses.extend(compilers::describe());
    print_all(&diagnoses);

    let mut has_failure = any_bad(&diagnoses);
    if !has_failure {
        let self_test = self_test::run(&args.python);
        print_all(&self_test);
        has_failure = any_bad(&self_test);
    }
    print(if has_failure { "Not ready to grade: see each FAIL above." } else { "Ready to grade." });
    error::finished(has_failure)
}

fn any_bad(diagnoses: &[Diagnosis]) -> bool {
    diagnoses.iter().any(|diagnosis| matches!(diagnosis, Bad(_)))
}

fn print_all(diagnoses: &[Diagnosis]) {
    for diagnosis in diagnoses {
        match diagnosis {
            Good(text) => print(&format!("ok    {text}")),
            Note(text) => print(&format!("note  {text}")),
            Bad(text) => print(&format!("FAIL  {text}")),
        }
    }
}

fn print(line: &str) {
    // The exit status tells the result even if stdout is closed.
    let _ = writeln!(io::stdout(), "{}", printable_lines(line));
}

fn check_stages() -> Diagnosis {
    for stage in Stage::ALL {
        if let Err(error) = stage.find() {
            return Bad(error.to_string());
        }
    }
    Good(format!("sealmark {}, with every stage in place", stage_exe::VERSION))
}

/// What `doctor/interpreter.py` prints, as a JSON list in this order.
#[derive(Deserialize)]
struct PythonFacts {
    version: [u32; 3],
    path: String,
    has_ctypes: bool,
}

fn check_interpreter(python: &OsStr) -> Diagnosis {
    let fix = "Name CPython 3.10 or later with --python";
    let mut command = Command::new(sealmark_harness::python_program(Path::new(python)));
    command.args(["-I", "-c", include_str!("doctor/interpreter.py")]);
    command.env_remove(stage_exe::TOKEN_VARIABLE).stdin(Stdio::null());
    let answer = match command.output() {
        Ok(output) => output.stdout,
        Err(error) => return Bad(format!("cannot run {}: {error}. {fix}", python.display())),
    };
    let Ok(facts) = serde_json::from_slice::<PythonFacts>(&answer) else {
        return Bad(format!("{} does not answer as Python does. {fix}", python.display()));
    };
    let [major, minor, micro] = facts.version;
    let name = format!("Python {major}.{minor}.{micro} at {}", facts.path);
    if facts.version < OLDEST_PYTHON {
        Bad(format!("{name} is too old. {fix}"))
    } else if !facts.has_ctypes {
        Note(format!("{name} lacks ctypes, so each test starts slowly. Build it with libffi"))
    } else {
        Good(name)
    }
}
