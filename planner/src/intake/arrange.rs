//! Lays a student's files out as an item expects them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ptr;

use sealmark_formats::plan::{self, Content, Item, Obstacle, Submission, SubmittedFile};

use super::handin::{File, Handin};
use super::limits::{self, mib};
use super::names::{self, listed};
use super::pick::{Pick, Picker};
use super::{likeness, source};
use crate::python;
use crate::text::Decoded;

type Picks<'a> = BTreeMap<&'a str, Result<Pick<'a>, Obstacle>>;
/// A file as a plan refers to it, and its text if it is Python.
type Staged = (SubmittedFile, String);
/// The same, with a note if its encoding is in doubt.
type Companion = (Staged, Option<String>);

pub fn submissions(handin: &Handin, student: &str, items: &[Item], wanted: &[String]) -> Vec<Submission> {
    let mut wanted: Vec<_> = wanted.iter().chain(items.iter().flat_map(|item| &item.files)).cloned().collect();
    wanted.sort();
    wanted.dedup();
    let picker = Picker { files: &handin.files, student, items, wanted: &wanted };
    let picks = wanted.iter().map(|name| (name.as_str(), picker.pick(name))).collect();
    let mut arranger = Arranger { files: &handin.files, picks: &picks, read: HashMap::new() };
    let submission = |item| {
        let mut folder = Folder::default();
        let obstacle = arranger.fill(&mut folder, item).err();
        let files: Vec<_> = if obstacle.is_none() { folder.files.into_values().collect() } else { Vec::new() };
        let digests: Vec<_> = files.iter().map(|file| (&file.path, &file.sha256)).collect();
        Submission { digest: plan::digest_of(&digests), files, obstacle, notes: folder.notes }
    };
    items.iter().map(submission).collect()
}

/// A unit's folder in the making.
#[derive(Default)]
struct Folder {
    files: BTreeMap<String, SubmittedFile>,
    notes: Vec<String>,
    /// The text of each Python file in it, to see which files they mention.
    sources: Vec<String>,
    bytes: u64,
}

impl Folder {
    /// Nothing has this path, nor is in the way of it.
    fn is_free(&self, path: &str) -> bool {
        let inside = format!("{path}/");
        let below = self.files.range(inside.clone()..).next().is_some_and(|(other, _)| other.starts_with(&inside));
        !below && !inside.match_indices('/').any(|(end, _)| self.files.contains_key(&path[..end]))
    }

    /// Whether the code imports this module, or has the name of this other file anywhere.
    fn mentions(&self, path: &str) -> bool {
        let name = names::split(path).1;
        match name.strip_suffix(".py") {
            Some(module) => {
                // Searching is much quicker than tokenizing, and rules out most files.
                let mut candidates = self.sources.iter().filter(|source| source.contains(module));
                candidates.any(|source| python::names_in_imports(source).contains(&module))
            }
            None => self.sources.iter().any(|source| source.contains(name)),
        }
    }

    fn add(&mut self, (file, code): Staged) {
        self.sources.push(code);
        self.files.insert(file.path.clone(), file);
    }
}

struct Arranger<'a> {
    files: &'a [File],
    picks: &'a Picks<'a>,
    /// Each companion by its own path and its staged one, since items share them.
    read: HashMap<(&'a str, String), Result<Companion, String>>,
}

impl<'a> Arranger<'a> {
    fn fill(&mut self, folder: &mut Folder, item: &Item) -> Result<(), Obstacle> {
        let mut root = None;
        for name in &item.files {
            let Some(pick) = self.picks.get(name.as_str()) else { continue };
            let pick = pick.as_ref().map_err(Obstacle::clone)?;
            graded(folder, pick, name).map_err(Obstacle::Review)?;
            let found_in = names::split(&pick.file.path).0;
            root.get_or_insert(found_in.strip_suffix(names::split(name).0).unwrap_or(found_in));
        }
        self.companions(folder, item, root.unwrap_or_default()).map_err(Obstacle::Review)
    }

    fn companions(&mut self, folder: &mut Folder, item: &Item, root: &str) -> Result<(), String> {
        let (mut left_out, mut copies) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
        for (file, path) in self.places(item, root) {
            if !folder.is_free(&path) || is_teachers(item, &path) {
                continue;
            }
            let (inside, name) = names::split(&path);
            if let Some(original) = likeness::original_name(name) {
                copies.entry(format!("{inside}{original}")).or_default().push(file);
            }
            if let Err(reason) = self.bring(folder, file, &path) {
                left_out.push((path, reason));
            }
        }
        // Canvas renames every file of a second attempt, so `import helper` has to find `helper-1.py`.
        for (path, files) in copies {
            if folder.is_free(&path)
                && !is_teachers(item, &path)
                && folder.mentions(&path)
                && let [file] = files[..]
            {
                self.bring(folder, file, &path)?;
                folder.notes.push(format!("used \"{}\" as {path}", file.path));
            }
        }
        if let Some((_, reason)) = left_out.iter().take(limits::STAGED_FILES).find(|(path, _)| folder.mentions(path)) {
            return Err(format!("{reason}, and the code refers to it"));
        }
        match &left_out[..] {
            [] => {}
            [(_, reason)] => folder.notes.push(format!("{reason}, and was left out")),
            [(_, reason), rest @ ..] => {
                folder.notes.push(format!("{reason}; it and {} more files were left out", rest.len()))
            }
        }
        Ok(())
    }

    /// The other files, each with its path from the graded file's folder. Those that matter most come first.
    fn places(&self, item: &Item, root: &str) -> Vec<(&'a File, String)> {
        let mut places = Vec::new();
        let opened = self.files.iter().filter(|file| file.opened).map(|file| format!("{}/", file.path));
        // An archive around the graded file is its folder. Any other comes along whole.
        let (around, beside): (HashSet<_>, HashSet<_>) = opened.partition(|archive| root.starts_with(archive));
        for file in self.files.iter().filter(|file| file.origin.is_ok()) {
            let picked = self.picks.iter().filter(|(_, pick)| pick.as_ref().is_ok_and(|pick| ptr::eq(pick.file, file)));
            let names: Vec<_> = picked.map(|(name, _)| (*name).to_owned()).collect();
            if names.is_empty() {
                let is_packed = file.path.match_indices('/').any(|(end, _)| beside.contains(&file.path[..=end]));
                if is_packed || file.opened && around.contains(&format!("{}/", file.path)) {
                    continue;
                }
                // From outside that folder, `project/data/x.csv` beside `project/src/lab.py` becomes `data/x.csv`.
                let mut enclosing = root.rmatch_indices('/').map(|(end, _)| &root[..=end]);
                let path = enclosing.find_map(|folder| file.path.strip_prefix(folder)).unwrap_or(&file.path);
                places.push((file.path.starts_with(root), file, path.to_owned()));
            } else if !names.iter().any(|name| item.files.contains(name)) {
                places.extend(names.into_iter().map(|name| (true, file, name)));
            }
        }
        places.sort_by_key(|(inside, file, path)| (!inside, !path.ends_with(".py"), file.size));
        places.into_iter().map(|(_, file, path)| (file, path)).collect()
    }

    fn bring(&mut self, folder: &mut Folder, file: &'a File, path: &str) -> Result<(), String> {
        if folder.files.len() >= limits::STAGED_FILES || folder.bytes.saturating_add(file.size) > limits::STAGED_BYTES {
            let limit = format!("{} files and {}", limits::STAGED_FILES, mib(limits::STAGED_BYTES));
            return Err(format!("\"{}\" is past the limit of {limit}", file.path));
        }
        folder.bytes += file.size;
        let read = self.read.entry((&file.path, path.to_owned())).or_insert_with(|| companion(file, path));
        let (staged, note) = read.clone()?;
        folder.add(staged);
        folder.notes.extend(note);
        Ok(())
    }
}

fn graded(folder: &mut Folder, pick: &Pick, name: &str) -> Result<(), String> {
    let source::Source { text, cells, encoding } = source::load(pick.file, name)?;
    let path = &pick.file.path;
    if path != name {
        folder.notes.push(format!("graded \"{path}\" as {name}"));
    }
    if !pick.passed_over.is_empty() {
        folder
            .notes
            .push(format!("graded \"{path}\" and not {}", listed(pick.passed_over.iter().map(|file| &file.path))));
    }
    let decoded = Decoded { text, encoding };
    if encoding != "UTF-8" || !decoded.is_certain() {
        folder.notes.push(format!("read \"{path}\" as {}", decoded.read_as()));
    }
    let text = decoded.text;
    let sha256 = plan::sha256(text.as_bytes());
    folder.add((SubmittedFile { path: name.to_owned(), sha256, content: Content::Text(text.clone()), cells }, text));
    Ok(())
}

fn companion(file: &File, path: &str) -> Result<Companion, String> {
    let mut note = None;
    let bytes = if path.ends_with(".py") {
        let source = source::with_bytes(file, |bytes| source::convert(&bytes, path, false))?;
        let decoded = Decoded { text: source.text, encoding: source.encoding };
        if !decoded.is_certain() {
            note = Some(format!("read \"{}\" as {}", file.path, decoded.read_as()));
        }
        decoded.text.into_bytes()
    } else {
        source::with_bytes(file, Ok)?
    };
    let sha256 = plan::sha256(&bytes);
    let text = String::from_utf8(bytes).ok();
    let content = match (&file.origin, &text) {
        (Ok(origin), _) if origin.path.to_str().is_some() => Content::Origin(origin.clone()),
        (_, Some(text)) => Content::Text(text.clone()),
        _ => return Err(format!("\"{}\" has a path that is not UTF-8", file.path)),
    };
    let code = text.filter(|_| path.ends_with(".py")).unwrap_or_default();
    Ok(((SubmittedFile { path: path.to_owned(), sha256, content, cells: Vec::new() }, code), note))
}

/// The teacher's data and shared modules replace the student's copies of them.
fn is_teachers(item: &Item, path: &str) -> bool {
    let in_data =
        |data: &String| path.strip_prefix(data.trim_end_matches('/')).is_some_and(|rest| rest.starts_with('/'));
    item.shared.iter().any(|module| names::split(module).1 == path)
        || item.data_files.iter().any(|data| data == path || in_data(data) && item.teacher_files.contains_key(path))
}
