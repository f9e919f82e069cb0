//! Chooses which of a student's files is the one that was asked for.

use sealmark_formats::plan::{Item, Obstacle, Target};

use super::handin::File;
use super::likeness::{self, Likeness, likeness};
use super::names::{self, listed};
use super::source;
use crate::python;

/// No more files than this are read to see what they define.
const MAX_READ: usize = 50;

pub struct Picker<'a> {
    pub files: &'a [File],
    pub student: &'a str,
    pub items: &'a [Item],
    /// The files of every item.
    pub wanted: &'a [String],
}

pub struct Pick<'a> {
    pub file: &'a File,
    /// Plausible files that lost to the exact name.
    pub passed_over: Vec<&'a File>,
}

impl<'a> Picker<'a> {
    pub fn pick(&self, name: &str) -> Result<Pick<'a>, Obstacle> {
        let plausible = self.plausible(name);
        let is_exact =
            |file: &File| file.path.strip_suffix(name).is_some_and(|root| root.is_empty() || root.ends_with('/'));
        // In an enclosing folder the exact name wins too, unless a rival lies outside that folder.
        let encloses_all = |file: &File| {
            plausible.iter().all(|other| other.path.starts_with(&file.path[..file.path.len() - name.len()]))
        };
        let exact: Vec<_> = plausible.iter().filter(|file| is_exact(file) && encloses_all(file)).collect();
        match (&exact[..], &plausible[..]) {
            ([file], _) => {
                let passed_over = plausible.iter().copied().filter(|other| other.path != file.path).collect();
                Ok(Pick { file, passed_over })
            }
            (_, []) => Err(Obstacle::NoFile(match self.files {
                [] => format!("no {name}: the submission is empty"),
                files => format!("no {name} among {}", listed(files.iter().map(|file| &file.path))),
            })),
            (_, [file, others @ ..]) if are_copies(file, others, name) => Ok(Pick { file, passed_over: Vec::new() }),
            (_, files) => Err(Obstacle::Review(format!(
                "more than one file could be {name}: {}; keep one and grade again",
                listed(files.iter().map(|file| &file.path))
            ))),
        }
    }

    fn plausible(&self, name: &str) -> Vec<&'a File> {
        let free = self.files.iter().filter(|file| !self.belongs_to_another(file, name));
        let ranked: Vec<_> = free.map(|file| (file, likeness(&file.path, name))).collect();
        let with = |test: fn(Option<Likeness>) -> bool| {
            ranked.iter().filter(move |(_, rank)| test(*rank)).map(|(file, _)| *file)
        };
        let mut found: Vec<_> = with(|rank| rank.is_some_and(|rank| rank <= Likeness::Copy)).collect();
        if found.iter().any(|file| file.path == name) {
            return found;
        }
        let targets = self.targets(name);
        let is_only_code = ranked.iter().filter(|(file, _)| likeness::is_python(&file.path)).count() == 1;
        let fits = |file: &&File| match targets.is_empty() {
            true => is_only_code && likeness::is_python(&file.path),
            false => source::load(file, name).is_ok_and(|source| defines_any(&source.text, &targets)),
        };
        found.extend(with(|rank| rank == Some(Likeness::Loose)).take(MAX_READ).filter(fits));
        if found.is_empty() {
            // With nothing to look for in it, a file of another name counts only as `<id>.py` for the only exercise.
            let is_own = |file: &File| {
                self.wanted.iter().all(|other| other == name)
                    && likeness(&file.path, self.student) == Some(Likeness::Respelt)
            };
            let unrelated = with(|rank| rank.is_none())
                .filter(|file| likeness::is_python(&file.path) && !likeness::is_sibling(&file.path, name));
            found.extend(
                unrelated
                    .take(MAX_READ)
                    .filter(|file| is_only_code && is_own(file) || !targets.is_empty() && fits(file)),
            );
        }
        found
    }

    /// The file is the teacher's own, or is closer to a name that another item wants.
    fn belongs_to_another(&self, file: &File, name: &str) -> bool {
        let distance = |wanted: &str| {
            let in_place = file.path == wanted || file.path.ends_with(&format!("/{wanted}"));
            likeness(&file.path, wanted).map(|rank| (rank, !in_place, file.path != wanted, usize::MAX - wanted.len()))
        };
        let own = distance(name);
        let mut others = self.wanted.iter().filter(|other| *other != name).filter_map(|other| distance(other));
        let mut given =
            self.items.iter().flat_map(|item| item.shared.iter().chain(&item.data_files).chain(&item.prelude));
        others.any(|other| own.is_none_or(|own| other <= own))
            || own.is_none_or(|own| own.0 == Likeness::Loose)
                && given.any(|path| names::split(path).1 == names::split(&file.path).1)
    }

    /// The functions and classes that the cases call in this file.
    fn targets(&self, name: &str) -> Vec<&'a str> {
        let items = self.items.iter().filter(|item| item.files.first().is_some_and(|first| first == name));
        let units = items.flat_map(|item| &item.units);
        let calls =
            units.flat_map(|unit| unit.setup.iter().chain(unit.cases.iter().filter_map(|case| case.call.as_ref())));
        let mut targets: Vec<_> = calls
            .flat_map(|call| match &call.target {
                Target::Function { name } => vec![name.as_str()],
                Target::Expression { code } => python::called_names(code),
                _ => Vec::new(),
            })
            .filter(|target| *target != "main")
            .collect();
        targets.sort_unstable();
        targets.dedup();
        targets
    }
}

fn defines_any(source: &str, targets: &[&str]) -> bool {
    python::top_level_definitions(source).iter().any(|name| targets.contains(name))
}

/// The same code handed in twice leaves nothing to choose.
fn are_copies(file: &File, others: &[&File], name: &str) -> bool {
    let text = |file| source::load(file, name).ok().map(|source| source.text);
    others.is_empty()
        || others.len() < MAX_READ
            && text(file).is_some_and(|first| others.iter().all(|other| text(other).as_ref() == Some(&first)))
}
