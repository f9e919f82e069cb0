//! Reads the file that a plan's [`Origin`] points to: on disk, or inside archives.

use std::cell::RefCell;
use std::fs::File;
use std::io::{BufReader, Cursor, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use sealmark_formats::plan::Origin;

use super::archive::{Archive, Entry, ReadSeek};
use super::error::FileError;
use super::limits;

thread_local! {
    /// The archives around the file read last, outermost first. The next file is nearly always in the same ones.
    static OPEN: RefCell<Vec<(Origin, Archive)>> = const { RefCell::new(Vec::new()) };
}

pub fn read(origin: &Origin, limit: u64) -> Result<Vec<u8>, FileError> {
    if let Some((index, outer)) = origin.entries.split_last() {
        return with_archive(&origin.path, outer, |archive| archive.read(*index, limit));
    }
    let (file, size) = open(&origin.path)?;
    if size > limit {
        return Err(FileError::TooLarge(limit));
    }
    let mut bytes = Vec::with_capacity(size as usize + 1);
    file.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// What the archive at this origin holds.
pub fn entries(origin: &Origin) -> Result<Vec<Entry>, FileError> {
    with_archive(&origin.path, &origin.entries, |archive| archive.entries())
}

/// The size is that of the file opened. One that has become a link or a pipe is neither followed nor waited for.
fn open(path: &Path) -> Result<(File, u64), FileError> {
    let file = File::options().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path)?;
    let metadata = file.metadata()?;
    if metadata.is_file() { Ok((file, metadata.len())) } else { Err(FileError::Special) }
}

/// Acts on the archive that `entries` lead to from the one at `path`, opening only those that are not open yet.
fn with_archive<T>(
    path: &Path,
    entries: &[usize],
    act: impl FnOnce(&mut Archive) -> Result<T, FileError>,
) -> Result<T, FileError> {
    OPEN.with_borrow_mut(|chain| {
        for depth in 0..=entries.len() {
            let origin = Origin { path: path.to_owned(), entries: entries[..depth].to_vec() };
            if chain.get(depth).is_some_and(|(open, _)| *open == origin) {
                continue;
            }
            chain.truncate(depth);
            let source: Box<dyn ReadSeek> = match chain.last_mut() {
                Some((_, outer)) => Box::new(Cursor::new(outer.read(entries[depth - 1], limits::INNER_ARCHIVE)?)),
                None => Box::new(BufReader::new(open(path)?.0)),
            };
            chain.push((origin, Archive::open(source)?));
        }
        act(&mut chain[entries.len()].1)
    })
}
