//! `sealmark init`: writes a small working assignment.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use sealmark_formats::terminal::say;

/// A file of `cli/template/`, which is built into the executable.
struct TemplateFile {
    path: &'static str,
    text: &'static str,
}

macro_rules! template_file {
    ($path:literal) => {
        TemplateFile { path: $path, text: include_str!(concat!("../template/", $path)) }
    };
}

const TEMPLATE: &[TemplateFile] = &[
    template_file!("assignment.toml"),
    template_file!("tests/mean.toml"),
    template_file!("tests/solution.py"),
    template_file!("submissions/right/lab.py"),
    template_file!("submissions/wrong/lab.py"),
];

#[derive(Debug, clap::Args)]
pub(crate) struct InitArgs {
    /// The folder to write it in. No file there is overwritten
    dir: PathBuf,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("{0} is already there, so nothing was written: name a new folder")]
    Exists(PathBuf),
    #[error("cannot write {path}: {source}")]
    Write { path: PathBuf, source: io::Error },
}

pub(crate) fn init(args: &InitArgs) -> Result<ExitCode, Error> {
    // A new spec or student among a teacher's own would change their grades, so no folder in use is added to.
    for file in TEMPLATE {
        let top_name = file.path.split('/').next().unwrap_or(file.path);
        let top = args.dir.join(top_name);
        if is_in_use(&top) {
            return Err(Error::Exists(top));
        }
    }
    for file in TEMPLATE {
        let path = args.dir.join(file.path);
        create(&path, file.text).map_err(|source| Error::Write { path, source })?;
    }
    let dir = args.dir.to_string_lossy();
    let quoted_dir = shlex::try_quote(&dir).unwrap_or_default();
    say(format_args!(
        "Wrote an assignment with two students. Its spec is tests/mean.toml. Next:\n  cd {quoted_dir}\n  \
         sealmark check -t tests\n  sealmark grade submissions -t tests"
    ));
    Ok(ExitCode::SUCCESS)
}

/// Whether anything but an empty folder is there.
fn is_in_use(path: &Path) -> bool {
    match fs::read_dir(path) {
        Ok(mut entries) => entries.next().is_some(),
        Err(_) => path.symlink_metadata().is_ok(),
    }
}

fn create(path: &Path, text: &str) -> io::Result<()> {
    if let Some(parent) = path.parent() {
        fs::create_dir_all(parent)?;
    }
    File::create_new(path)?.write_all(text.as_bytes())
}
