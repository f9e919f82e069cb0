//! Presents folders on disk and folders in archives as one kind of tree, which is read as it is walked.

use std::collections::BTreeMap;
use std::fs::{self, DirEntry};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use sealmark_formats::plan::Origin;

use super::archive::{Entry, EntryKind};
use super::error::{Error, FileError};
use super::file_names::{self, NameDecoder};
use super::{limits, origin};

#[derive(Clone)]
pub struct Node {
    pub name: String,
    pub kind: NodeKind,
}

#[derive(Clone)]
pub enum NodeKind {
    File {
        origin: Origin,
        size: u64,
    },
    Folder(PathBuf),
    /// A folder inside an archive.
    ArchiveFolder(Rc<[Node]>),
    /// A symbolic link on disk.
    Link(PathBuf),
    /// Never opened, for this reason.
    LeftOut(&'static str),
    /// An entry for which the whole submission is refused. Holds the reason, with the entry's name.
    Refused(String),
}

impl Node {
    /// A path that the teacher named, and so the only kind of link that is followed anywhere.
    pub fn given(given: &Path) -> Result<(PathBuf, Self), Error> {
        let unreadable = |error| Error::input(given, format!("cannot be read: {error}"));
        let path = given.canonicalize().map_err(unreadable)?;
        if path.to_str().is_none() {
            return Err(Error::input(given, "the path is not UTF-8: rename it"));
        }
        let metadata = path.metadata().map_err(unreadable)?;
        let kind = if metadata.is_dir() {
            NodeKind::Folder(path.clone())
        } else if metadata.is_file() {
            NodeKind::on_disk(path.clone(), metadata.len())
        } else {
            return Err(Error::input(given, "is neither a folder nor a regular file"));
        };
        let name = given.file_name().or(path.file_name()).unwrap_or_default().to_string_lossy().into_owned();
        Ok((path, Self { name, kind }))
    }

    pub fn named(self, name: &str) -> Self {
        Self { name: name.to_owned(), ..self }
    }

    pub fn is_folder(&self) -> bool {
        matches!(self.kind, NodeKind::Folder(_) | NodeKind::ArchiveFolder(_))
    }

    pub fn is_archive(&self) -> bool {
        matches!(self.kind, NodeKind::File { .. }) && file_names::archive_stem(&self.name).is_some()
    }

    pub fn folder_on_disk(&self) -> Option<PathBuf> {
        if let NodeKind::Folder(path) = &self.kind { Some(path.clone()) } else { None }
    }

    pub fn read(&self, limit: u64) -> Result<Vec<u8>, FileError> {
        if let NodeKind::File { origin, .. } = &self.kind {
            origin::read(origin, limit)
        } else {
            Err(FileError::Special)
        }
    }

    /// Whether this folder directly holds that name, junk included.
    pub fn holds(&self, name: &str) -> bool {
        match &self.kind {
            NodeKind::Folder(path) => path.join(name).symlink_metadata().is_ok(),
            NodeKind::ArchiveFolder(nodes) => nodes.iter().any(|node| node.name == name),
            _ => false,
        }
    }

    /// What a folder holds, or a file read as an archive: sorted by name, without junk.
    pub fn children(&self) -> Result<Vec<Self>, FileError> {
        let mut nodes = match &self.kind {
            NodeKind::Folder(path) => on_disk(path)?,
            NodeKind::ArchiveFolder(nodes) => nodes.to_vec(),
            NodeKind::File { origin, .. } => in_archive(origin)?,
            _ => return Err(FileError::Special),
        };
        let environment = nodes.iter().any(|node| file_names::marks_environment(&node.name));
        let skipped = |node: &Self| {
            file_names::is_junk(&node.name, node.is_folder())
                || environment && file_names::is_environment_part(&node.name)
        };
        nodes.retain(|node| matches!(node.kind, NodeKind::Refused(_)) || !skipped(node));
        nodes.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(nodes)
    }
}

impl NodeKind {
    pub fn on_disk(path: PathBuf, size: u64) -> Self {
        Self::File { origin: Origin { path, entries: Vec::new() }, size }
    }
}

fn on_disk(folder: &Path) -> Result<Vec<Node>, FileError> {
    let entries: Vec<DirEntry> = fs::read_dir(folder)?.collect::<Result<_, _>>()?;
    let names: Vec<_> = entries.iter().map(DirEntry::file_name).collect();
    let decoder = NameDecoder::new(names.iter().map(|name| name.as_bytes()));
    let node = |entry: &DirEntry| {
        let kind = match entry.file_type()? {
            kind if kind.is_dir() => NodeKind::Folder(entry.path()),
            kind if kind.is_file() => NodeKind::on_disk(entry.path(), entry.metadata()?.len()),
            kind if kind.is_symlink() => NodeKind::Link(entry.path()),
            _ => NodeKind::LeftOut("is not a regular file"),
        };
        Ok(Node { name: decoder.decode(entry.file_name().as_bytes()), kind })
    };
    entries.iter().map(node).collect()
}

/// A folder of an archive, while the archive's flat list of entries is sorted into a tree.
#[derive(Default)]
struct Branch {
    files: Vec<Node>,
    folders: BTreeMap<String, Branch>,
}

impl Branch {
    fn into_nodes(self) -> Vec<Node> {
        let folder =
            |(name, branch): (_, Self)| Node { name, kind: NodeKind::ArchiveFolder(branch.into_nodes().into()) };
        self.folders.into_iter().map(folder).chain(self.files).collect()
    }
}

fn in_archive(archive: &Origin) -> Result<Vec<Node>, FileError> {
    let mut root = Branch::default();
    for entry in origin::entries(archive)? {
        let (mut parts, problem) = safe_parts(&entry.name);
        let file = match problem {
            // It stays in the folder that it starts in, so that it costs that student alone.
            Some(reason) => {
                Some(Node { name: String::new(), kind: NodeKind::Refused(format!("\"{}\" {reason}", entry.name)) })
            }
            None if entry.kind == EntryKind::Folder => None,
            None => parts.pop().map(|name| Node { name: name.to_owned(), kind: entry_kind(archive, &entry) }),
        };
        let mut branch = &mut root;
        for part in parts {
            branch = branch.folders.entry(part.to_owned()).or_default();
        }
        branch.files.extend(file);
    }
    Ok(root.into_nodes())
}

/// The parts of an entry's path, as far as they are safe, and what is wrong with the rest.
fn safe_parts(name: &str) -> (Vec<&str>, Option<&'static str>) {
    const ESCAPES: Option<&str> = Some("is a path that leaves its folder");
    let mut parts = Vec::new();
    if matches!(name.as_bytes(), [b'/', ..] | [_, b':', b'/', ..]) && name != "/" {
        return (parts, ESCAPES);
    }
    for part in name.split('/').filter(|part| !matches!(*part, "" | ".")) {
        match part {
            // The folder that it starts in may be junk, which nobody looks into.
            ".." => return (parts.into_iter().take_while(|part| !file_names::is_junk(part, true)).collect(), ESCAPES),
            _ if parts.len() == limits::FOLDER_DEPTH => return (parts, Some("lies in too many folders")),
            _ => parts.push(part),
        }
    }
    (parts, None)
}

fn entry_kind(archive: &Origin, entry: &Entry) -> NodeKind {
    match entry.kind {
        EntryKind::Link => NodeKind::LeftOut("is a link in an archive"),
        EntryKind::Encrypted => NodeKind::Refused(format!("\"{}\" {}", entry.name, FileError::Encrypted)),
        EntryKind::File | EntryKind::Folder => {
            let entries = [&archive.entries[..], &[entry.index]].concat();
            NodeKind::File { origin: Origin { path: archive.path.clone(), entries }, size: entry.size }
        }
    }
}
