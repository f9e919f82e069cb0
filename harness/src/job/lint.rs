//! Runs `[lint]` on a submission's graded files.

mod warnings;

use std::ffi::OsString;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{env, io};

use sealmark_confine::Policy;
use sealmark_formats::blame::{Event, Fact, Origin};
use sealmark_formats::plan::{Item, Lint};

use super::outcome::{CaseOutcome, Failure};
use crate::context::RunContext;
use crate::process::tool;
use crate::workdir::{self, Files};

const SYSTEM_PATH: [&str; 3] = ["/usr/local/bin", "/usr/bin", "/bin"];
const ENVIRONMENT: [(&str, &str); 5] = [
    // Ruff would put its cache beside its settings, in the bundle, which it cannot write to.
    ("RUFF_NO_CACHE", "true"),
    // One line a warning, in plain text.
    ("RUFF_OUTPUT_FORMAT", "concise"),
    ("NO_COLOR", "1"),
    // Each worker has one core.
    ("RAYON_NUM_THREADS", "1"),
    ("PYTHONDONTWRITEBYTECODE", "1"),
];
const WARNINGS_SHOWN: usize = 20;
const LINE_CHARS: usize = 200;

/// Why the item's linter cannot be run, if it has one that cannot.
pub fn mistake(context: &RunContext, item: &Item) -> Option<String> {
    let error = grant(context, item.lint.as_ref()?, &mut Policy::default()).err()?;
    Some(format!("the [lint] command cannot be run: {error}"))
}

/// The outcome of the item's `lint` case. `unit_folder`'s parent is the calling worker's alone.
pub fn run(context: &RunContext, unit_folder: &Path, item: &Item, files: &Files) -> io::Result<CaseOutcome> {
    let lint = item.lint.as_ref().ok_or_else(|| io::Error::other("the item has no [lint]"))?;
    let mut all_warnings = Vec::new();
    let mut scores = Vec::new();
    for (name, content) in item.files.iter().filter_map(|name| files.get_key_value(name)) {
        let copy = copy(&unit_folder.with_file_name("linted"), name, content)?;
        match check(context, unit_folder, lint, &copy)? {
            Ok(warnings) => {
                scores.push(score(warnings.len(), lint.max_warnings));
                all_warnings.extend(warnings);
            }
            Err(why) => return Ok(failure(Event::NoVerdict, format!("the linter {}", head(&why, 1000))).into()),
        }
    }
    if scores.is_empty() {
        return Ok(failure(Event::NoFile, "there is no file to lint".to_owned()).into());
    }
    if all_warnings.is_empty() {
        return Ok(CaseOutcome::passed());
    }
    let mut failure = failure(Event::SaidNo, list(&all_warnings));
    failure.detail.share = Some(scores.iter().sum::<f64>() / scores.len() as f64);
    Ok(failure.into())
}

fn list(warnings: &[String]) -> String {
    let plural = if warnings.len() == 1 { "" } else { "s" };
    let mut lines = vec![format!("{} style warning{plural}", warnings.len())];
    lines.extend(warnings.iter().take(WARNINGS_SHOWN).map(|warning| head(warning, LINE_CHARS)));
    if warnings.len() > WARNINGS_SHOWN {
        lines.push(format!("and {} more", warnings.len() - WARNINGS_SHOWN));
    }
    lines.join("\n")
}

/// 1 with no warning, falling evenly to 0 at `max_warnings`.
fn score(warnings: usize, max_warnings: u32) -> f64 {
    let most = max_warnings.max(1) as usize;
    most.saturating_sub(warnings) as f64 / most as f64
}

fn failure(event: Event, message: String) -> Failure {
    Failure::new(Fact::new(event, Origin::Linter), message)
}

fn head(text: &str, characters: usize) -> String {
    text.chars().take(characters).collect()
}

/// Leaves the file alone in `home`, so that no settings or modules of the student's lie beside it.
fn copy(home: &Path, name: &str, content: &[u8]) -> io::Result<PathBuf> {
    let is_safe = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    let path = home.join(name.rsplit('/').next().unwrap_or(name).replace(|c| !is_safe(c), "_"));
    workdir::create(home)?;
    workdir::empty(home)?;
    fs::write(&path, content)?;
    fs::set_permissions(&path, Permissions::from_mode(0o400))?;
    Ok(path)
}

/// One file's warnings, or how the linter failed.
fn check(
    context: &RunContext,
    unit_folder: &Path,
    lint: &Lint,
    file: &Path,
) -> io::Result<Result<Vec<String>, String>> {
    // The working folder is not the file's, or `python -m` would import a submission named like a module.
    let mut policy = tool::policy(context, unit_folder)?;
    policy.read.extend(file.parent().map(Path::to_owned));
    let program = match grant(context, lint, &mut policy) {
        Ok(program) => program,
        Err(error) => return Ok(Err(format!("cannot be run: {error}"))),
    };
    let expand = |word: &String| OsString::from(in_bundle(context, word).replace("{file}", &file.to_string_lossy()));
    let args: Vec<_> = lint.command.iter().skip(1).map(expand).collect();
    let exit = tool::run(context, &policy, &program, &args, "")?;
    Ok(exit.map_err(|stop| stop.how).and_then(|exit| warnings::read(&exit, file, &lint.ok_exit_codes)))
}

fn in_bundle(context: &RunContext, word: &str) -> String {
    word.replace("{bundle}", &context.policies.bundle.to_string_lossy())
}

/// Lets the linter, the interpreter and the system's programs run, and returns the linter's path.
fn grant(context: &RunContext, lint: &Lint, policy: &mut Policy) -> Result<PathBuf, sealmark_confine::Error> {
    let python = &context.interpreter.executable;
    let program = find(context, lint.command.first().map_or("", String::as_str))?;
    // Only folders whose programs may run: a shell stops at the first match, even one that it is refused.
    let homes = [python, &program].into_iter().filter_map(|path| path.parent());
    let path =
        env::join_paths(homes.chain(SYSTEM_PATH.map(Path::new))).unwrap_or_else(|_| SYSTEM_PATH.join(":").into());
    policy.grant_system_programs();
    policy.grant_tool(&python.to_string_lossy(), &path)?;
    policy.env.extend(ENVIRONMENT.map(|(name, value)| (name.to_owned(), value.to_owned())));
    policy.env.insert("PATH".to_owned(), path.to_string_lossy().into_owned());
    // Python finds what `pip install --user` installed by way of HOME, which the linter is not given.
    if let Some(base) = user_base(context) {
        policy.env.insert("PYTHONUSERBASE".to_owned(), base.to_string_lossy().into_owned());
    }
    policy.grant_tool(&program.to_string_lossy(), &path)
}

/// `~/.local`, if the interpreter has packages in `~/.local/lib/pythonX.Y/site-packages`.
fn user_base(context: &RunContext) -> Option<&Path> {
    let interpreter = &context.interpreter;
    let is_installed = |path: &&PathBuf| interpreter.prefixes.iter().any(|prefix| path.starts_with(prefix));
    let is_from_environment = |path: &&PathBuf| interpreter.search_paths.packages.contains(path);
    let user_packages = interpreter.libraries.iter().find(|path| !is_installed(path) && !is_from_environment(path))?;
    user_packages.ancestors().nth(3)
}

/// `python` is the graded interpreter. Another name is looked for on PATH, and then beside that interpreter.
fn find(context: &RunContext, word: &str) -> Result<PathBuf, sealmark_confine::Error> {
    let python = &context.interpreter.executable;
    let name = in_bundle(context, word);
    let of_the_bundle = context.policies.bundle.join(&name);
    let name = match name.as_str() {
        "python" | "python3" => return Ok(python.clone()),
        _ if name.contains('/') && of_the_bundle.exists() => of_the_bundle.to_string_lossy().into_owned(),
        _ => name,
    };
    // A version manager's shim needs the teacher's home folder, so what it stands for is used instead.
    let path = env::var_os("PATH").unwrap_or_default();
    let folders = env::split_paths(&path).filter(|folder| !folder.ends_with("shims"));
    let folders = folders.chain(python.parent().map(Path::to_owned)).chain(SYSTEM_PATH.map(PathBuf::from));
    Policy::default().grant_tool(&name, &env::join_paths(folders).unwrap_or_else(|_| path.clone()))
}
