//! Turns a student's file into the UTF-8 text that Python is given.

use sealmark_formats::plan::Cell;

use super::archive::Flaw;
use super::handin::File;
use super::{limits, names, notebook, store};
use crate::text;

#[derive(Clone)]
pub struct Source {
    pub text: String,
    pub cells: Vec<Cell>,
    pub encoding: &'static str,
}

/// Reads the file as Python code that will be called `name`. An error is for the teacher.
pub fn load(file: &File, name: &str) -> Result<Source, String> {
    let is_notebook = names::strip_ending(&file.path, ".ipynb").is_some();
    with_bytes(file, |bytes| convert(&bytes, name, is_notebook))
}

pub fn with_bytes<T>(file: &File, act: impl FnOnce(Vec<u8>) -> Result<T, Flaw>) -> Result<T, String> {
    let origin = file.origin.as_ref().map_err(|reason| format!("\"{}\" {reason}", file.path))?;
    store::read(origin, limits::FILE).and_then(act).map_err(|flaw| format!("\"{}\" {flaw}", file.path))
}

/// What a unit's folder gets under this path: Python as text, and data as it is.
pub fn staged(bytes: Vec<u8>, path: &str) -> Result<Vec<u8>, Flaw> {
    if path.ends_with(".py") { Ok(convert(&bytes, path, false)?.text.into_bytes()) } else { Ok(bytes) }
}

pub fn convert(bytes: &[u8], name: &str, is_notebook: bool) -> Result<Source, Flaw> {
    let text::Decoded { mut text, encoding } = text::decode_python(bytes);
    let mut cells = Vec::new();
    // Students rename a notebook to `.py`, and the other way round.
    if text.trim_start().starts_with('{') {
        match notebook::code(&text, names::split(name).1) {
            Ok(code) => (text, cells) = code,
            Err(error) if is_notebook => return Err(Flaw::Notebook(error.to_string())),
            Err(_) => {}
        }
        text::declare_utf8(&mut text);
    } else if is_notebook && (text.trim().is_empty() || text.trim_start().starts_with('<') || text.contains('\0')) {
        return Err(Flaw::Notebook("it is not JSON".to_owned()));
    } else if text.contains('\0') {
        return Err(Flaw::NotText);
    }
    if text.len() as u64 > limits::SOURCE {
        return Err(Flaw::TooLarge(limits::SOURCE));
    }
    Ok(Source { text, cells, encoding })
}
