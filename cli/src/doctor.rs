//! `sealmark doctor`: what this machine and interpreter can enforce, and how to fix what they cannot.

mod self_test;

use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::process::{Command, ExitCode, Stdio};
use std::{env, fs};

use nix::sys::statfs::{TMPFS_MAGIC, statfs};
use nix::unistd::geteuid;
use sealmark_confine::Support;
use sealmark_formats::stage_exe;
use sealmark_formats::terminal::printable_lines;
use serde::Deserialize;

use crate::error;
use crate::stage::Stage;

const OLDEST_PYTHON: [u32; 3] = [3, 10, 0];

#[derive(clap::Args)]
#[command(after_help = "Exit status: 0 if this machine can grade in a sandbox, and 1 if not.")]
pub(crate) struct DoctorArgs {
    /// The interpreter to check: a name, a path or a virtual environment's python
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
    match sealmark_confine::support() {
        Ok(support) => diagnoses.extend(describe_sandbox(support)),
        Err(error) => diagnoses.push(Bad(error.to_string())),
    }
    diagnoses.extend(check_machine());
    diagnoses.push(check_interpreter(&args.python));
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

fn describe_sandbox(support: Support) -> Vec<Diagnosis> {
    let kernel = fs::read_to_string("/proc/sys/kernel/osrelease").unwrap_or_default();
    let Support { abi, kernel_abi, .. } = support;
    let guard = |by_landlock| if by_landlock { "Landlock" } else { "seccomp" };
    let mut diagnoses = vec![
        Good(format!("Linux {}, with seccomp and Landlock ABI {abi} (the kernel offers {kernel_abi})", kernel.trim())),
        Good("files are guarded by Landlock; the network and new processes by seccomp".into()),
        Good(format!("truncation is guarded by {}", guard(support.guards_truncation()))),
        Good(format!("signals are guarded by {}", guard(support.scopes_signals()))),
    ];
    if !support.moves_files() {
        let note = "os.rename from one folder to another fails, though shutil.move works. Linux 5.19 lifts this";
        diagnoses.push(Note(note.into()));
    }
    if !support.guards_truncation() {
        let note = "os.truncate on a path fails, though truncating an open file works. Linux 6.2 lifts this";
        diagnoses.push(Note(note.into()));
    }
    diagnoses
}

fn check_machine() -> Vec<Diagnosis> {
    let mut diagnoses = Vec::new();
    if !fs::exists("/proc/self/status").unwrap_or(false) {
        diagnoses.push(Bad("memory cannot be watched, because /proc is not mounted. Mount it".into()));
    }
    let scratch = env::temp_dir();
    if statfs(&scratch).is_ok_and(|file_system| file_system.filesystem_type() == TMPFS_MAGIC) {
        let scratch = scratch.display();
        let note = format!("{scratch} is in memory, so students' files take RAM. Set TMPDIR to a folder on disk");
        diagnoses.push(Note(note));
    }
    if geteuid().is_root() {
        let note = "running as root. Students' code gets no capabilities, but an ordinary user is safer";
        diagnoses.push(Note(note.into()));
    }
    diagnoses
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
    let mut command = Command::new(python);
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
