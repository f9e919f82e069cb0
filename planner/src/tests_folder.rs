//! Reads and lists the files of the tests folder, by their relative paths.
//!
//! An error that is a `String` continues the sentence "`imports` names "x.py", ...".

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::spelling::closest;
use crate::text;

const MAX_TEXT_BYTES: u64 = 16 << 20;
pub const MAX_FILES: usize = 10_000;
const MAX_DEPTH: usize = 32;

#[derive(Clone)]
pub struct TestsFolder {
    /// Absolute, with links resolved.
    pub root: PathBuf,
    /// Submissions, which may lie inside the folder but are no part of the bundle.
    pub submissions: Vec<PathBuf>,
}

/// The text of a teacher's file, however their editor saved it.
pub fn read_text(path: &Path) -> io::Result<String> {
    read_decoded(path).map(|decoded| decoded.text)
}

/// The same, with the encoding that it was read in.
pub fn read_decoded(path: &Path) -> io::Result<text::Decoded> {
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a plain file"));
    }
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_TEXT_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_TEXT_BYTES {
        return Err(io::Error::other(format!("it is larger than {} MiB", MAX_TEXT_BYTES >> 20)));
    }
    let is_python = path.extension().is_some_and(|extension| extension == "py");
    let decoded = if is_python { text::decode_python(&bytes) } else { text::decode(&bytes) };
    if decoded.text.contains('\0') {
        return Err(io::Error::other(format!("it {}", text::NOT_TEXT)));
    }
    Ok(decoded)
}

/// The digest of a file of any size.
pub fn sha256_of_file(path: &Path) -> io::Result<String> {
    let mut file = File::open(path)?;
    let mut hasher = Sha256::new();
    let mut buffer = [0; 16 << 10];
    while let length @ 1.. = file.read(&mut buffer)? {
        hasher.update(&buffer[..length]);
    }
    Ok(hex::encode(hasher.finalize()))
}

impl TestsFolder {
    pub fn has_file(&self, path: &str) -> bool {
        self.root.join(path).is_file()
    }

    pub fn text(&self, path: &str) -> io::Result<String> {
        read_text(&self.root.join(path))
    }

    /// Checks that the teacher side, which reads this folder alone, can load the file.
    pub fn check_code(&self, path: &str) -> Result<(), String> {
        let real = self.root.join(path).canonicalize().map_err(|error| self.unreadable(path, &error))?;
        if !real.is_file() {
            Err("which is not a file: name one Python file".to_owned())
        } else if !real.starts_with(&self.root) {
            Err("which is a link out of the tests folder: copy the file in".to_owned())
        } else {
            self.text(path).map(drop).map_err(|error| self.unreadable(path, &error))
        }
    }

    /// The file itself, or every file under the folder, in order.
    pub fn expand(&self, path: &str) -> Result<Vec<String>, String> {
        let mut files = Vec::new();
        self.collect(path, 0, &mut files)?;
        Ok(files)
    }

    /// The size of these files, and of all that these folders hold.
    pub fn total_bytes(&self, paths: &[String]) -> u64 {
        let files = paths.iter().flat_map(|path| self.expand(path).unwrap_or_default());
        files.filter_map(|path| fs::metadata(self.root.join(path)).ok()).map(|file| file.len()).sum()
    }

    fn collect(&self, path: &str, depth: usize, files: &mut Vec<String>) -> Result<(), String> {
        let unreadable = |error| match depth {
            0 => self.unreadable(path, &error),
            _ => format!("in which {path} cannot be read: {error}"),
        };
        let full = self.root.join(path);
        let kind = fs::metadata(&full).map_err(unreadable)?;
        if files.len() >= MAX_FILES || depth > MAX_DEPTH {
            Err(format!("which has over {MAX_FILES} files or {MAX_DEPTH} levels: name less"))
        } else if kind.is_dir() {
            let names = self.names(path).map_err(unreadable)?;
            names.iter().try_for_each(|name| self.collect(&format!("{path}/{name}"), depth + 1, files))
        } else if kind.is_file() {
            File::open(full).map_err(unreadable)?;
            files.push(path.to_owned());
            Ok(())
        } else {
            Err(unreadable(io::Error::other("it is not a plain file")))
        }
    }

    /// The names in a folder, in order.
    pub fn names(&self, path: &str) -> io::Result<Vec<String>> {
        let entries = fs::read_dir(self.root.join(path))?;
        let names = entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
        let mut names = names.collect::<io::Result<Vec<_>>>()?;
        names.sort();
        Ok(names)
    }

    /// The teacher's own files: not hidden ones, caches, virtual environments, results or submissions.
    pub fn own_files(&self) -> Vec<String> {
        let mut files = Vec::new();
        let mut folders = vec![String::new()];
        while files.len() < MAX_FILES
            && let Some(folder) = folders.pop()
        {
            for name in self.names(&folder).unwrap_or_default() {
                let path = format!("{folder}{name}");
                let full = self.root.join(&path);
                if name.starts_with('.') || name == "__pycache__" || self.submissions.contains(&full) {
                    continue;
                }
                if full.is_file() {
                    files.push(path);
                } else if !full.is_symlink() && !is_environment_or_results(&full) {
                    folders.push(format!("{path}/"));
                }
            }
        }
        files.sort();
        files
    }

    fn unreadable(&self, path: &str, error: &io::Error) -> String {
        if error.kind() != io::ErrorKind::NotFound {
            return format!("which cannot be read: {error}");
        }
        let files = self.own_files();
        let elsewhere =
            files.iter().map(String::as_str).find(|file| Path::new(file).file_name() == Path::new(path).file_name());
        match elsewhere.or_else(|| closest(path, files.iter().map(String::as_str))) {
            Some(likely) => format!("which is missing from the tests folder: did you mean \"{likely}\"?"),
            None => "which is missing from the tests folder: put it there, or correct the name".to_owned(),
        }
    }
}

fn is_environment_or_results(folder: &Path) -> bool {
    folder.join("pyvenv.cfg").exists() || folder.join("record.jsonl").exists()
}

/// Whether pytest would collect the file.
pub fn is_test_file(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    name.strip_suffix(".py").is_some_and(|stem| stem.starts_with("test_") || stem.ends_with("_test"))
}
