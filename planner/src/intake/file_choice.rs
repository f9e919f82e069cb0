//! Chooses which of a student's files is the one that a spec asks for. Where that is in doubt, the teacher decides.

use std::cmp::Reverse;

use sealmark_formats::plan::{Grader, Item, Obstacle, Target, Unit};

use super::file_list::ListedFile;
use super::file_names::{self, listed};
use super::name_match::{self, NameMatch, compare};
use super::python_file;
use crate::paths::{folder_before, folder_of, name_of};
use crate::python;

/// No more files than this are read to see what they define.
const MAX_READ: usize = 50;

/// One student's files, and all that the bundle asks of them.
pub struct Chooser<'a> {
    pub files: &'a [ListedFile],
    /// The student's id.
    pub student: &'a str,
    pub items: &'a [Item],
    /// The files of every item.
    pub wanted: &'a [String],
    /// For each file, the wanted names that it resembles. A course of many exercises wants hundreds.
    resemblances: Vec<Vec<(&'a str, Distance)>>,
}

pub struct Choice<'a> {
    pub file: &'a ListedFile,
    /// The path that it gets: the wanted one, unless a module came as a package or a package as a module.
    pub name: String,
    /// Plausible files that lost to the exact name.
    pub passed_over: Vec<&'a ListedFile>,
}

impl<'a> Chooser<'a> {
    pub fn new(files: &'a [ListedFile], student: &'a str, items: &'a [Item], wanted: &'a [String]) -> Self {
        let resembled = |file: &ListedFile| {
            wanted.iter().filter_map(|name| Some((name.as_str(), Distance::between(&file.path, name)?))).collect()
        };
        Self { files, student, items, wanted, resemblances: files.iter().map(resembled).collect() }
    }

    /// A test's `import shop` is met by `shop.py` and by `shop/__init__.py` alike.
    pub fn choose(&self, name: &str) -> Result<Choice<'a>, Obstacle> {
        let choice = self.choose_by_name(name);
        let is_imported =
            self.items.iter().any(|item| !item.suite.is_empty() && item.files.iter().any(|file| file == name));
        let other_form = match (name.strip_suffix("/__init__.py"), name.strip_suffix(".py")) {
            (Some(package), _) => format!("{package}.py"),
            (None, Some(module)) => format!("{module}/__init__.py"),
            (None, None) => return choice,
        };
        if !is_imported || !matches!(choice, Err(Obstacle::NoFile(_))) {
            return choice;
        }
        let is_in_shape = |other: &Choice| folder_before(&other.file.path, &other_form).is_some();
        self.choose_by_name(&other_form)
            .ok()
            .filter(|other| name.ends_with("/__init__.py") || is_in_shape(other))
            .or_else(|| self.choose_whole_package(name))
            .map_or(choice, Ok)
    }

    /// Where the course gives `shop/__init__.py` and wants only `shop/cart.py`, a `shop.py` may hold all of the package.
    fn choose_whole_package(&self, name: &str) -> Option<Choice<'a>> {
        let package = folder_of(name);
        let init = format!("{package}__init__.py");
        let is_given = self.items.iter().any(|item| item.starter_files.contains(&init));
        let wants_more = self.wanted.iter().any(|other| other != name && other.starts_with(package));
        if !is_given || wants_more {
            return None;
        }
        let module = self.choose_by_name(&format!("{}.py", package.strip_suffix('/')?)).ok()?;
        Some(Choice { name: init, ..module })
    }

    fn choose_by_name(&self, name: &str) -> Result<Choice<'a>, Obstacle> {
        let chosen = |file, passed_over| Ok(Choice { file, name: name.to_owned(), passed_over });
        let plausible = self.plausible(name);
        let winners: Vec<_> = plausible.iter().filter(|file| wins_by_name(file, name, &plausible)).collect();
        if let [file] = winners[..] {
            let passed_over = plausible.iter().copied().filter(|other| other.path != file.path).collect();
            return chosen(file, passed_over);
        }
        match &plausible[..] {
            [] if self.files.is_empty() => Err(Obstacle::NoFile(format!("no {name}: the submission is empty"))),
            [] => {
                Err(Obstacle::NoFile(format!("no {name} among {}", listed(self.files.iter().map(|file| &file.path)))))
            }
            [file] => chosen(file, Vec::new()),
            [file, others @ ..] if are_copies(file, others, name) => chosen(file, Vec::new()),
            files => Err(Obstacle::Review(format!(
                "more than one file could be {name}: {}; keep one and grade again",
                listed(files.iter().map(|file| &file.path))
            ))),
        }
    }

    /// The files that could be `name`. The less a file's own name resembles it, the more its content has to show.
    fn plausible(&self, name: &str) -> Vec<&'a ListedFile> {
        let mut close = Vec::new();
        let mut loose = Vec::new();
        let mut unrelated = Vec::new();
        let mut source_files = 0;
        for (file, resembled) in self.files.iter().zip(&self.resemblances) {
            if self.belongs_to_another(file, resembled, name) {
                continue;
            }
            let is_source = name_match::is_in_language_of(&file.path, name);
            source_files += usize::from(is_source);
            match compare(&file.path, name) {
                Some(NameMatch::Exact | NameMatch::Respelt | NameMatch::Copy) => close.push(file),
                Some(NameMatch::Loose) => loose.push(file),
                None if is_source && !name_match::is_another_exercise(&file.path, name) => unrelated.push(file),
                None => {}
            }
        }
        if close.iter().any(|file| file.path == name) {
            return close;
        }

        if close.is_empty() && self.takes_any_notebook() {
            let (notebooks, scripts): (Vec<_>, Vec<_>) = loose
                .into_iter()
                .chain(unrelated)
                .filter(|file| name_match::is_python(&file.path))
                .partition(|file| file_names::strip_ending(&file.path, ".ipynb").is_some());
            return if notebooks.is_empty() { scripts } else { notebooks };
        }

        let targets = self.targets(name);
        let is_only_source = |file: &ListedFile| source_files == 1 && name_match::is_in_language_of(&file.path, name);
        let mut found = close;
        for file in loose.into_iter().take(MAX_READ) {
            if defines_any(file, name, &targets) || (targets.is_empty() && is_only_source(file)) {
                found.push(file);
            }
        }
        if !found.is_empty() {
            return found;
        }

        // Whatever it defines, `<id>.py` will do for the only exercise. Editors for other languages choose the name
        // themselves, such as `main.c`, so there any will.
        let takes_any_name = !name.ends_with(".py");
        let is_only_exercise = self.wanted.iter().all(|other| other == name);
        for file in unrelated.into_iter().take(MAX_READ) {
            let is_name_taken = takes_any_name || name_match::is_named_after(&file.path, self.student, name);
            if (is_only_exercise && is_only_source(file) && is_name_taken) || defines_any(file, name, &targets) {
                found.push(file);
            }
        }
        found
    }

    /// otter grades the one notebook that was handed in, or else the one Python file, whatever it is called.
    fn takes_any_notebook(&self) -> bool {
        self.items.iter().flat_map(|item| &item.grader_tests).any(|tests| tests.grader == Grader::Otter)
    }

    /// The file is at least as close to a name that another item wants, or is a copy of one of the teacher's.
    fn belongs_to_another(&self, file: &ListedFile, resembled: &[(&str, Distance)], name: &str) -> bool {
        // Every package has an `__init__.py`, so only its folder tells whose it is.
        if name_of(name) == "__init__.py" && is_in_package_other_than(&file.path, name_of(folder_of(name))) {
            return true;
        }
        let own = Distance::between(&file.path, name);
        let mut other_distances = resembled.iter().filter(|(other, _)| *other != name).map(|(_, distance)| *distance);
        if other_distances.any(|other| own.is_none_or(|own| other <= own)) {
            return true;
        }
        let resembles_name = own.is_some_and(|own| own.name_match != NameMatch::Loose);
        let mut given =
            self.items.iter().flat_map(|item| item.shared.iter().chain(&item.data_files).chain(&item.prelude));
        !resembles_name && given.any(|path| file_names::split(path).1 == file_names::split(&file.path).1)
    }

    /// The functions and classes that the cases call in this file. `main` is left out, as any program may have one.
    fn targets(&self, name: &str) -> Vec<&'a str> {
        let items = self.items.iter().filter(|item| item.files.first().is_some_and(|first| first == name));
        let mut targets = Vec::new();
        for call in items.flat_map(|item| &item.units).flat_map(Unit::calls) {
            match &call.target {
                Target::Function { name } => targets.push(name.as_str()),
                Target::Expression { code } => targets.extend(python::called_names(code)),
                _ => {}
            }
        }
        targets.retain(|target| *target != "main");
        targets.sort_unstable();
        targets.dedup();
        targets
    }
}

/// How far a file's path is from a wanted one. The fields count in their order, and less is closer.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Distance {
    name_match: NameMatch,
    ends_differently: bool,
    is_another_path: bool,
    /// `a/pkg/lab.py` is closer to `pkg/lab.py` than to `lab.py`.
    wanted_length: Reverse<usize>,
}

impl Distance {
    fn between(path: &str, wanted: &str) -> Option<Self> {
        Some(Self {
            name_match: compare(path, wanted)?,
            ends_differently: folder_before(path, wanted).is_none(),
            is_another_path: path != wanted,
            wanted_length: Reverse(wanted.len()),
        })
    }
}

fn is_in_package_other_than(path: &str, package: &str) -> bool {
    let folder = name_of(folder_of(path));
    !folder.is_empty() && !folder.eq_ignore_ascii_case(package) && file_names::archive_stem(folder).is_none()
}

/// The exact name wins in an enclosing folder too, unless a rival lies outside that folder.
fn wins_by_name(file: &ListedFile, name: &str, rivals: &[&ListedFile]) -> bool {
    folder_before(&file.path, name).is_some_and(|folder| rivals.iter().all(|rival| rival.path.starts_with(folder)))
}

fn defines_any(file: &ListedFile, name: &str, targets: &[&str]) -> bool {
    if targets.is_empty() {
        return false;
    }
    let Some(code) = code(file, name) else { return false };
    python::top_level_definitions(&code).iter().any(|defined| targets.contains(defined))
}

/// The same code handed in twice leaves nothing to choose.
fn are_copies(file: &ListedFile, others: &[&ListedFile], name: &str) -> bool {
    if others.len() >= MAX_READ {
        return false;
    }
    let first = code(file, name);
    first.is_some() && others.iter().all(|other| code(other, name) == first)
}

fn code(file: &ListedFile, name: &str) -> Option<String> {
    Some(python_file::load(file, name).ok()?.decoded.text)
}
