//! Finds the class for a bundle. Each needs the other: the wanted files help to tell the students apart in a download,
//! and what the students handed in helps to tell which files are wanted.

use sealmark_formats::plan::Item;

use crate::bundle::Bundle;
use crate::course::Settled;
use crate::intake::{self, Class, Sample};

pub struct ClassFinder<F> {
    /// Takes the wanted files.
    find: F,
    /// The likely files, and the class that was found with them.
    first_look: Option<(Vec<String>, Class)>,
}

impl<F: Fn(&[String]) -> Result<Class, intake::Error>> ClassFinder<F> {
    /// An error waits for [`Self::class`], since the bundle's mistakes are told first.
    pub fn new(bundle: &Bundle, find: F) -> Self {
        let likely = bundle.has_suites().then(|| distinct(bundle.likely_files()));
        let first_look = likely.and_then(|wanted| Some((wanted.clone(), find(&wanted).ok()?)));
        Self { find, first_look }
    }

    pub fn sample(&self) -> Sample<'_> {
        self.first_look.as_ref().map(|(_, class)| class.sample()).unwrap_or_default()
    }

    /// Reads the submissions again only if the finished items want other files.
    pub fn class(self, items: &[Item], settled: Settled) -> Result<Class, intake::Error> {
        let wanted = distinct(items.iter().flat_map(|item| item.files.clone()).collect());
        let mut class = match self.first_look.filter(|(likely, _)| *likely == wanted) {
            Some((_, class)) => class,
            None => (self.find)(&wanted)?,
        };
        class.lay_over(settled.layouts.into_iter().map(|(name, layout)| (name, layout.overlay)).collect());
        Ok(class)
    }
}

fn distinct(mut files: Vec<String>) -> Vec<String> {
    files.sort();
    files.dedup();
    files
}
