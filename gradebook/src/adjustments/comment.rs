//! What the teacher wrote to a student, about their work as a whole or about one line of it.

use std::fmt;

use sealmark_formats::record::GradedFile;

#[derive(Clone, Debug, PartialEq)]
pub struct Comment {
    pub text: String,
    /// As the teacher wrote it. It may be left out if the student has only one.
    pub file: Option<String>,
    /// Counted from 1, in the code as it was graded.
    pub line: Option<usize>,
}

impl Comment {
    /// The one of the student's files that this stands in, and the line there, if it names a line that exists.
    pub fn place_in<'a>(&self, sources: &[&'a GradedFile]) -> Option<(&'a GradedFile, usize)> {
        let line = self.line?;
        let mut files = sources.to_vec();
        if let Some(name) = &self.file {
            let is_exact = sources.iter().any(|file| file.path == *name);
            files.retain(|file| if is_exact { file.path == *name } else { stem(&file.path) == stem(name) });
        }
        match files[..] {
            [file] if line <= file.text.lines().count() => Some((file, line)),
            _ => None,
        }
    }
}

/// `lab` for `src/Lab.ipynb`, which is graded as `lab.py`.
fn stem(path: &str) -> String {
    let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
    name.split('.').next().unwrap_or(name).to_lowercase()
}

/// For an output that shows no code.
impl fmt::Display for Comment {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match (&self.file, self.line) {
            (Some(file), Some(line)) => write!(formatter, "{file}, line {line}: ")?,
            (Some(file), None) => write!(formatter, "{file}: ")?,
            (None, Some(line)) => write!(formatter, "Line {line}: ")?,
            (None, None) => {}
        }
        formatter.write_str(&self.text)
    }
}
