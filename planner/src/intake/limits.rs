//! How much intake reads. docs/inputs.md lists these.

/// One Python file, or the code of one notebook.
pub const SOURCE: u64 = 4 << 20;
/// The characters of one text cell that the report shows, of its label, and the bytes of all of a notebook's.
pub const CELL_TEXT: usize = 10_000;
pub const CELL_LABEL: usize = 100;
pub const NOTEBOOK_TEXT: usize = 100_000;
/// Any one file, such as a notebook with its pictures.
pub const FILE: u64 = 32 << 20;
/// What comes along with the graded files into each unit's folder.
pub const STAGED_BYTES: u64 = 32 << 20;
pub const STAGED_FILES: usize = 500;
/// All the files and folders of one student.
pub const ENTRIES: usize = 10_000;
/// What one student's archives unpack to, together. Also a whole tar file, which is unpacked in memory.
pub const UNPACKED: u64 = 64 << 20;
/// An archive inside another, which is held in memory.
pub const INNER_ARCHIVE: u64 = 128 << 20;
/// Archives inside each other, within one submission.
pub const ARCHIVE_DEPTH: usize = 3;
pub const FOLDER_DEPTH: usize = 32;
/// A zip's list of contents. Parsed, it takes several times as much memory.
pub const ZIP_INDEX: u64 = 16 << 20;
/// Gradescope's `submission_metadata.yml`.
pub const METADATA: u64 = 256 << 20;

pub fn mib(bytes: u64) -> String {
    format!("{} MiB", bytes >> 20)
}
