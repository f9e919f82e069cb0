//! Finds the loader and the shared libraries of a program, by reading it and never by running it.
//!
//! The program may be hostile, so whatever it names counts only if that is itself a shared object.

use std::collections::BTreeSet;
use std::ffi::{CStr, OsStr};
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use goblin::elf64::dynamic::{self, DT_NEEDED, DT_RPATH, DT_RUNPATH, DynamicInfo};
use goblin::elf64::header::{EI_CLASS, EI_DATA, ELFCLASS64, ELFDATA2LSB, ELFMAG, ET_DYN, Header, SIZEOF_EHDR};
use goblin::elf64::program_header::{PT_DYNAMIC, PT_INTERP, ProgramHeader};

/// The loader's index of the system's libraries.
pub const LOADER_CACHE: &str = "/etc/ld.so.cache";
/// Where the loader looks last, after its index.
const SYSTEM_FOLDERS: [&str; 5] = ["/lib64", "/usr/lib64", "/lib", "/usr/lib", "/usr/local/lib"];
/// The most that is read of the table that names a file's libraries.
const MAX_DYNAMIC_BYTES: u64 = 1 << 16;
const MAX_LIBRARIES: usize = 1024;

/// What must be readable for a program to start.
#[derive(Default)]
pub struct Dependencies {
    pub loader: Option<PathBuf>,
    pub libraries: BTreeSet<PathBuf>,
}

/// What `program` needs. That is nothing if it is static, or is no 64-bit little-endian ELF file.
pub fn dependencies(program: &Path) -> Dependencies {
    let Some(program) = ElfFile::read(program) else { return Dependencies::default() };
    let loader = program.loader.clone().filter(|path| read_shared_object(path).is_some());
    let search = LibrarySearch { program_folders: program.search_folders.clone(), cached: cached_libraries() };

    let mut libraries = BTreeSet::new();
    let mut to_visit = vec![program];
    while let Some(file) = to_visit.pop()
        && libraries.len() < MAX_LIBRARIES
    {
        for path in search.candidates(&file) {
            if !libraries.contains(&path)
                && let Some(library) = read_shared_object(&path)
            {
                libraries.insert(path);
                to_visit.push(library);
            }
        }
    }
    Dependencies { loader, libraries }
}

/// The places where the loader looks for any library of one program.
struct LibrarySearch {
    program_folders: Vec<PathBuf>,
    cached: Vec<PathBuf>,
}

impl LibrarySearch {
    /// The real path of every file that could be loaded as a library of `file`.
    ///
    /// The loader chooses among those of one name by the processor's features, so each has to be granted.
    fn candidates(&self, file: &ElfFile) -> Vec<PathBuf> {
        let mut paths = Vec::new();
        for name in &file.needed {
            paths.extend(file.search_folders.iter().map(|folder| folder.join(name)));
            paths.extend(self.program_folders.iter().map(|folder| folder.join(name)));
            paths.extend(self.cached.iter().filter(|path| path.ends_with(name)).cloned());
            paths.extend(SYSTEM_FOLDERS.map(|folder| Path::new(folder).join(name)));
        }
        paths.iter().filter_map(|path| path.canonicalize().ok()).collect()
    }
}

/// The paths in the loader's index. Every version of its format keeps them as C strings.
fn cached_libraries() -> Vec<PathBuf> {
    let cache = fs::read(LOADER_CACHE).unwrap_or_default();
    let paths = cache.split(|&byte| byte == 0).filter(|string| string.starts_with(b"/"));
    paths.map(|path| PathBuf::from(OsStr::from_bytes(path))).collect()
}

/// Whether this is a file that starts as a shared library does.
pub fn is_shared_object(path: &Path) -> bool {
    // Opening a FIFO would never end.
    let file = path.is_file().then(|| File::open(path).ok()).flatten();
    file.as_ref().and_then(read_header).is_some_and(|header| header.e_type == ET_DYN)
}

fn read_shared_object(path: &Path) -> Option<ElfFile> {
    ElfFile::read(path).filter(|file| file.is_shared_object)
}

/// What a program or a library asks of the loader.
#[derive(Default)]
struct ElfFile {
    is_shared_object: bool,
    loader: Option<PathBuf>,
    /// The names of its libraries.
    needed: Vec<PathBuf>,
    /// Where it asks for them to be looked for.
    search_folders: Vec<PathBuf>,
}

impl ElfFile {
    /// Reads the few tables that matter. `goblin::elf::Elf` would need the whole file, which can be hundreds of MiB.
    fn read(path: &Path) -> Option<Self> {
        let path = path.canonicalize().ok().filter(|path| path.is_file())?;
        let mut file = File::open(&path).ok()?;
        let header = read_header(&file)?;
        let mut segments = ProgramHeader::from_fd(&mut file, header.e_phoff, header.e_phnum.into()).ok()?;

        let mut elf = Self { is_shared_object: header.e_type == ET_DYN, ..Self::default() };
        for segment in &mut segments {
            match segment.p_type {
                PT_INTERP if elf.loader.is_none() => elf.loader = read_string(&file, segment.p_offset).map(Into::into),
                // `goblin` allocates whatever size the file claims.
                PT_DYNAMIC => segment.p_filesz = segment.p_filesz.min(MAX_DYNAMIC_BYTES),
                _ => {}
            }
        }

        let entries = dynamic::from_fd(&file, &segments).ok()?.unwrap_or_default();
        let string_table = DynamicInfo::new(&entries, &segments).strtab as u64;
        let own_folder = path.parent()?.to_string_lossy();
        let expand = |text: &str| PathBuf::from(text.replace("${ORIGIN}", &own_folder).replace("$ORIGIN", &own_folder));
        for entry in entries {
            let text = || read_string(&file, string_table.checked_add(entry.d_val)?);
            match entry.d_tag {
                DT_NEEDED => elf.needed.push(expand(&text()?)),
                DT_RPATH | DT_RUNPATH => elf.search_folders.extend(text()?.split(':').map(expand)),
                _ => {}
            }
        }
        Some(elf)
    }
}

/// The header, if this is a 64-bit little-endian ELF file.
fn read_header(file: &File) -> Option<Header> {
    let mut bytes = [0; SIZEOF_EHDR];
    file.read_exact_at(&mut bytes, 0).ok()?;
    if !bytes.starts_with(ELFMAG) || bytes[EI_CLASS] != ELFCLASS64 || bytes[EI_DATA] != ELFDATA2LSB {
        return None;
    }
    Header::parse(&bytes).ok()
}

/// The C string at `offset`, cut to the length of the longest path.
fn read_string(file: &File, offset: u64) -> Option<String> {
    const MAX_BYTES: usize = libc::PATH_MAX as usize;
    let mut buffer = [0; MAX_BYTES + 1];
    file.read_at(&mut buffer[..MAX_BYTES], offset).ok()?;
    Some(CStr::from_bytes_until_nul(&buffer).ok()?.to_string_lossy().into_owned())
}

#[cfg(test)]
#[cfg(target_os = "linux")]
mod tests {
    use super::*;

    #[test]
    fn a_program_needs_its_loader_and_the_c_library() {
        let found = dependencies(Path::new("/bin/sh"));
        assert!(found.loader.is_some());
        assert!(found.libraries.iter().any(|path| path.to_string_lossy().contains("libc")));
    }

    #[test]
    fn a_loader_that_is_no_shared_object_is_not_granted() {
        let loader = dependencies(Path::new("/bin/sh")).loader.unwrap();
        let name = loader.as_os_str().as_bytes();
        let mut program = fs::read("/bin/sh").unwrap();
        let position = program.windows(name.len()).position(|window| window == name).unwrap();
        let copy = tempfile::NamedTempFile::new().unwrap();
        fs::write(&copy, &program).unwrap();
        assert_eq!(dependencies(copy.path()).loader.as_ref(), Some(&loader));

        let not_a_loader = b"/etc/passwd\0";
        program[position..][..not_a_loader.len()].copy_from_slice(not_a_loader);
        fs::write(&copy, &program).unwrap();
        assert_eq!(dependencies(copy.path()).loader, None);
    }

    #[test]
    fn a_huge_number_anywhere_in_the_headers_adds_no_library() {
        let program = fs::read("/bin/sh").unwrap();
        let libraries = ElfFile::read(Path::new("/bin/sh")).unwrap().needed.len();
        let copy = tempfile::NamedTempFile::new().unwrap();
        fs::write(&copy, &program).unwrap();
        for position in (0..1024).step_by(8) {
            copy.as_file().write_all_at(&[0xff; 8], position as u64).unwrap();
            let damaged = ElfFile::read(copy.path()).unwrap_or_default();
            assert!(damaged.needed.len() <= libraries, "at {position}");
            copy.as_file().write_all_at(&program[position..][..8], position as u64).unwrap();
        }
    }
}
