//! Lists and reads zip and tar files, in memory and within limits.

use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::ops::Range;

use flate2::read::MultiGzDecoder;
use zip::result::ZipError;
use zip::{CompressionMethod as Method, ZipArchive};

use super::limits::{self, mib};
use super::names::Decoder;

pub trait Source: Read + Seek {}
impl<T: Read + Seek> Source for T {}

/// Why a file cannot be read. Each reads on from the file's name.
#[derive(Debug, thiserror::Error)]
pub enum Flaw {
    #[error("cannot be read: {0}")]
    Io(#[from] io::Error),
    #[error("is not a regular file")]
    Special,
    #[error("is larger than the limit of {}", mib(*.0))]
    TooLarge(u64),
    #[error("unpacks to more than the limit of {}", mib(limits::UNPACKED))]
    Bomb,
    #[error("is damaged ({0})")]
    Damaged(String),
    #[error("is encrypted with a password")]
    Encrypted,
    #[error("is in an unsupported format ({0}): unpack it by hand")]
    Unsupported(String),
    #[error("holds two files of the same name: unpack it by hand")]
    Twins,
    #[error("is not a readable notebook ({0})")]
    Notebook(String),
    #[error("{}", crate::text::NOT_TEXT)]
    NotText,
}

impl From<ZipError> for Flaw {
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

fn damaged(error: impl ToString) -> Flaw {
    Flaw::Damaged(error.to_string())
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
    Zip(ZipArchive<Box<dyn Source>>),
    Tar { bytes: Vec<u8>, entries: Vec<(Vec<u8>, EntryKind, Range<usize>)> },
}

impl Archive {
    /// Goes by the content, since a renamed archive is common.
    pub fn open(mut source: Box<dyn Source>) -> Result<Self, Flaw> {
        let mut head = Vec::new();
        source.by_ref().take(262).read_to_end(&mut head)?;
        source.rewind()?;
        let others = [
            (&b"Rar!"[..], "RAR"),
            (b"7z\xbc\xaf", "7z"),
            (b"BZh", "bzip2"),
            (b"\xfd7zXZ", "xz"),
            (b"\x28\xb5\x2f\xfd", "zstd"),
        ];
        if let Some((_, format)) = others.iter().find(|(magic, _)| head.starts_with(magic)) {
            Err(Flaw::Unsupported((*format).to_owned()))
        } else if head.starts_with(b"\x1f\x8b") {
            Self::tar(MultiGzDecoder::new(source))
        } else if head.ends_with(b"ustar") && !head.starts_with(b"PK\x03\x04") {
            Self::tar(source)
        } else {
            Self::zip(source)
        }
    }

    fn zip(mut source: Box<dyn Source>) -> Result<Self, Flaw> {
        // The zip crate has no limit on its index, so a first reading is metered.
        let mut metered = Metered { source: &mut source, room: limits::ZIP_INDEX };
        let twins = ZipArchive::new(&mut metered).map(|archive| archive.has_duplicate_names());
        match twins {
            _ if metered.room == 0 => Err(damaged("its list of files is missing or too long")),
            Ok(true) => Err(Flaw::Twins),
            Ok(false) => Ok(Self::Zip(ZipArchive::new(source)?)),
            Err(error) => Err(error.into()),
        }
    }

    fn tar(source: impl Read) -> Result<Self, Flaw> {
        let mut bytes = Vec::new();
        if source.take(limits::UNPACKED).read_to_end(&mut bytes).map_err(damaged)? as u64 == limits::UNPACKED {
            return Err(Flaw::Bomb);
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
            entries.push((entry.path_bytes().into_owned(), kind, start..start.saturating_add(entry.size() as usize)));
        }
        Ok(Self::Tar { bytes, entries })
    }

    pub fn entries(&self) -> Result<Vec<Entry>, Flaw> {
        let raw: Vec<(Vec<u8>, EntryKind, u64)> = match self {
            Self::Tar { entries, .. } => {
                entries.iter().map(|(name, kind, at)| (name.clone(), *kind, at.len() as u64)).collect()
            }
            Self::Zip(zip) => (0..zip.len()).map(|index| zip_entry(zip, index)).collect::<Result<_, _>>()?,
        };
        let decoder = Decoder::new(raw.iter().map(|(name, ..)| &name[..]));
        let entries = raw.into_iter().enumerate().map(|(index, (name, kind, size))| {
            // After decoding: in GBK the byte of `\` can be half of a character.
            let name = decoder.decode(&name).replace('\\', "/");
            Entry { index, size, kind: if name.ends_with('/') { EntryKind::Folder } else { kind }, name }
        });
        Ok(entries.collect())
    }

    pub fn read(&mut self, index: usize, limit: u64) -> Result<Vec<u8>, Flaw> {
        match self {
            Self::Tar { bytes, entries } => {
                let found = entries
                    .get(index)
                    .and_then(|(.., at)| bytes.get(at.clone()))
                    .ok_or_else(|| damaged("cut short"))?;
                if found.len() as u64 > limit { Err(Flaw::TooLarge(limit)) } else { Ok(found.to_vec()) }
            }
            Self::Zip(zip) => {
                let file = zip.by_index(index)?;
                if !matches!(file.compression(), Method::Stored | Method::Deflated | Method::Deflate64) {
                    return Err(Flaw::Unsupported("a rare compression method".to_owned()));
                }
                let size = file.size();
                if size > limit {
                    return Err(Flaw::TooLarge(limit));
                }
                // The limits were checked against the declared size, so no more than that is unpacked.
                let mut bytes = Vec::with_capacity(size as usize + 1);
                let length = file.take(size + 1).read_to_end(&mut bytes).map_err(damaged)?;
                if length as u64 == size { Ok(bytes) } else { Err(damaged("its size is not the one declared")) }
            }
        }
    }
}

fn zip_entry(zip: &ZipArchive<Box<dyn Source>>, index: usize) -> Result<(Vec<u8>, EntryKind, u64), Flaw> {
    let entry = zip.by_index_data(index)?;
    let kind = match (entry.is_symlink(), entry.encrypted()) {
        (true, _) => EntryKind::Link,
        (_, true) => EntryKind::Encrypted,
        _ => EntryKind::File,
    };
    Ok((entry.name_raw().to_vec(), kind, entry.size()))
}

/// Fails once it has given `room` bytes.
struct Metered<'a> {
    source: &'a mut Box<dyn Source>,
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
