//! Lays a student's files out as an item's units will find them.
//!
//! A *graded* file gets the name that the spec asks for. The student's other files, its *companions*, keep their places
//! relative to it, so that its imports and its `open` calls work.

mod own_shape;
mod unit_folder;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;
use std::ptr;

use sealmark_formats::language;
use sealmark_formats::plan::{self, Content, Item, Obstacle, Submission, SubmittedFile};
use tracing::debug;

use self::unit_folder::{StagedFile, UnitFolder};
use super::error::{Error, FileError};
use super::file_choice::{Choice, Chooser};
use super::file_list::ListedFile;
use super::file_names::{self, listed};
use super::limits::{self, mib};
use super::overlay::Overlay;
use super::python_file::{self, PythonFile};
use super::{name_match, origin};
use crate::paths::{folder_before, folder_of};

/// For each wanted name, the file that was chosen or why none was.
type Choices<'a> = BTreeMap<&'a str, Result<Choice<'a>, Obstacle>>;

/// One student's submission for each item. `wanted` may name more files than these items do.
pub fn submissions(
    files: &[ListedFile],
    student: &str,
    items: &[Item],
    wanted: &[String],
    overlays: &BTreeMap<String, Overlay>,
) -> Vec<Submission> {
    let mut wanted: Vec<_> = wanted.iter().chain(items.iter().flat_map(|item| &item.files)).cloned().collect();
    wanted.sort();
    wanted.dedup();
    let chooser = Chooser::new(files, student, items, &wanted);
    let mut choices = Choices::new();
    for name in &wanted {
        let choice = chooser.choose(name);
        match &choice {
            Ok(choice) => debug!(student, wanted = name, file = choice.file.path, "chose a file"),
            Err(obstacle) => debug!(student, wanted = name, ?obstacle, "chose no file"),
        }
        choices.insert(name, choice);
    }
    let mut stager = Stager { files, choices: &choices, companions: HashMap::new() };
    let plain = Overlay::default();
    items.iter().map(|item| stager.submission(item, overlays.get(&item.name).unwrap_or(&plain))).collect()
}

/// The bytes that a unit's folder gets for this file.
pub fn read(file: &SubmittedFile) -> Result<Vec<u8>, Error> {
    let (bytes, place) = match &file.content {
        Content::Text(text) => (text.clone().into_bytes(), Path::new(&file.path)),
        Content::Origin(origin) => {
            let bytes = read_companion(origin, &file.path).map_err(|error| Error::input(&origin.path, error))?;
            (bytes, origin.path.as_path())
        }
    };
    if plan::sha256(&bytes) != file.sha256 {
        return Err(Error::Changed(place.to_owned()));
    }
    Ok(bytes)
}

/// Source code is staged as UTF-8 text, and data as it is. [`stage_companion`] took the digest of the same bytes.
fn read_companion(origin: &plan::Origin, path: &str) -> Result<Vec<u8>, FileError> {
    let bytes = origin::read(origin, limits::FILE)?;
    if language::is_source(path) {
        Ok(python_file::from_script(&bytes, path)?.decoded.text.into_bytes())
    } else {
        Ok(bytes)
    }
}

/// Where a companion goes.
struct Placement<'a> {
    file: &'a ListedFile,
    /// In the unit's folder.
    path: String,
    /// The student had it outside the graded file's folder.
    is_from_outside: bool,
}

struct Stager<'a> {
    files: &'a [ListedFile],
    choices: &'a Choices<'a>,
    /// Each companion by its own path and its staged one, so that it is read once for all items.
    companions: HashMap<(&'a str, String), Result<StagedFile, String>>,
}

impl<'a> Stager<'a> {
    fn submission(&mut self, item: &Item, overlay: &Overlay) -> Submission {
        let mut folder = UnitFolder::default();
        if let Err(obstacle) = self.fill(&mut folder, item, overlay) {
            let digest = plan::digest_of(&[(); 0]);
            return Submission { digest, obstacle: Some(obstacle), notes: folder.notes, ..Submission::default() };
        }
        let files: Vec<_> = folder.files.into_values().collect();
        let mut digests: Vec<_> = files.iter().map(|file| (file.path.as_str(), file.sha256.as_str())).collect();
        digests.extend(folder.home.as_deref().map(|home| (home, "")));
        Submission { digest: plan::digest_of(&digests), files, home: folder.home, obstacle: None, notes: folder.notes }
    }

    fn fill(&mut self, folder: &mut UnitFolder, item: &Item, overlay: &Overlay) -> Result<(), Obstacle> {
        // The student's folder that becomes the unit's: the one in which the first graded file has its wanted path.
        let mut root = None;
        // A graded file's own folder and the one that it gets, where an LMS has flattened its package.
        let mut moved = None;
        for name in &item.files {
            let Some(choice) = self.choices.get(name.as_str()) else { continue };
            let choice = choice.as_ref().map_err(Obstacle::clone)?;
            folder.add(stage_graded(choice, &choice.name).map_err(Obstacle::Review)?);
            let found_in = folder_of(&choice.file.path);
            let wanted_in = folder_of(&choice.name);
            let around = if wanted_in.is_empty() { Some(found_in) } else { folder_before(found_in, wanted_in) };
            root.get_or_insert(around.unwrap_or(found_in));
            moved = moved.or(around.is_none().then_some((found_in, wanted_in)));
        }
        let root = root.unwrap_or_default();
        let mut placements = self.placements(item, root);
        placements.extend(places_in_packages(&placements, moved, overlay));
        self.add_companions(folder, item, overlay, placements).map_err(Obstacle::Review)?;
        self.add_own_shape(folder, item, overlay, root).map_err(Obstacle::Review)?;
        folder.account_for_gaps(overlay).map_err(Obstacle::Review)
    }

    fn add_companions(
        &mut self,
        folder: &mut UnitFolder,
        item: &Item,
        overlay: &Overlay,
        placements: Vec<Placement<'a>>,
    ) -> Result<(), String> {
        let mut held_back = Vec::new();
        let mut notebooks = Vec::new();
        let mut copies_by_original = BTreeMap::<String, Vec<&ListedFile>>::new();
        for Placement { file, path, .. } in placements {
            if !folder.is_free(&path) || overlay.is_part_of_tests(&path) {
                continue;
            }
            folder.notes.extend(overlay.note_if_ignored(file, &path));
            if is_teachers(item, &path) {
                continue;
            }
            if overlay.is_in_teachers_place(&path) {
                held_back.push((file, path));
                continue;
            }
            let (parent, name) = file_names::split(&path);
            if let Some(original) = name_match::original_name(name) {
                copies_by_original.entry(format!("{parent}{original}")).or_default().push(file);
            }
            notebooks.extend(path.strip_suffix(".ipynb").map(|stem| (file, format!("{stem}.py"))));
            self.add_or_leave_out(folder, file, path);
        }
        // A notebook that another one runs comes along as its code too.
        while let Some(index) = notebooks.iter().position(|(_, path)| folder.runs_notebook(path)) {
            let (file, path) = notebooks.swap_remove(index);
            if folder.is_free(&path) && !is_teachers(item, &path) {
                self.add_or_leave_out(folder, file, path);
            }
        }
        // Each that comes along may name another.
        while let Some(index) = held_back.iter().position(|(_, path)| folder.is_free(path) && folder.mentions(path)) {
            let (file, path) = held_back.swap_remove(index);
            self.add_or_leave_out(folder, file, path);
        }
        held_back.retain(|(_, path)| overlay.is_added_data(path));
        if !held_back.is_empty() {
            let paths = listed(held_back.iter().map(|(file, _)| &file.path));
            folder.notes.push(format!("left out {paths}, added among the course's own files"));
        }
        // Canvas renames every file of a second attempt, so `import helper` has to find `helper-1.py`.
        for (path, copies) in copies_by_original {
            if let [file] = copies[..]
                && folder.is_free(&path)
                && !is_teachers(item, &path)
                && (folder.mentions(&path) || overlay.students_files.contains(&path))
            {
                self.add_companion(folder, file, &path)?;
                folder.notes.push(format!("used \"{}\" as {path}", file.path));
            }
        }
        Ok(())
    }

    /// Where the code depends on the folders around `root`, adds the student's files again as they lay.
    fn add_own_shape(
        &mut self,
        folder: &mut UnitFolder,
        item: &Item,
        overlay: &Overlay,
        root: &str,
    ) -> Result<(), String> {
        let is_staged = |path: &str| !folder.is_free(path);
        let is_handed_in = |path: &str| self.files.iter().any(|file| file.path == path);
        let Some(project) = own_shape::project_folder(root, &folder.sources, is_staged, is_handed_in) else {
            return Ok(());
        };
        let home = &root[project.len()..];
        if !folder.is_free(home.trim_end_matches('/')) {
            return Ok(());
        }
        let in_root = self.files.iter().filter(|file| file.origin.is_ok() && !file.is_opened_archive);
        let placements = in_root.filter_map(|file| {
            Some(Placement { file, path: file.path.strip_prefix(project)?.to_owned(), is_from_outside: false })
        });
        let notes = folder.notes.len();
        self.add_companions(folder, item, overlay, placements.collect())?;
        // These files have been remarked on already.
        folder.notes.truncate(notes);
        folder.home = Some(home.to_owned());
        Ok(())
    }

    fn add_or_leave_out(&mut self, folder: &mut UnitFolder, file: &'a ListedFile, path: String) {
        if let Err(reason) = self.add_companion(folder, file, &path) {
            folder.left_out.push((path, reason));
        }
    }

    /// Where each companion goes. Those that matter most come first, since the folder has limits.
    fn placements(&self, item: &Item, root: &str) -> Vec<Placement<'a>> {
        // An archive around the graded file counts as its folder. Any other comes along whole, without being unpacked.
        let archives = self.files.iter().filter(|file| file.is_opened_archive).map(|file| format!("{}/", file.path));
        let (around, beside): (HashSet<_>, HashSet<_>) = archives.partition(|archive| root.starts_with(archive));
        let mut chosen = self.names_by_file();
        let mut placements = Vec::new();
        for file in self.files.iter().filter(|file| file.origin.is_ok()) {
            let names = chosen.remove(&ptr::from_ref(file)).unwrap_or_default();
            if names.iter().any(|(wanted, _)| item.files.iter().any(|name| name == wanted)) {
                continue;
            }
            if !names.is_empty() {
                // Another item's graded file comes along under its wanted name.
                placements.extend(names.into_iter().map(|(_, path)| Placement { file, path, is_from_outside: false }));
                continue;
            }
            let is_in_archive_beside = file.path.match_indices('/').any(|(end, _)| beside.contains(&file.path[..=end]));
            let is_archive_around = file.is_opened_archive && around.contains(&format!("{}/", file.path));
            if !is_in_archive_beside && !is_archive_around {
                let path = path_from_root(&file.path, root).to_owned();
                placements.push(Placement { file, path, is_from_outside: !file.path.starts_with(root) });
            }
        }
        placements.sort_by_key(|placed| (placed.is_from_outside, !language::is_source(&placed.path), placed.file.size));
        placements
    }

    /// For each chosen file, the wanted names that it was chosen for, each with the path that it gets.
    fn names_by_file(&self) -> HashMap<*const ListedFile, Vec<(&'a str, String)>> {
        let mut names = HashMap::<_, Vec<_>>::new();
        for (name, choice) in self.choices {
            if let Ok(choice) = choice {
                names.entry(ptr::from_ref(choice.file)).or_default().push((*name, choice.name.clone()));
            }
        }
        names
    }

    fn add_companion(&mut self, folder: &mut UnitFolder, file: &'a ListedFile, path: &str) -> Result<(), String> {
        let bytes = folder.companion_bytes.saturating_add(file.size);
        if folder.files.len() >= limits::STAGED_FILES || bytes > limits::STAGED_BYTES {
            let limit = format!("{} files and {}", limits::STAGED_FILES, mib(limits::STAGED_BYTES));
            return Err(format!("\"{}\" is past the limit of {limit}", file.path));
        }
        folder.companion_bytes = bytes;
        let staged =
            self.companions.entry((&file.path, path.to_owned())).or_insert_with(|| stage_companion(file, path));
        folder.add(staged.clone()?);
        Ok(())
    }
}

/// Second places for companions that have lost their folder: the course's path of that name, or beside the graded file.
fn places_in_packages<'a>(
    placements: &[Placement<'a>],
    moved: Option<(&str, &str)>,
    overlay: &Overlay,
) -> Vec<Placement<'a>> {
    let second_place = |Placement { file, path, .. }: &Placement<'a>| {
        let beside_graded = || {
            let (found_in, wanted_in) = moved.filter(|_| path.ends_with(".py"))?;
            let inner = file.path.strip_prefix(found_in).filter(|inner| *inner == path)?;
            Some(format!("{wanted_in}{inner}"))
        };
        let in_course = overlay.path_named(path).filter(|_| !overlay.teachers_files.contains(path));
        let second = in_course.map(str::to_owned).or_else(beside_graded).filter(|second| second != path)?;
        Some(Placement { file, path: second, is_from_outside: false })
    };
    placements.iter().filter_map(second_place).collect()
}

/// The path without as much of `root` as it shares: beside `project/src/`, `project/data/x.csv` becomes `data/x.csv`.
fn path_from_root<'a>(path: &'a str, root: &str) -> &'a str {
    let mut enclosing_folders = root.rmatch_indices('/').map(|(end, _)| &root[..=end]);
    enclosing_folders.find_map(|folder| path.strip_prefix(folder)).unwrap_or(path)
}

fn stage_graded(choice: &Choice, name: &str) -> Result<StagedFile, String> {
    let PythonFile { decoded, cells, text_cells } = python_file::load(choice.file, name)?;
    let path = &choice.file.path;
    let mut notes = Vec::new();
    if path != name {
        notes.push(format!("graded \"{path}\" as {name}"));
    }
    if !choice.passed_over.is_empty() {
        let others = listed(choice.passed_over.iter().map(|file| &file.path));
        notes.push(format!("graded \"{path}\" and not {others}"));
    }
    if decoded.encoding != "UTF-8" || !decoded.is_certain() {
        notes.push(format!("read \"{path}\" as {}", decoded.read_as()));
    }
    let sha256 = plan::sha256(decoded.text.as_bytes());
    let file = SubmittedFile {
        path: name.to_owned(),
        sha256,
        content: Content::Text(decoded.text.clone()),
        cells,
        text_cells,
    };
    Ok(StagedFile { file, code: Some(decoded.text), notes })
}

/// The plan says where a companion lies, and holds its text only if JSON cannot hold its path.
fn stage_companion(file: &ListedFile, path: &str) -> Result<StagedFile, String> {
    let mut bytes = file.read()?;
    let mut code = None;
    let mut notes = Vec::new();
    if language::is_source(path) {
        let decoded = python_file::from_script(&bytes, path).map_err(|error| file.explain(error))?.decoded;
        if !decoded.is_certain() {
            notes.push(format!("read \"{}\" as {}", file.path, decoded.read_as()));
        }
        bytes = decoded.text.clone().into_bytes();
        code = Some(decoded.text);
    }
    let sha256 = plan::sha256(&bytes);
    let content = match &file.origin {
        Ok(origin) if origin.path.to_str().is_some() => Content::Origin(origin.clone()),
        _ => Content::Text(String::from_utf8(bytes).map_err(|_| file.explain("has a path that is not UTF-8"))?),
    };
    Ok(StagedFile {
        file: SubmittedFile { path: path.to_owned(), sha256, content, cells: Vec::new(), text_cells: Vec::new() },
        code,
        notes,
    })
}

/// The teacher's data and shared modules replace the student's copies of them.
fn is_teachers(item: &Item, path: &str) -> bool {
    let lies_in =
        |folder: &str| path.strip_prefix(folder.trim_end_matches('/')).is_some_and(|rest| rest.starts_with('/'));
    let is_shared = item.shared.iter().any(|module| file_names::split(module).1 == path);
    let is_data =
        item.data_files.iter().any(|data| data == path || (lies_in(data) && item.teacher_files.contains_key(path)));
    is_shared || is_data
}
