//! Lists and reads zip and tar files, in memory and within limits.

use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::ops::Range;

use flate2::read::MultiGzDecoder;
use zip::result::ZipError;
use zip::{CompressionMethod as Method, ZipArchive};

use super::error::FileError;
use super::file_names::NameDecoder;
use super::limits;

/// A tar file's first header has `ustar` just before this offset.
const TAR_MAGIC_END: u64 = 262;
/// How the formats that are not read start, and their names.
const UNSUPPORTED_FORMATS: [(&[u8], &str); 5] =
    [(b"Rar!", "RAR"), (b"7z\xbc\xaf", "7z"), (b"BZh", "bzip2"), (b"\xfd7zXZ", "xz"), (b"\x28\xb5\x2f\xfd", "zstd")];

pub trait ReadSeek: Read + Seek {}
impl<T: Read + Seek> ReadSeek for T {}

impl From<ZipError> for FileError {
    fn from(error: ZipError) -> Self {
        match error {
            ZipError::UnsupportedArchive(ZipError::PASSWORD_REQUIRED) | ZipError::InvalidPassword => Self::Encrypted,
            ZipError::UnsupportedArchive(_) | ZipError::CompressionMethodNotSupported(_) => {
                Self::Unsupported(error.to_string())
            }
            _ => damaged(error),
        }
    }
}

fn damaged(error: impl ToString) -> FileError {
    FileError::Damaged(error.to_string())
}

pub struct Entry {
    pub index: usize,
    /// As the archive gives it, with `/` for `\`. It may be absolute or hold `..`.
    pub name: String,
    pub size: u64,
    pub kind: EntryKind,
}

#[derive(Clone, Copy, PartialEq)]
pub enum EntryKind {
    File,
    Encrypted,
    Folder,
    /// Or a device.
    Link,
}

pub enum Archive {
    Zip(ZipArchive<Box<dyn ReadSeek>>),
    /// Unpacked whole, since a tar file has no index.
    Tar {
        bytes: Vec<u8>,
        entries: Vec<TarEntry>,
    },
}

pub struct TarEntry {
    raw: RawEntry,
    /// Where its content lies in the archive's bytes.
    content: Range<usize>,
}

/// An entry whose name is not decoded yet.
#[derive(Clone)]
struct RawEntry {
    name: Vec<u8>,
    kind: EntryKind,
    size: u64,
}

impl Archive {
    /// Goes by the content, since a renamed archive is common.
    pub fn open(mut source: Box<dyn ReadSeek>) -> Result<Self, FileError> {
        let mut head = Vec::new();
        source.by_ref().take(TAR_MAGIC_END).read_to_end(&mut head)?;
        source.rewind()?;
        if let Some((_, format)) = UNSUPPORTED_FORMATS.iter().find(|(magic, _)| head.starts_with(magic)) {
            Err(FileError::Unsupported((*format).to_owned()))
        } else if head.starts_with(b"\x1f\x8b") {
            Self::tar(MultiGzDecoder::new(source))
        } else if head.ends_with(b"ustar") && !head.starts_with(b"PK\x03\x04") {
            Self::tar(source)
        } else {
            Self::zip(source)
        }
    }

    fn zip(mut source: Box<dyn ReadSeek>) -> Result<Self, FileError> {
        // The zip crate has no limit on its index, so a first reading is metered.
        let mut metered = Metered { source: &mut source, room: limits::ZIP_INDEX };
        let has_duplicates = ZipArchive::new(&mut metered).map(|archive| archive.has_duplicate_names());
        match has_duplicates {
            _ if metered.room == 0 => Err(damaged("its list of files is missing or too long")),
            Ok(true) => Err(FileError::DuplicateNames),
            Ok(false) => Ok(Self::Zip(ZipArchive::new(source)?)),
            Err(error) => Err(error.into()),
        }
    }

    fn tar(source: impl Read) -> Result<Self, FileError> {
        let mut bytes = Vec::new();
        source.take(limits::UNPACKED).read_to_end(&mut bytes).map_err(damaged)?;
        if bytes.len() as u64 == limits::UNPACKED {
            return Err(FileError::UnpacksTooLarge);
        }
        let mut entries = Vec::new();
        for entry in tar::Archive::new(Cursor::new(&bytes)).entries_with_seek().map_err(damaged)? {
            let entry = entry.map_err(|_| damaged("not a tar file, or cut short"))?;
            let kind = match entry.header().entry_type() {
                tar::EntryType::Regular => EntryKind::File,
                tar::EntryType::Directory => EntryKind::Folder,
                tar::EntryType::XGlobalHeader => continue,
                _ => EntryKind::Link,
            };
            let start = entry.raw_file_position() as usize;
            let content = start..start.saturating_add(entry.size() as usize);
            let raw = RawEntry { name: entry.path_bytes().into_owned(), kind, size: content.len() as u64 };
            entries.push(TarEntry { raw, content });
        }
        Ok(Self::Tar { bytes, entries })
    }

    pub fn entries(&self) -> Result<Vec<Entry>, FileError> {
        let raw_entries: Vec<RawEntry> = match self {
            Self::Tar { entries, .. } => entries.iter().map(|entry| entry.raw.clone()).collect(),
            Self::Zip(zip) => (0..zip.len()).map(|index| zip_entry(zip, index)).collect::<Result<_, _>>()?,
        };
        let decoder = NameDecoder::new(raw_entries.iter().map(|raw| &raw.name[..]));
        let mut entries = Vec::new();
        for (index, raw) in raw_entries.into_iter().enumerate() {
            // After decoding: in GBK the byte of `\` can be half of a character.
            let name = decoder.decode(&raw.name).replace('\\', "/");
            let kind = if name.ends_with('/') { EntryKind::Folder } else { raw.kind };
            entries.push(Entry { index, name, size: raw.size, kind });
        }
        Ok(entries)
    }

    pub fn read(&mut self, index: usize, limit: u64) -> Result<Vec<u8>, FileError> {
        match self {
            Self::Tar { bytes, entries } => {
                let found = entries
                    .get(index)
                    .and_then(|entry| bytes.get(entry.content.clone()))
                    .ok_or_else(|| damaged("cut short"))?;
                if found.len() as u64 > limit { Err(FileError::TooLarge(limit)) } else { Ok(found.to_vec()) }
            }
            Self::Zip(zip) => {
                let file = zip.by_index(index)?;
                if !matches!(file.compression(), Method::Stored | Method::Deflated | Method::Deflate64) {
                    return Err(FileError::Unsupported("a rare compression method".to_owned()));
                }
                let size = file.size();
                if size > limit {
                    return Err(FileError::TooLarge(limit));
                }
                // The limits were checked against the declared size, so no more than that is unpacked.
                let mut bytes = Vec::with_capacity(size as usize + 1);
                let length = file.take(size + 1).read_to_end(&mut bytes).map_err(damaged)?;
                if length as u64 == size { Ok(bytes) } else { Err(damaged("its size is not the one declared")) }
            }
        }
    }
}

fn zip_entry(zip: &ZipArchive<Box<dyn ReadSeek>>, index: usize) -> Result<RawEntry, FileError> {
    let entry = zip.by_index_data(index)?;
    let kind = if entry.is_symlink() {
        EntryKind::Link
    } else if entry.encrypted() {
        EntryKind::Encrypted
    } else {
        EntryKind::File
    };
    Ok(RawEntry { name: entry.name_raw().to_vec(), kind, size: entry.size() })
}

/// Fails once it has given `room` bytes.
struct Metered<'a> {
    source: &'a mut Box<dyn ReadSeek>,
    room: u64,
}

impl Read for Metered<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.room == 0 {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let length = self.source.read(buffer)?;
        self.room = self.room.saturating_sub(length as u64);
        Ok(length)
    }
}

impl Seek for Metered<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.source.seek(to)
    }

    fn stream_position(&mut self) -> io::Result<u64> {
        self.source.stream_position()
    }
}
