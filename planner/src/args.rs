//! The planner's options, which `sealmark` takes too and hands on.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use sealmark_formats::plan::Shard;

/// The most seconds that a call may be given.
pub const MAX_TIMEOUT: f64 = 86_400.0;

/// Who is graded, and against what.
#[derive(Clone, Debug, clap::Args)]
#[group(id = "planner")]
pub struct Args {
    /// Folders of submissions, or zips as an LMS gave them
    #[arg(required = true)]
    pub submissions: Vec<PathBuf>,
    #[command(flatten)]
    pub bundle: BundleArgs,
    /// The class list: CSV, TSV or xlsx
    #[arg(long, value_name = "FILE")]
    pub roster: Option<PathBuf>,
    /// Take only part I of the students, split N ways
    #[arg(long, value_name = "I/N", value_parser = parse_shard)]
    pub shard: Option<Shard>,
    /// Keep the limits that `timeout = "auto"` gave in these results
    #[arg(long, value_name = "RESULTS")]
    pub limits_from: Vec<PathBuf>,
}

/// The tests, and how their Python is run.
#[derive(Clone, Debug, clap::Args)]
pub struct BundleArgs {
    /// The tests: a folder of TOML specs, a course's repository, or an otter, nbgrader or ok assignment
    #[arg(short, long)]
    pub tests: PathBuf,
    /// The interpreter: a name, a path or a virtual environment [default: python3]
    #[arg(long, value_name = "EXE")]
    pub python: Option<PathBuf>,
    /// CPU seconds for each call, where its spec gives none
    #[arg(long, value_name = "SECONDS", default_value_t = 10.0, value_parser = parse_seconds)]
    pub timeout: f64,
    /// Run without a sandbox, and mark every output unisolated
    #[arg(long)]
    pub no_sandbox: bool,
    /// Start a new interpreter for each side, instead of forking a warm one
    #[arg(long)]
    pub cold: bool,
}

impl Args {
    /// The same options as a command line for `sealmark-planner`.
    pub fn to_words(&self) -> Vec<OsString> {
        let mut words = self.bundle.to_words();
        words.extend(self.roster.as_ref().map(|roster| option("--roster", roster)));
        words.extend(self.shard.map(|shard| option("--shard", format!("{}/{}", shard.index, shard.count))));
        words.extend(self.limits_from.iter().map(|results| option("--limits-from", results)));
        words.push("--".into());
        words.extend(self.submissions.iter().map(OsString::from));
        words
    }
}

impl BundleArgs {
    /// The same options as a command line for `sealmark-planner`.
    pub fn to_words(&self) -> Vec<OsString> {
        let mut words = vec![option("--tests", &self.tests), option("--timeout", self.timeout.to_string())];
        words.extend(self.harness_words());
        words
    }

    /// Those that `sealmark-harness` takes.
    pub fn harness_words(&self) -> Vec<OsString> {
        let mut words = Vec::new();
        if let Some(python) = &self.python {
            words.push(option("--python", python));
        }
        if self.no_sandbox {
            words.push("--no-sandbox".into());
        }
        if self.cold {
            words.push("--cold".into());
        }
        words
    }
}

/// One word, so that a value may start with a dash.
fn option(name: &str, value: impl AsRef<OsStr>) -> OsString {
    [name.as_ref(), value.as_ref()].join(OsStr::new("="))
}

fn parse_seconds(text: &str) -> Result<f64, String> {
    match text.parse() {
        Ok(seconds) if seconds > 0.0 && seconds <= MAX_TIMEOUT => Ok(seconds),
        _ => Err(format!("give a number of seconds above 0 and up to {MAX_TIMEOUT}")),
    }
}

fn parse_shard(text: &str) -> Result<Shard, &'static str> {
    const ADVICE: &str = "write I/N with I from 1 to N, such as 2/8";
    let (index, count) = text.split_once('/').ok_or(ADVICE)?;
    match (index.parse(), count.parse()) {
        (Ok(index), Ok(count)) if (1..=count).contains(&index) => Ok(Shard { index, count }),
        _ => Err(ADVICE),
    }
}
