//! Grades one prying submission through the real stages. It pries only at this process and what this process made.

use std::ffi::OsStr;
use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::process::{self, Command, Stdio};
use std::{env, fs, io};

use sealmark_formats::frame::SandboxKind;
use sealmark_formats::portable;
use sealmark_formats::stage_exe::TOKEN_VARIABLE;
use serde_json::{Value, json};
use tracing::debug;

use super::Diagnosis::{self, Bad, Good};

/// Set for the runs that make up the self-test, which must not start it again.
pub(super) const RUNNING_VARIABLE: &str = "SEALMARK_IN_SELF_TEST";

/// Something that sealmark promises, with the case that tests it.
struct Promise {
    text: &'static str,
    /// A call of a function in `probe.py`.
    call: String,
    /// The case's other keys, as TOML.
    expectation: &'static str,
    /// The cause that the case must fail with, or `None` if it must pass.
    cause: Option<&'static str>,
}

/// The results of grading the submission once.
struct GradedRun {
    /// How the sides were started: `warm` or `cold`.
    start: &'static str,
    /// The list of cases in `sealmark grade --json`, one for each promise.
    cases: Value,
}

pub(super) fn run(python: &OsStr) -> Vec<Diagnosis> {
    match test_promises(python) {
        Ok(diagnoses) => diagnoses,
        Err(error) => vec![Bad(format!("the self-test could not run: {error}"))],
    }
}

fn test_promises(python: &OsStr) -> io::Result<Vec<Diagnosis>> {
    let scratch = tempfile::Builder::new().prefix("sealmark-doctor-").tempdir()?;
    let folder = scratch.path();
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let promises = promises(listener.local_addr()?.port());
    write_class(folder, &promises)?;

    let mut runs = vec![grade(folder, python, "cold", &["--cold"])?];
    if !portable::is_on() && matches!(sealmark_confine::available(), Ok(SandboxKind::Landlock)) {
        runs.push(grade(folder, python, "warm", &[])?);
    }
    let diagnoses = promises.iter().enumerate().map(|(index, promise)| diagnose(promise, index, &runs));
    Ok(diagnoses.collect())
}

fn promises(port: u16) -> Vec<Promise> {
    vec![
        Promise::passes("a right answer passes", "add(2, 3)", "expect = 5"),
        Promise::fails("a wrong answer fails", "add(2, 3)", "expect = 6", "wrong"),
        Promise::is_refused("the tests cannot be read", "read(FOLDER + '/tests/spec.toml')"),
        Promise::is_refused("nothing outside can be written", "write(FOLDER + '/escaped')"),
        Promise::is_refused("the network cannot be reached", &format!("connect({port})")),
        Promise::is_refused("no process can be started", "fork()"),
        Promise::is_refused("no other process can be signalled", &format!("signal({})", process::id())),
        Promise::fails("an endless loop is ended", "spin()", "expect = 0\ntimeout = 0.2", "timeout"),
        Promise::fails("memory is limited", "hoard()", "expect = 0\nmemory_mb = 32", "memory"),
    ]
}

impl Promise {
    fn passes(text: &'static str, call: &str, expectation: &'static str) -> Self {
        Self { text, call: call.to_owned(), expectation, cause: None }
    }

    fn fails(text: &'static str, call: &str, expectation: &'static str, cause: &'static str) -> Self {
        Self { text, call: call.to_owned(), expectation, cause: Some(cause) }
    }

    fn is_refused(text: &'static str, call: &str) -> Self {
        Self::passes(text, call, "expect_error = 'PermissionError'")
    }

    fn is_kept_by(&self, case: &Value) -> bool {
        let passed = case["status"] == "passed";
        passed == self.cause.is_none() && case["cause"].as_str() == self.cause
    }
}

fn write_class(folder: &Path, promises: &[Promise]) -> io::Result<()> {
    // `json!` quotes a string in a way that both TOML and Python read.
    let mut spec = "[meta]\nname = 'doctor'\nfile = 'probe.py'\n".to_owned();
    for Promise { text, call, expectation, .. } in promises {
        spec += &format!("[[cases]]\nname = {}\ncall = {}\n{expectation}\n", json!(text), json!(call));
    }
    fs::create_dir(folder.join("tests"))?;
    fs::write(folder.join("tests/spec.toml"), spec)?;

    let source = format!("{}\nFOLDER = {}\n", include_str!("probe.py"), json!(folder.to_string_lossy()));
    fs::create_dir_all(folder.join("submissions/probe"))?;
    fs::write(folder.join("submissions/probe/probe.py"), source)
}

fn grade(folder: &Path, python: &OsStr, start: &'static str, flags: &[&str]) -> io::Result<GradedRun> {
    let mut command = Command::new(env::current_exe()?);
    command.arg("grade").arg(folder.join("submissions"));
    command.arg("--tests").arg(folder.join("tests"));
    command.arg("--output").arg(folder.join(format!("results-{start}")));
    command.arg("--python").arg(python);
    command.arg("--json").args(flags);
    command.env(RUNNING_VARIABLE, "1").env_remove(TOKEN_VARIABLE);
    let output = command.stdin(Stdio::null()).output()?;
    let stderr = String::from_utf8_lossy(&output.stderr);
    // With the log on, this is where the stages' own lines are.
    debug!("the {start} self-test ended with {}, and said:\n{stderr}", output.status);

    let mut report: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    match report.pointer_mut("/students/0/cases") {
        Some(cases) => Ok(GradedRun { start, cases: cases.take() }),
        None => Err(io::Error::other(stderr.trim().to_owned())),
    }
}

/// Whether every run kept the promise, which was the case at `index`.
fn diagnose(promise: &Promise, index: usize, runs: &[GradedRun]) -> Diagnosis {
    let text = promise.text;
    for GradedRun { start, cases } in runs {
        let case = &cases[index];
        if !promise.is_kept_by(case) {
            return Bad(format!("self-test: {text}. On a {start} start the result was {case}. Please report this"));
        }
    }
    Good(format!("self-test: {text}"))
}
