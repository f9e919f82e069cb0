//! Reads the values that name something: a case, a Python object or a relative path.

use super::advice::quoted;
use super::toml_reader::Field;

/// What messages call the folder that a case's files lie in.
pub const WORKING_FOLDER: &str = "the unit's working folder";
const MAX_LABEL_CHARS: usize = 500;

pub fn is_identifier(word: &str) -> bool {
    word.starts_with(|first: char| !first.is_numeric()) && word.chars().all(|c| c == '_' || c.is_alphanumeric())
}

pub fn is_dotted(word: &str) -> bool {
    word.split('.').all(is_identifier)
}

impl Field<'_> {
    /// The name of an item, a case or a scenario.
    pub fn label(self) -> Option<String> {
        let label = self.trimmed_text()?;
        if label.chars().count() > MAX_LABEL_CHARS || label.contains(char::is_control) {
            return self.must_be(&format!("one line of at most {MAX_LABEL_CHARS} characters"));
        }
        Some(label)
    }

    /// A Python name, which may have dots.
    pub fn python_name(self) -> Option<String> {
        self.trimmed_text()
            .and_then(|word| if is_dotted(&word) { Some(word) } else { self.must_be("a Python name alone") })
    }

    /// The value as a path that stays inside `folder`.
    pub fn path(self, folder: &str) -> Option<String> {
        self.inside(&self.trimmed_text()?, folder)
    }

    /// `path` with `/` between its parts, if it stays inside `folder`.
    pub fn inside(self, path: &str, folder: &str) -> Option<String> {
        let parts: Vec<_> = path.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")).collect();
        let absolute = path.starts_with(['/', '\\', '~']) || matches!(path.get(1..3), Some(":\\" | ":/"));
        if path.contains(char::is_control) {
            self.reject(format_args!("the path {} has a control character: write / between its parts", quoted(path)))
        } else if absolute || parts.is_empty() || parts.contains(&"..") {
            self.reject(format_args!("{} must name something inside {folder}, by a relative path", quoted(path)))
        } else {
            Some(parts.join("/"))
        }
    }
}
