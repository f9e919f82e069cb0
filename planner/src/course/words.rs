//! The names that some code's strings hold, from which it could put a path together.

use std::collections::BTreeSet;

use crate::paths::{folder_names, name_of};
use crate::python::outline::Outline;

/// It stands among the words of code that imports `pickle`. No file has such a name.
const READS_PICKLES: &str = "/pickle";

#[derive(Default)]
pub struct Words(pub BTreeSet<String>);

impl Words {
    pub fn add(&mut self, outline: &Outline) {
        self.0.extend(outline.imports("pickle").then(|| READS_PICKLES.to_owned()));
        for part in outline.strings.iter().flat_map(|text| text.split(['/', '\\'])) {
            self.0.insert(part.to_owned());
            // A file's name in a command or a sentence.
            self.0.extend(part.split_whitespace().filter(|word| word.contains('.')).map(str::to_owned));
        }
    }

    pub fn has(&self, word: &str) -> bool {
        self.0.contains(word)
    }

    pub fn reads_pickles(&self) -> bool {
        self.has(READS_PICKLES)
    }

    pub fn names_file(&self, path: &str) -> bool {
        self.has(name_of(path))
    }

    /// By its name, by its name without the ending, or by one of its folders.
    pub fn leads_to(&self, path: &str) -> bool {
        let without_ending = name_of(path).rsplit_once('.').is_some_and(|(stem, _)| self.has(stem));
        self.names_file(path) || without_ending || folder_names(path).any(|name| self.has(name))
    }
}
