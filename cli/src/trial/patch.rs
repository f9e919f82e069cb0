//! Writes the difference between two folders in Git's form of the unified diff.

use std::collections::BTreeSet;
use std::fs::{self, File, Metadata};
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;
use std::time::{Duration, Instant};

use sealmark_formats::terminal::say;
use similar::udiff::UnifiedHunkHeader;
use similar::{Algorithm, capture_diff_slices_deadline, group_diff_ops};

use super::files::{self, GIT_LINK};
use super::{Error, binary_patch, cannot};

/// A larger file is named in a warning, and left out of the diff.
const MAX_FILE_MIB: u64 = 32;
const CONTEXT_LINES: usize = 3;
/// After this the diff of a file is still right, but no longer the shortest.
const TIME_TO_DIFF: Duration = Duration::from_secs(2);

/// A file or a link, before or after the command. A link's content is its target's name.
#[derive(PartialEq)]
struct FileVersion {
    git_mode: u32,
    content: Vec<u8>,
}

/// Writes what turns the folder `before` into the folder `after`, and says whether they differ.
pub fn write(out: &mut impl Write, before: &Path, after: &Path) -> Result<bool, Error> {
    let old_files = files::list_copy(before)?;
    let new_files = files::list_copy(after)?;
    let names: BTreeSet<_> = old_files.keys().chain(new_files.keys()).collect();
    let mut changed = false;
    for name in names {
        // As in Git, a folder shows only through the files in it.
        let old = old_files.get(name).filter(|metadata| !metadata.is_dir());
        let new = new_files.get(name).filter(|metadata| !metadata.is_dir());
        let old_path = before.join(name);
        let new_path = after.join(name);

        if old.is_some_and(is_too_large) || new.is_some_and(is_too_large) {
            let both_are_files = old.is_some_and(Metadata::is_file) && new.is_some_and(Metadata::is_file);
            let is_unchanged = both_are_files && same_content(&old_path, &new_path).map_err(cannot("read", name))?;
            if !is_unchanged {
                let name = name.display();
                say(format_args!("sealmark try: {name} changed, but is over {MAX_FILE_MIB} MiB and left out"));
                changed = true;
            }
            continue;
        }
        let old = read_version(&old_path, old).map_err(cannot("read", &old_path))?;
        let new = read_version(&new_path, new).map_err(cannot("read", &new_path))?;
        if old != new {
            write_change(out, name, old.as_ref(), new.as_ref()).map_err(Error::Stdout)?;
            changed = true;
        }
    }
    Ok(changed)
}

fn is_too_large(metadata: &Metadata) -> bool {
    metadata.len() > MAX_FILE_MIB << 20
}

/// `None`, given or returned, is a file that does not exist.
fn read_version(path: &Path, metadata: Option<&Metadata>) -> io::Result<Option<FileVersion>> {
    let Some(metadata) = metadata else { return Ok(None) };
    let content =
        if metadata.is_symlink() { fs::read_link(path)?.into_os_string().into_vec() } else { fs::read(path)? };
    Ok(Some(FileVersion { git_mode: files::git_mode(metadata), content }))
}

/// Compares two files without holding either in memory.
fn same_content(old_path: &Path, new_path: &Path) -> io::Result<bool> {
    let mut old = BufReader::new(File::open(old_path)?);
    let mut new = BufReader::new(File::open(new_path)?);
    loop {
        let old_bytes = old.fill_buf()?;
        let new_bytes = new.fill_buf()?;
        if old_bytes.is_empty() || new_bytes.is_empty() {
            return Ok(old_bytes.is_empty() && new_bytes.is_empty());
        }
        let length = old_bytes.len().min(new_bytes.len());
        if old_bytes[..length] != new_bytes[..length] {
            return Ok(false);
        }
        old.consume(length);
        new.consume(length);
    }
}

/// Writes one file's part of the diff. `None` is a file that does not exist.
fn write_change(
    out: &mut impl Write,
    name: &Path,
    old: Option<&FileVersion>,
    new: Option<&FileVersion>,
) -> io::Result<()> {
    if let (Some(old), Some(new)) = (old, new)
        && (old.git_mode == GIT_LINK) != (new.git_mode == GIT_LINK)
    {
        // Git has no way to turn a file into a link or back, but to delete the one and make the other.
        write_change(out, name, Some(old), None)?;
        return write_change(out, name, None, Some(new));
    }
    let old_name = quoted("a/", name);
    let new_name = quoted("b/", name);
    writeln!(out, "diff --git {old_name} {new_name}")?;
    match (old, new) {
        (None, Some(new)) => writeln!(out, "new file mode {:o}", new.git_mode)?,
        (Some(old), None) => writeln!(out, "deleted file mode {:o}", old.git_mode)?,
        (Some(old), Some(new)) if old.git_mode != new.git_mode => {
            writeln!(out, "old mode {:o}", old.git_mode)?;
            writeln!(out, "new mode {:o}", new.git_mode)?;
        }
        _ => {}
    }

    let old_content = old.map(|version| version.content.as_slice());
    let new_content = new.map(|version| version.content.as_slice());
    let old_bytes = old_content.unwrap_or_default();
    let new_bytes = new_content.unwrap_or_default();
    if old_bytes == new_bytes {
        return Ok(());
    }
    let (Some(old_text), Some(new_text)) = (as_text(old_bytes), as_text(new_bytes)) else {
        return binary_patch::write(out, old_content, new_content);
    };
    writeln!(out, "--- {}", if old.is_some() { &old_name } else { "/dev/null" })?;
    writeln!(out, "+++ {}", if new.is_some() { &new_name } else { "/dev/null" })?;
    write_hunks(out, old_text, new_text)
}

/// What could drive a terminal is not text.
fn as_text(content: &[u8]) -> Option<&str> {
    let text = str::from_utf8(content).ok()?;
    let has_control = text.chars().any(|character| character.is_control() && !character.is_ascii_whitespace());
    if has_control { None } else { Some(text) }
}

/// Lines end at a line feed alone, as they do for Git.
fn write_hunks(out: &mut impl Write, old_text: &str, new_text: &str) -> io::Result<()> {
    let old_lines: Vec<_> = old_text.split_inclusive('\n').collect();
    let new_lines: Vec<_> = new_text.split_inclusive('\n').collect();
    let deadline = Instant::now() + TIME_TO_DIFF;
    let edits = capture_diff_slices_deadline(Algorithm::Myers, &old_lines, &new_lines, Some(deadline));
    for hunk in group_diff_ops(edits, CONTEXT_LINES) {
        writeln!(out, "{}", UnifiedHunkHeader::new(&hunk))?;
        for line in hunk.iter().flat_map(|edit| edit.iter_changes(&old_lines, &new_lines)) {
            write!(out, "{}{}", line.tag(), line.value())?;
            if !line.value().ends_with('\n') {
                writeln!(out, "\n\\ No newline at end of file")?;
            }
        }
    }
    Ok(())
}

/// A name as Git writes it: in C's quotes, unless it is plain.
fn quoted(prefix: &str, name: &Path) -> String {
    let is_plain = |byte: &u8| byte.is_ascii_graphic() && !matches!(byte, b'"' | b'\\');
    let bytes = name.as_os_str().as_bytes();
    let mut escaped = prefix.to_owned();
    for byte in bytes {
        if is_plain(byte) || *byte == b' ' {
            escaped.push(char::from(*byte));
        } else {
            escaped += &format!("\\{byte:03o}");
        }
    }
    if bytes.iter().all(is_plain) { escaped } else { format!("\"{escaped}\"") }
}
