//! Finds a program on PATH, and reads a script's `#!` line.

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{self, Path, PathBuf};

use nix::unistd::{AccessFlags, access};

use crate::error::Error;

/// The kernel follows no longer chain of `#!` lines.
pub const MAX_SCRIPT_DEPTH: usize = 5;
/// How much of a script the kernel reads to find its interpreter.
const MAX_LINE_BYTES: u64 = 256;

/// The absolute path of the program that a shell would run for `name`, with its links unresolved.
pub fn find(name: &Path, path_var: &OsStr) -> Result<PathBuf, Error> {
    let is_a_path = name.as_os_str().as_bytes().contains(&b'/');
    let found = if is_a_path {
        access(name, AccessFlags::X_OK).map_err(|errno| Error::program(name, errno.desc()))?;
        if !name.is_file() {
            return Err(Error::program(name, "it is not a file"));
        }
        name.to_owned()
    } else {
        let mut candidates = env::split_paths(path_var).map(|folder| folder.join(name));
        let runnable = |path: &PathBuf| path.is_file() && access(path, AccessFlags::X_OK).is_ok();
        candidates.find(runnable).ok_or_else(|| Error::NotFound(name.to_owned()))?
    };
    path::absolute(found).map_err(|error| Error::program(name, error))
}

/// The program that a script asks to be run by.
pub struct Interpreter {
    /// With its links unresolved.
    pub path: PathBuf,
    /// What goes between the interpreter and the script.
    pub arguments: Vec<OsString>,
    /// Whether the line is `#!/usr/bin/env NAME`.
    pub through_env: bool,
}

/// The error for a chain of `#!` lines that is longer than [`MAX_SCRIPT_DEPTH`].
pub fn too_many_scripts(script: &Path) -> Error {
    Error::program(script, "its #! lines lead from script to script without end")
}

/// The interpreter of `program`, or `None` if it is not a script.
pub fn interpreter(program: &Path, path_var: &OsStr) -> Result<Option<Interpreter>, Error> {
    let first_line = read_first_line(program).map_err(|error| Error::program(program, error))?;
    let Some(line) = first_line.strip_prefix(b"#!") else { return Ok(None) };
    let bad_line = |reason: &str| Error::program(program, format!("its #! line {reason}"));
    let mut interpreter = parse_line(line).map_err(bad_line)?;
    match find(&interpreter.path, path_var) {
        Ok(found) => interpreter.path = found,
        Err(error) => return Err(bad_line(&format!("cannot be followed: {error}"))),
    }
    Ok(Some(interpreter))
}

fn read_first_line(file: &Path) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    File::open(file)?.take(MAX_LINE_BYTES).read_to_end(&mut start)?;
    if let Some(end) = start.iter().position(|&byte| byte == b'\n') {
        start.truncate(end);
    }
    Ok(start)
}

/// Reads what follows `#!`. The interpreter's path is as it was written. An error says what is wrong with the line.
fn parse_line(line: &[u8]) -> Result<Interpreter, &'static str> {
    if line.ends_with(b"\r") {
        return Err("ends in a carriage return. Save the file with Unix line endings");
    }
    let mut words = line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()).map(OsStr::from_bytes);
    let first = Path::new(words.next().unwrap_or_default());
    if !first.is_absolute() {
        return Err("must start with an absolute path");
    }

    if first == Path::new("/usr/bin/env") || first == Path::new("/bin/env") {
        let name = words.find(|word| *word != "-S").unwrap_or_default();
        let is_option_or_setting = name.as_bytes().starts_with(b"-") || name.as_bytes().contains(&b'=');
        if name.is_empty() || is_option_or_setting {
            return Err("must give env a program's name first");
        }
        let arguments = words.map(OsStr::to_owned).collect();
        return Ok(Interpreter { path: name.into(), arguments, through_env: true });
    }

    // The kernel passes the rest of the line as one argument.
    let rest = line.trim_ascii()[first.as_os_str().len()..].trim_ascii();
    let arguments = if rest.is_empty() { Vec::new() } else { vec![OsStr::from_bytes(rest).to_owned()] };
    Ok(Interpreter { path: first.to_owned(), arguments, through_env: false })
}
