//! Turns a student's Python file or notebook into the UTF-8 text that Python is given.

use sealmark_formats::plan::{Cell, TextCell};

use super::error::FileError;
use super::file_list::ListedFile;
use super::{file_names, limits, notebook};
use crate::text::{self, Decoded};

pub struct PythonFile {
    pub decoded: Decoded,
    /// For a notebook: where each code cell starts.
    pub cells: Vec<Cell>,
    pub text_cells: Vec<TextCell>,
}

/// Reads the file as Python code that will be called `name`. An error is for the teacher.
pub fn load(file: &ListedFile, name: &str) -> Result<PythonFile, String> {
    let is_notebook = file_names::strip_ending(&file.path, ".ipynb").is_some();
    let convert = if is_notebook { from_notebook } else { from_named_script };
    convert(&file.read()?, name, &file.path).map_err(|error| file.explain(error))
}

/// Reads a file that is named as Python. Students rename notebooks to `.py`, so it may be one.
pub fn from_script(bytes: &[u8], name: &str) -> Result<PythonFile, FileError> {
    from_named_script(bytes, name, name)
}

fn from_named_script(bytes: &[u8], name: &str, handed_in: &str) -> Result<PythonFile, FileError> {
    let mut file = PythonFile { decoded: text::decode_python(bytes), cells: Vec::new(), text_cells: Vec::new() };
    if file.starts_with('{') {
        // Python can start with a brace too, so what is no notebook stays as it is.
        let _ = file.extract_code_cells(name, handed_in);
    } else if file.decoded.text.contains('\0') {
        return Err(FileError::NotText);
    } else if let Some(script) = notebook::magics::script_without_magics(&file.decoded.text) {
        file.decoded.text = script;
    }
    file.within_limit()
}

/// Reads a file that is named as a notebook. Students rename Python files to `.ipynb`, so it may be one.
fn from_notebook(bytes: &[u8], name: &str, handed_in: &str) -> Result<PythonFile, FileError> {
    let mut file = PythonFile { decoded: text::decode_python(bytes), cells: Vec::new(), text_cells: Vec::new() };
    let text = &file.decoded.text;
    if file.starts_with('{') {
        file.extract_code_cells(name, handed_in).map_err(|error| FileError::Notebook(error.to_string()))?;
    } else if file.starts_with('<') || text.trim().is_empty() || text.contains('\0') {
        return Err(FileError::Notebook("it is not JSON".to_owned()));
    }
    file.within_limit()
}

impl PythonFile {
    fn starts_with(&self, first: char) -> bool {
        self.decoded.text.trim_start().starts_with(first)
    }

    /// Replaces a notebook's JSON with its code.
    fn extract_code_cells(&mut self, name: &str, handed_in: &str) -> Result<(), serde_json::Error> {
        let name = file_names::split(name).1;
        let contents = notebook::read(&self.decoded.text, name, file_names::split(handed_in).1)?;
        self.decoded.text = contents.code;
        self.cells = contents.cells;
        self.text_cells = contents.text_cells;
        text::declare_utf8(&mut self.decoded.text);
        Ok(())
    }

    fn within_limit(self) -> Result<Self, FileError> {
        if self.decoded.text.len() as u64 > limits::SOURCE {
            return Err(FileError::TooLarge(limits::SOURCE));
        }
        Ok(self)
    }
}
