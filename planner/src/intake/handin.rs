//! The list of all that one student handed in.

use std::path::{Path, PathBuf};

use sealmark_formats::plan::Origin;

use super::archive::Flaw;
use super::tree::{Kind, Node};
use super::{limits, names};

#[derive(Default)]
pub struct Handin {
    pub files: Vec<File>,
}

pub struct File {
    /// Within the submission. An archive that was opened counts as a folder.
    pub path: String,
    /// Or why the file is never opened.
    pub origin: Result<Origin, &'static str>,
    pub size: u64,
    /// An archive whose contents are listed too.
    pub opened: bool,
}

impl Handin {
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

    pub fn notes(&self) -> impl Iterator<Item = String> {
        let closed = self.files.iter().filter_map(|file| Some((&file.path, file.origin.as_ref().err()?)));
        closed.take(10).map(|(path, reason)| format!("left out \"{path}\", which {reason}"))
    }
}

#[derive(Default)]
struct Walk {
    files: Vec<File>,
    /// The student's folder on disk, which no link may leave.
    home: Option<PathBuf>,
    entries: usize,
}

impl Walk {
    fn visit(&mut self, node: Node, folder: &str, depth: usize) -> Result<(), String> {
        let path = format!("{folder}{}", node.name);
        self.entries += 1;
        if self.entries > limits::ENTRIES {
            return Err(format!("the submission holds more than the limit of {} files", limits::ENTRIES));
        }
        if depth > limits::FOLDER_DEPTH {
            return Err(format!("\"{path}\" lies in too many folders"));
        }
        let (origin, size) = match node.kind {
            Kind::Folder(_) | Kind::Packed(_) => return self.enter(&node, &path, depth),
            Kind::Spoilt(reason) if folder.is_empty() => return Err(reason),
            Kind::Spoilt(reason) => return Err(format!("in \"{}\", {reason}", folder.trim_end_matches('/'))),
            // No folder can hold such a name.
            _ if path.contains('\0') || path.len() > 1024 || path.split('/').any(|part| part.len() > 255) => {
                (Err("has an unusable name"), 0)
            }
            Kind::File { origin, size } => (Ok(origin), size),
            Kind::Link(link) => self.follow(&link).unwrap_or((Err("is a link to no file of this submission"), 0)),
            Kind::Closed(reason) => (Err(reason), 0),
        };
        self.files.push(File { path, origin, size, opened: false });
        Ok(())
    }

    fn enter(&mut self, node: &Node, path: &str, depth: usize) -> Result<(), String> {
        let (folder, shown) = match node.name.is_empty() {
            true => (path.to_owned(), "the folder".to_owned()),
            false => (format!("{path}/"), format!("\"{path}\"")),
        };
        let children = node.children().map_err(|flaw| format!("{shown} {flaw}"))?;
        children.into_iter().try_for_each(|child| self.visit(child, &folder, depth + 1))
    }

    fn follow(&self, link: &Path) -> Option<(Result<Origin, &'static str>, u64)> {
        let path =
            link.canonicalize().ok().filter(|path| self.home.as_ref().is_some_and(|home| path.starts_with(home)))?;
        let size = path.metadata().ok().filter(|metadata| metadata.is_file())?.len();
        Some((Ok(Origin { path, entries: Vec::new() }), size))
    }

    /// Beside the very files that were asked for, an archive is data, or an older copy.
    fn is_beside(&self, wanted: &[String], archive: &str) -> bool {
        let is_root = |root: &str| names::split(root).1.is_empty() && archive.starts_with(root);
        let is_there = |name: &String| self.files.iter().any(|file| file.path.strip_suffix(name).is_some_and(is_root));
        !wanted.is_empty() && wanted.iter().all(is_there)
    }

    /// Lists what each archive holds, level by level. The sizes are added up before anything deeper is unpacked.
    fn open_archives(&mut self, wanted: &[String]) -> Result<(), String> {
        let (mut start, mut unpacked) = (0, 0u64);
        for level in 0..=limits::ARCHIVE_DEPTH {
            let listed = start..self.files.len();
            start = listed.end;
            for index in listed {
                let File { path, origin: Ok(origin), size, .. } = &self.files[index] else { continue };
                if names::archive_stem(path).is_none() || self.is_beside(wanted, path) {
                    continue;
                }
                let (path, kind) = (path.clone(), Kind::File { origin: origin.clone(), size: *size });
                self.files[index].opened = true;
                if level == limits::ARCHIVE_DEPTH {
                    return Err(format!("\"{path}\" is nested deeper than the limit of {level} archives"));
                }
                let first = self.files.len();
                self.enter(&Node { name: path.clone(), kind }, &path, 0)?;
                unpacked = self.files[first..].iter().fold(unpacked, |sum, file| sum.saturating_add(file.size));
                if unpacked > limits::UNPACKED {
                    return Err(format!("\"{path}\" {}", Flaw::Bomb));
                }
            }
        }
        Ok(())
    }
}
