//! Reads the files of another grader's assignment for the harness, from a folder or from otter's zip.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use sealmark_formats::plan::GraderTests;
use serde::Serialize;
use serde_json::Value as Json;
use zip::ZipArchive;

use super::is_notebook;
use crate::tests_folder::TestsFolder;
use crate::{intake, text};

const MAX_SOURCE_BYTES: u64 = 16 << 20;
const MAX_GIVEN_BYTES: u64 = 1 << 30;

#[derive(Debug, thiserror::Error)]
#[error("{path} {problem}")]
pub struct Error {
    path: String,
    problem: String,
}

/// One of the files that hold tests, or a teacher's copy.
#[derive(Serialize)]
pub struct Source {
    /// Of a notebook, only its cells' sources and what says which of them are tests.
    text: String,
    /// For a notebook.
    code: Option<String>,
}

#[derive(Default)]
pub struct Contents {
    pub sources: BTreeMap<String, Source>,
    /// What a unit's folder gets from the `given_folder`, by its path there.
    pub given: BTreeMap<String, Vec<u8>>,
}

pub fn read(bundle: &Path, tests: &GraderTests) -> Result<Contents, Error> {
    let mut files = match &tests.archive {
        Some(zip) => Files::Archive(Archive::open(&bundle.join(zip)).map_err(in_file(zip))?),
        None => Files::Folder(TestsFolder { root: bundle.to_owned(), submissions: Vec::new() }),
    };
    let mut contents = Contents::default();
    for path in tests.sources() {
        let source = files.read(path, MAX_SOURCE_BYTES).and_then(|bytes| source(path, &bytes));
        contents.sources.insert(path.clone(), source.map_err(in_file(path))?);
    }
    let mut room = MAX_GIVEN_BYTES;
    if let Some(folder) = &tests.given_folder {
        for path in files.inside(folder) {
            let bytes = files.read(&path, room).map_err(in_file(&path))?;
            room -= bytes.len() as u64;
            contents.given.insert(path[folder.len() + 1..].to_owned(), bytes);
        }
    }
    Ok(contents)
}

fn in_file(path: &str) -> impl Fn(String) -> Error {
    move |problem| Error { path: path.to_owned(), problem }
}

fn source(path: &str, bytes: &[u8]) -> Result<Source, String> {
    let text = if path.ends_with(".py") { text::decode_python(bytes).text } else { text::decode(bytes).text };
    if !is_notebook(path) {
        return Ok(Source { text, code: None });
    }
    let code = code(path, &text)?;
    let mut notebook: Json = serde_json::from_str(&text).map_err(|error| error.to_string())?;
    let cells = notebook.get_mut("cells").and_then(Json::as_array_mut);
    for cell in cells.into_iter().flatten().filter_map(Json::as_object_mut) {
        cell.retain(|key, _| key == "metadata" || key == "source");
    }
    Ok(Source { text: notebook.to_string(), code: Some(code) })
}

/// The Python in a file or a notebook.
pub(crate) fn code(path: &str, text: &str) -> Result<String, String> {
    if !is_notebook(path) {
        return Ok(text.to_owned());
    }
    intake::notebook_code(text, path).map_err(|error| format!("is not a notebook: {error}"))
}

enum Files {
    Folder(TestsFolder),
    Archive(Archive),
}

impl Files {
    fn inside(&self, folder: &str) -> Vec<String> {
        match self {
            Self::Folder(bundle) => bundle.expand(folder).unwrap_or_default(),
            Self::Archive(archive) => {
                let is_inside = |path: &&str| path.strip_prefix(folder).is_some_and(|rest| rest.starts_with('/'));
                archive.paths().filter(is_inside).map(str::to_owned).collect()
            }
        }
    }

    fn read(&mut self, path: &str, limit: u64) -> Result<Vec<u8>, String> {
        let unreadable = |error: &dyn std::fmt::Display| format!("cannot be read: {error}");
        let file: Box<dyn Read + '_> = match self {
            Self::Folder(bundle) => Box::new(fs::File::open(bundle.root.join(path)).map_err(|it| unreadable(&it))?),
            Self::Archive(archive) => Box::new(archive.zip.by_name(path).map_err(|it| unreadable(&it))?),
        };
        let mut bytes = Vec::new();
        file.take(limit + 1).read_to_end(&mut bytes).map_err(|it| unreadable(&it))?;
        if bytes.len() as u64 > limit {
            let (source, given) = (MAX_SOURCE_BYTES >> 20, MAX_GIVEN_BYTES >> 20);
            return Err(format!("is too large: a file of tests may have {source} MiB, and all data {given} MiB"));
        }
        Ok(bytes)
    }
}

pub(super) struct Archive {
    zip: ZipArchive<File>,
    /// Of its files, and not its folders.
    paths: Vec<String>,
}

impl Archive {
    pub fn open(path: &Path) -> Result<Self, String> {
        let file = File::open(path).map_err(|error| format!("cannot be read: {error}"))?;
        let zip = ZipArchive::new(file).map_err(|error| format!("cannot be read as a zip: {error}"))?;
        let paths = zip.file_names().flatten().filter(|name| !name.ends_with('/')).map(Into::into).collect();
        Ok(Self { zip, paths })
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.paths.iter().map(String::as_str)
    }
}
