//! Lists all that one student handed in, opening their archives within limits.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use sealmark_formats::plan::Origin;

use super::error::FileError;
use super::file_tree::{Node, NodeKind};
use super::{file_names, limits, origin};

/// No folder can hold a longer path, or a longer name.
const MAX_PATH_BYTES: usize = 1024;
const MAX_NAME_BYTES: usize = 255;
const MAX_NOTES: usize = 10;

#[derive(Clone, Default)]
pub struct FileList {
    pub files: Vec<ListedFile>,
}

#[derive(Clone)]
pub struct ListedFile {
    /// Within the submission. An archive that was opened counts as a folder.
    pub path: String,
    /// Or why the file is never opened.
    pub origin: Result<Origin, &'static str>,
    pub size: u64,
    /// An archive whose contents are listed too.
    pub is_opened_archive: bool,
}

impl ListedFile {
    fn readable(path: String, origin: Origin, size: u64) -> Self {
        Self { path, origin: Ok(origin), size, is_opened_archive: false }
    }

    fn left_out(path: String, reason: &'static str) -> Self {
        Self { path, origin: Err(reason), size: 0, is_opened_archive: false }
    }

    /// An error is for the teacher.
    pub fn read(&self) -> Result<Vec<u8>, String> {
        let origin = self.origin.as_ref().map_err(|reason| self.explain(reason))?;
        origin::read(origin, limits::FILE).map_err(|error| self.explain(error))
    }

    /// The file's path, followed by what is wrong with it.
    pub fn explain(&self, problem: impl Display) -> String {
        format!("\"{}\" {problem}", self.path)
    }
}

impl FileList {
    /// Lists these files and folders. A folder without a name is the submission itself. An error is for the teacher.
    pub fn gather(parts: Vec<Node>, wanted: &[String]) -> Result<Self, String> {
        let mut walk = Walk::default();
        for part in parts {
            walk.home = part.folder_on_disk();
            walk.visit(part, "", 0)?;
        }
        walk.open_archives(wanted)?;
        walk.files.sort_by(|a, b| a.path.cmp(&b.path));
        walk.files.shrink_to_fit();
        Ok(Self { files: walk.files })
    }

    /// Tells of the first few files that are never opened.
    pub fn notes(&self) -> impl Iterator<Item = String> {
        let note =
            |file: &ListedFile| Some(format!("left out \"{}\", which {}", file.path, file.origin.as_ref().err()?));
        self.files.iter().filter_map(note).take(MAX_NOTES)
    }
}

#[derive(Default)]
struct Walk {
    files: Vec<ListedFile>,
    /// The student's folder on disk, which no link may leave.
    home: Option<PathBuf>,
    entries: usize,
}

impl Walk {
    /// Lists a file, or all that a folder holds. `folder` is empty or ends with `/`.
    fn visit(&mut self, node: Node, folder: &str, depth: usize) -> Result<(), String> {
        let path = format!("{folder}{}", node.name);
        self.entries += 1;
        if self.entries > limits::ENTRIES {
            return Err(format!("the submission holds more than the limit of {} files", limits::ENTRIES));
        }
        if depth > limits::FOLDER_DEPTH {
            return Err(format!("\"{path}\" lies in too many folders"));
        }
        let file = match node.kind {
            NodeKind::Folder(_) | NodeKind::ArchiveFolder(_) => return self.enter(&node, &path, depth),
            NodeKind::Refused(reason) if folder.is_empty() => return Err(reason),
            NodeKind::Refused(reason) => return Err(format!("in \"{}\", {reason}", folder.trim_end_matches('/'))),
            _ if !is_usable(&path) => ListedFile::left_out(path, "has an unusable name"),
            NodeKind::File { origin, size } => ListedFile::readable(path, origin, size),
            NodeKind::Link(link) => match self.follow(&link) {
                Some((origin, size)) => ListedFile::readable(path, origin, size),
                None => ListedFile::left_out(path, "is a link to no file of this submission"),
            },
            NodeKind::LeftOut(reason) => ListedFile::left_out(path, reason),
        };
        self.files.push(file);
        Ok(())
    }

    fn enter(&mut self, node: &Node, path: &str, depth: usize) -> Result<(), String> {
        let is_whole_submission = node.name.is_empty();
        let children = match node.children() {
            Ok(children) => children,
            Err(error) if is_whole_submission => return Err(format!("the folder {error}")),
            Err(error) => return Err(format!("\"{path}\" {error}")),
        };
        let folder = if is_whole_submission { path.to_owned() } else { format!("{path}/") };
        for child in children {
            self.visit(child, &folder, depth + 1)?;
        }
        Ok(())
    }

    /// The file that a link leads to and its size, if it lies in the student's own folder.
    fn follow(&self, link: &Path) -> Option<(Origin, u64)> {
        let path = link.canonicalize().ok()?;
        if !path.starts_with(self.home.as_ref()?) {
            return None;
        }
        let metadata = path.metadata().ok()?;
        metadata.is_file().then(|| (Origin { path, entries: Vec::new() }, metadata.len()))
    }

    /// Beside the very files that were asked for, an archive is data, or an older copy.
    fn is_beside_wanted_files(&self, wanted: &[String], archive: &str) -> bool {
        let is_root = |root: &str| file_names::split(root).1.is_empty() && archive.starts_with(root);
        let is_there = |name: &String| self.files.iter().any(|file| file.path.strip_suffix(name).is_some_and(is_root));
        !wanted.is_empty() && wanted.iter().all(is_there)
    }

    /// Lists what each archive holds, level by level. The sizes are added up before anything deeper is unpacked.
    fn open_archives(&mut self, wanted: &[String]) -> Result<(), String> {
        let mut start = 0;
        let mut unpacked: u64 = 0;
        for level in 0..=limits::ARCHIVE_DEPTH {
            let listed = start..self.files.len();
            start = listed.end;
            for index in listed {
                let ListedFile { path, origin: Ok(origin), size, .. } = &self.files[index] else { continue };
                if file_names::archive_stem(path).is_none() || self.is_beside_wanted_files(wanted, path) {
                    continue;
                }
                let path = path.clone();
                let kind = NodeKind::File { origin: origin.clone(), size: *size };
                self.files[index].is_opened_archive = true;
                if level == limits::ARCHIVE_DEPTH {
                    return Err(format!("\"{path}\" is nested deeper than the limit of {level} archives"));
                }
                let first = self.files.len();
                self.enter(&Node { name: path.clone(), kind }, &path, 0)?;
                unpacked = self.files[first..].iter().fold(unpacked, |sum, file| sum.saturating_add(file.size));
                if unpacked > limits::UNPACKED {
                    return Err(format!("\"{path}\" {}", FileError::UnpacksTooLarge));
                }
            }
        }
        Ok(())
    }
}

fn is_usable(path: &str) -> bool {
    !path.contains('\0') && path.len() <= MAX_PATH_BYTES && path.split('/').all(|name| name.len() <= MAX_NAME_BYTES)
}
