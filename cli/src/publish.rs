//! `sealmark handout` and `sealmark package`: what leaves the teacher's machine.
//!
//! The planner checks the tests and works out the reference answers. Cutting what is hidden out of Python source takes
//! Python's own parser, so `harness/python/_sealmark/publish` does the rest. Its `request.py` reads what is written here.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::{env, fs};

use sealmark_formats::plan::{Header, Reader};
use sealmark_formats::stage_exe::TOKEN_VARIABLE;
use sealmark_planner::{BundleArgs, text};
use serde::Serialize;

use crate::doctor::precheck;
use crate::error::{Error, PublishError};
use crate::pipeline::Pipeline;
use crate::stage::{Invocation, Stage};

/// A teacher's file that is larger than this is never read as text.
const MAX_TEXT_BYTES: u64 = 16 << 20;

#[derive(clap::Args)]
pub(crate) struct HandoutArgs {
    #[command(flatten)]
    bundle: BundleArgs,
    /// The folder to write. It has to be new, empty, or an earlier handout that nobody has changed
    #[arg(short, long, value_name = "DIR", default_value = "handout")]
    output: PathBuf,
    #[command(flatten)]
    contents: ContentArgs,
}

#[derive(clap::Args)]
pub(crate) struct PackageArgs {
    /// Where the course runs
    #[arg(long, value_enum)]
    to: Platform,
    #[command(flatten)]
    bundle: BundleArgs,
    /// The zip for Gradescope, or the folder for GitHub [default: autograder.zip, or template]
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
    /// The Python packages to install there [default: the versions that --python has of those that the tests use]
    #[arg(long, value_name = "FILE")]
    requirements: Option<PathBuf>,
    #[command(flatten)]
    contents: ContentArgs,
}

// What students get. A doc comment here would become the commands' help.
#[derive(clap::Args, Serialize)]
struct ContentArgs {
    /// A folder of files for students to start from, handed out as they are [default: made from the solution]
    #[arg(long, value_name = "DIR")]
    starter: Option<PathBuf>,
    /// A file of the tests folder whose code students may read, although it could give an answer away
    #[arg(long, value_name = "FILE")]
    share: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum, Serialize)]
#[serde(rename_all = "snake_case")]
enum Platform {
    /// An autograder zip, with all the tests
    Gradescope,
    /// A template repository: the handout, and a workflow that checks each push
    Github,
}

#[derive(Serialize)]
struct Request<'a> {
    /// None for a plain handout.
    platform: Option<Platform>,
    tests: &'a Path,
    timeout: f64,
    output: &'a Path,
    requirements: Option<&'a Path>,
    #[serde(flatten)]
    contents: &'a ContentArgs,
    /// For Gradescope: the seven executables, and the text of `assignment.toml`.
    executables: Vec<PathBuf>,
    policy: Option<String>,
}

pub(crate) fn handout(args: &HandoutArgs) -> Result<ExitCode, Error> {
    publish(&args.bundle, Request::new(&args.bundle, &args.output, &args.contents))
}

pub(crate) fn package(args: &PackageArgs) -> Result<ExitCode, Error> {
    let usual_output = Path::new(if args.to == Platform::Gradescope { "autograder.zip" } else { "template" });
    let mut request = Request::new(&args.bundle, args.output.as_deref().unwrap_or(usual_output), &args.contents);
    request.platform = Some(args.to);
    request.requirements = args.requirements.as_deref();
    if args.to == Platform::Gradescope {
        if args.contents.starter.is_some() || !args.contents.share.is_empty() {
            return Err(PublishError::NothingToHandOut.into());
        }
        if !cfg!(target_os = "linux") {
            return Err(PublishError::NotLinux.into());
        }
        request.executables.push(env::current_exe()?);
        for stage in Stage::ALL {
            request.executables.push(stage.find()?);
        }
    }
    publish(&args.bundle, request)
}

impl<'a> Request<'a> {
    fn new(bundle: &'a BundleArgs, output: &'a Path, contents: &'a ContentArgs) -> Self {
        Self {
            platform: None,
            tests: &bundle.tests,
            timeout: bundle.timeout,
            output,
            requirements: None,
            contents,
            executables: Vec::new(),
            policy: None,
        }
    }
}

fn publish(bundle: &BundleArgs, request: Request<'_>) -> Result<ExitCode, Error> {
    precheck::require_sandbox(bundle)?;
    let plan = plan_solutions(bundle)?;
    Ok(run_publisher(request, &plan)?)
}

/// The plan is at most one student's, so it is held in memory.
fn plan_solutions(bundle: &BundleArgs) -> Result<Vec<u8>, Error> {
    let mut planner = Invocation { stage: Stage::Planner, args: bundle.to_words() };
    planner.arg("--check");
    let mut pipeline = Pipeline::new()?;
    let mut output = pipeline.start_chain(planner, Vec::new())?;
    pipeline.supervise(move || {
        let mut plan = Vec::new();
        output.read_to_end(&mut plan)?;
        Ok(plan)
    })
}

fn run_publisher(mut request: Request<'_>, plan: &[u8]) -> Result<ExitCode, PublishError> {
    let (header, _) = Reader::open(plan)?;
    if request.platform == Some(Platform::Gradescope) {
        request.policy = Some(policy_for_gradescope(&header)?);
    }
    let scratch = tempfile::Builder::new().prefix("sealmark-publish-").tempdir()?;
    let folder = scratch.path();
    sealmark_harness::unpack_python(folder)?;
    fs::write(folder.join("plan.jsonl"), plan)?;
    fs::write(folder.join("request.json"), serde_json::to_vec(&request).map_err(io::Error::other)?)?;
    keep_recoded(&header, &folder.join("recoded"))?;

    let mut command = Command::new(&header.python);
    command.arg(folder.join("publish.py")).arg(folder);
    command.env("PYTHONUTF8", "1").env("PYTHONDONTWRITEBYTECODE", "1").env_remove(TOKEN_VARIABLE);
    command.env("SEALMARK_RECODED", folder.join("recoded"));
    let status = command.stdin(Stdio::null()).status();
    let status = status.map_err(|source| PublishError::Python { python: header.python.clone(), source })?;
    if status.success() { Ok(ExitCode::SUCCESS) } else { Ok(ExitCode::from(2)) }
}

/// Keeps a UTF-8 copy of each of the teacher's texts that was saved otherwise, under the file's whole path.
fn keep_recoded(header: &Header, recoded: &Path) -> io::Result<()> {
    for item in &header.items {
        let cases = item.units.iter().flat_map(|unit| &unit.cases);
        let inputs = cases.clone().filter_map(|case| case.call.as_ref()?.stdin_file.as_ref());
        let case_files = inputs.chain(cases.filter_map(|case| case.expect.stdout_file.as_ref()));
        let code = item.teacher_files.keys().filter(|name| name.ends_with(".py") || name.ends_with(".ipynb"));
        for name in code.chain(case_files.filter(|file| file.recode).map(|file| &file.path)) {
            let path = header.bundle.join(name).canonicalize()?;
            if path.metadata()?.len() > MAX_TEXT_BYTES {
                continue;
            }
            let content = fs::read(&path)?;
            let decoded = if name.ends_with(".py") { text::decode_python(&content) } else { text::decode(&content) };
            if decoded.text.as_bytes() != content {
                let copy = recoded.join(path.strip_prefix("/").unwrap_or(&path));
                fs::create_dir_all(copy.parent().unwrap_or(recoded))?;
                fs::write(copy, decoded.text)?;
            }
        }
    }
    Ok(())
}

/// Nobody is there to decide a withheld grade, so a missing file costs its item's points unless the teacher says otherwise.
fn policy_for_gradescope(header: &Header) -> Result<String, PublishError> {
    let mut policy = toml::Table::new();
    if let Some(assignment) = &header.assignment {
        let invalid = |error: toml::de::Error| PublishError::Policy {
            path: assignment.path.clone(),
            problem: error.message().to_owned(),
        };
        policy = assignment.text.parse().map_err(invalid)?;
    }
    let listed = policy.get("items").and_then(toml::Value::as_array).into_iter().flatten();
    let manual = listed.filter(|item| item.get("manual").and_then(toml::Value::as_bool) == Some(true));
    let in_tests = header.items.iter().flat_map(|item| &item.manual).map(|manual| manual.name.as_str());
    if let Some(name) = manual.filter_map(|item| item.get("id")?.as_str()).chain(in_tests).next() {
        return Err(PublishError::ManualItem(name.to_owned()));
    }
    if let toml::Value::Table(grading) = policy.entry("grading").or_insert_with(|| toml::Table::new().into()) {
        grading.entry("missing_file").or_insert_with(|| "zero".into());
    }
    Ok(policy.to_string())
}
