//! The sides' own Python code, which is embedded in this executable and compiled for the run's interpreter.
//!
//! Compiling it takes longer than grading a small class does, so the bytecode is kept in the user's cache.

use std::path::{Path, PathBuf};
use std::{fs, io};

use include_dir::{Dir, DirEntry, include_dir};
use sealmark_formats::cache::Entry;
use sealmark_formats::frame::{read_body, with_length};
use sealmark_formats::plan::{digest_of, sha256};
use tracing::debug;

use super::interpreter::Interpreter;
use super::scratch::Scratch;
use crate::error::Error;
use crate::workdir;

static PYTHON: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/python");
/// Only a run with suites needs these.
const SUITE_PACKAGES: [&str; 3] = ["_sealmark/suite", "_sealmark/rpc", "_sealmark/graders"];
/// These are for `sealmark handout` and `package`, and no side needs them.
const HANDOUT_PACKAGES: [&str; 2] = ["_sealmark/publish", "_sealmark/selfcheck"];

struct Module {
    /// Within the runtime folder.
    path: &'static Path,
    source: &'static [u8],
}

/// Puts the bytecode of each module in the scratch folder. A sandboxed side could not write a cache of its own.
pub fn install(interpreter: &Interpreter, scratch: &Scratch, with_suites: bool) -> Result<(), Error> {
    let mut modules = Vec::new();
    list(&PYTHON, with_suites, &mut modules);
    #[cfg(target_os = "linux")]
    modules.push(Module {
        path: Path::new("_sealmark_child_layer.py"),
        source: sealmark_confine::CHILD_LAYER_PY.as_bytes(),
    });
    let in_scratch = |source| Error::Scratch { folder: scratch.root().to_owned(), source };
    let folder = scratch.runtime();
    make_folders(&folder, &modules).map_err(in_scratch)?;

    let digests: Vec<_> = modules.iter().map(|module| (module.path, sha256(module.source))).collect();
    let entry = Entry::new("bytecode", digest_of(&(interpreter.build(), digests)));
    let compiled: Vec<_> = modules.iter().map(|module| folder.join(module.path).with_extension("pyc")).collect();
    if let Some(bytecodes) = entry.as_ref().and_then(Entry::read).and_then(|pack| unpack(&pack, modules.len())) {
        debug!("took the sides' bytecode from the cache");
        return compiled.iter().zip(bytecodes).try_for_each(|(path, code)| fs::write(path, code)).map_err(in_scratch);
    }

    let sources: Vec<_> = modules.iter().map(|module| folder.join(module.path)).collect();
    sources.iter().zip(&modules).try_for_each(|(path, module)| fs::write(path, module.source)).map_err(in_scratch)?;
    interpreter.compile(&sources)?;
    if let Some(entry) = entry {
        entry.write(&pack(&compiled).map_err(in_scratch)?);
    }
    Ok(())
}

/// Writes all of sealmark's Python into this folder, as source.
pub fn unpack_python(folder: &Path) -> io::Result<()> {
    PYTHON.extract(folder)
}

fn list(package: &'static Dir<'static>, with_suites: bool, modules: &mut Vec<Module>) {
    for entry in package.entries() {
        let path = entry.path();
        let is_for_suites = SUITE_PACKAGES.iter().any(|package| path.ends_with(package));
        match entry {
            DirEntry::Dir(_) if HANDOUT_PACKAGES.iter().any(|package| path.ends_with(package)) => {}
            DirEntry::Dir(_) if is_for_suites && !with_suites => {}
            DirEntry::Dir(inner) => list(inner, with_suites, modules),
            DirEntry::File(file) if path.extension().is_some_and(|ending| ending == "py") => {
                modules.push(Module { path, source: file.contents() });
            }
            DirEntry::File(_) => {}
        }
    }
}

fn make_folders(root: &Path, modules: &[Module]) -> io::Result<()> {
    let mut packages: Vec<_> = modules.iter().filter_map(|module| module.path.parent()).collect();
    packages.sort();
    packages.dedup();
    packages.into_iter().try_for_each(|package| workdir::create(&root.join(package)))
}

/// A digest of the rest, then each file after its length.
fn pack(files: &[PathBuf]) -> io::Result<Vec<u8>> {
    let mut body = Vec::new();
    for path in files {
        body.extend(with_length(&fs::read(path)?)?);
    }
    Ok([sha256(&body).into_bytes(), body].concat())
}

/// `None` if it is damaged.
fn unpack(pack: &[u8], count: usize) -> Option<Vec<Vec<u8>>> {
    let (digest, mut body) = pack.split_at_checked(sha256(b"").len())?;
    if sha256(body).as_bytes() != digest {
        return None;
    }
    (0..count).map(|_| read_body(&mut body, pack.len()).ok().flatten()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_pack_is_not_used() {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(file.path(), "code").unwrap();
        let mut packed = pack(&[file.path().to_owned()]).unwrap();
        assert_eq!(unpack(&packed, 1), Some(vec![b"code".to_vec()]));
        assert_eq!(unpack(&packed, 2), None);
        *packed.last_mut().unwrap() ^= 1;
        assert_eq!(unpack(&packed, 1), None);
    }
}
