//! Folders on disk and folders in archives, seen alike.

use std::collections::BTreeMap;
use std::fs::{self, DirEntry};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use sealmark_formats::plan::Origin;

use super::archive::{Entry, EntryKind, Flaw};
use super::names::{self, Decoder};
use super::{Error, limits, store};

#[derive(Clone)]
pub struct Node {
    pub name: String,
    pub kind: Kind,
}

#[derive(Clone)]
pub enum Kind {
    File {
        origin: Origin,
        size: u64,
    },
    Folder(PathBuf),
    /// A folder inside an archive.
    Packed(Rc<[Node]>),
    /// A symbolic link on disk.
    Link(PathBuf),
    /// Never opened, for this reason.
    Closed(&'static str),
    /// Spoils the whole submission. Holds the reason, with the entry's name.
    Spoilt(String),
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
        let kind = match () {
            () if metadata.is_dir() => Kind::Folder(path.clone()),
            () if metadata.is_file() => Kind::on_disk(path.clone(), metadata.len()),
            () => return Err(Error::input(given, "is neither a folder nor a regular file")),
        };
        let name = given.file_name().or(path.file_name()).unwrap_or_default().to_string_lossy().into_owned();
        Ok((path, Self { name, kind }))
    }

    pub fn named(self, name: &str) -> Self {
        Self { name: name.to_owned(), ..self }
    }

    pub fn is_folder(&self) -> bool {
        matches!(self.kind, Kind::Folder(_) | Kind::Packed(_))
    }

    pub fn is_archive(&self) -> bool {
        matches!(self.kind, Kind::File { .. }) && names::archive_stem(&self.name).is_some()
    }

    pub fn folder_on_disk(&self) -> Option<PathBuf> {
        if let Kind::Folder(path) = &self.kind { Some(path.clone()) } else { None }
    }

    pub fn read(&self, limit: u64) -> Result<Vec<u8>, Flaw> {
        if let Kind::File { origin, .. } = &self.kind { store::read(origin, limit) } else { Err(Flaw::Special) }
    }

    /// Whether this folder directly holds that name, litter included.
    pub fn holds(&self, name: &str) -> bool {
        match &self.kind {
            Kind::Folder(path) => path.join(name).symlink_metadata().is_ok(),
            Kind::Packed(nodes) => nodes.iter().any(|node| node.name == name),
            _ => false,
        }
    }

    /// What a folder holds, or a file read as an archive: sorted by name, without litter.
    pub fn children(&self) -> Result<Vec<Self>, Flaw> {
        let mut nodes = match &self.kind {
            Kind::Folder(path) => on_disk(path)?,
            Kind::Packed(nodes) => nodes.to_vec(),
            Kind::File { origin, .. } => packed(origin)?,
            _ => return Err(Flaw::Special),
        };
        let environment = nodes.iter().any(|node| names::marks_environment(&node.name));
        let skipped = |node: &Self| {
            names::is_litter(&node.name, node.is_folder()) || environment && names::is_environment_part(&node.name)
        };
        nodes.retain(|node| matches!(node.kind, Kind::Spoilt(_)) || !skipped(node));
        nodes.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(nodes)
    }
}

impl Kind {
    pub fn on_disk(path: PathBuf, size: u64) -> Self {
        Self::File { origin: Origin { path, entries: Vec::new() }, size }
    }
}

fn on_disk(folder: &Path) -> Result<Vec<Node>, Flaw> {
    let entries: Vec<DirEntry> = fs::read_dir(folder)?.collect::<Result<_, _>>()?;
    let names: Vec<_> = entries.iter().map(DirEntry::file_name).collect();
    let decoder = Decoder::new(names.iter().map(|name| name.as_bytes()));
    let node = |entry: &DirEntry| {
        let kind = match entry.file_type()? {
            kind if kind.is_dir() => Kind::Folder(entry.path()),
            kind if kind.is_file() => Kind::on_disk(entry.path(), entry.metadata()?.len()),
            kind if kind.is_symlink() => Kind::Link(entry.path()),
            _ => Kind::Closed("is not a regular file"),
        };
        Ok(Node { name: decoder.decode(entry.file_name().as_bytes()), kind })
    };
    entries.iter().map(node).collect()
}

#[derive(Default)]
struct Branch {
    files: Vec<Node>,
    folders: BTreeMap<String, Branch>,
}

impl Branch {
    fn into_nodes(self) -> Vec<Node> {
        let folder = |(name, branch): (_, Self)| Node { name, kind: Kind::Packed(branch.into_nodes().into()) };
        self.folders.into_iter().map(folder).chain(self.files).collect()
    }
}

fn packed(archive: &Origin) -> Result<Vec<Node>, Flaw> {
    let mut root = Branch::default();
    for entry in store::entries(archive)? {
        let (mut parts, spoilt) = safe_parts(&entry.name);
        let file = match spoilt {
            // It stays in the folder that it starts in, so that it costs that student alone.
            Some(reason) => {
                Some(Node { name: String::new(), kind: Kind::Spoilt(format!("\"{}\" {reason}", entry.name)) })
            }
            None if entry.kind == EntryKind::Folder => None,
            None => parts.pop().map(|name| Node { name: name.to_owned(), kind: packed_kind(archive, &entry) }),
        };
        let branch = parts.iter().fold(&mut root, |branch, part| branch.folders.entry((*part).to_owned()).or_default());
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
            // The folder that it starts in may be litter, which nobody looks into.
            ".." => return (parts.into_iter().take_while(|part| !names::is_litter(part, true)).collect(), ESCAPES),
            _ if parts.len() == limits::FOLDER_DEPTH => return (parts, Some("lies in too many folders")),
            _ => parts.push(part),
        }
    }
    (parts, None)
}

fn packed_kind(archive: &Origin, entry: &Entry) -> Kind {
    match entry.kind {
        EntryKind::Link => Kind::Closed("is a link in an archive"),
        EntryKind::Encrypted => Kind::Spoilt(format!("\"{}\" {}", entry.name, Flaw::Encrypted)),
        EntryKind::File | EntryKind::Folder => {
            let entries = [&archive.entries[..], &[entry.index]].concat();
            Kind::File { origin: Origin { path: archive.path.clone(), entries }, size: entry.size }
        }
    }
}
