//! Files that a side leaves in folders that every user can write to, such as `/tmp`, where the next could find them.

use std::collections::HashSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::workdir;

/// The search goes as deep as `/var/lib/php/sessions`.
const MAX_DEPTH: usize = 4;
/// These hold nothing that every user can add to, and are most of a machine's folders.
const SKIPPED: [&str; 3] = ["/proc", "/sys", "/usr"];
/// The search stays on the file systems of these. Any other may be a network's, and endless.
const LOCAL: [&str; 7] = ["/", "/dev", "/dev/shm", "/run", "/tmp", "/var", "/var/tmp"];
const OTHERS_SEARCH: u32 = 0o001;
const OTHERS_ADD: u32 = 0o003;

/// The folders that every user can add files to, outermost first. Those above the scratch folder are among them at any depth.
pub fn public_folders(scratch: &Path) -> Vec<PathBuf> {
    let has_bits = |folder: &Path, bits| fs::metadata(folder).is_ok_and(|found| found.mode() & bits == bits);
    let mut public: Vec<_> =
        scratch.ancestors().filter(|folder| has_bits(folder, OTHERS_ADD)).map(Path::to_owned).collect();

    let devices: HashSet<_> = LOCAL.iter().filter_map(|path| Some(fs::metadata(path).ok()?.dev())).collect();
    let mut waiting = vec![(PathBuf::from("/"), 0)];
    while let Some((folder, depth)) = waiting.pop() {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        for entry in entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())) {
            let path = entry.path();
            let Ok(found) = entry.metadata() else { continue };
            if found.mode() & OTHERS_SEARCH == 0 || SKIPPED.iter().any(|skipped| path == Path::new(skipped)) {
                continue;
            }
            if found.mode() & OTHERS_ADD == OTHERS_ADD && !public.contains(&path) {
                public.push(path.clone());
            }
            if depth + 1 < MAX_DEPTH && devices.contains(&found.dev()) {
                waiting.push((path, depth + 1));
            }
        }
    }
    public.sort_by_key(|folder| folder.components().count());
    public
}

/// Removes all that `users` own in these folders. None of their processes may be running student code.
pub fn remove(folders: &[PathBuf], users: &[u32]) -> io::Result<()> {
    for entry in folders.iter().flat_map(fs::read_dir).flatten().flatten() {
        match entry.metadata() {
            Ok(found) if !users.contains(&found.uid()) => {}
            Ok(found) if found.is_dir() => workdir::empty(&entry.path()).and_then(|()| fs::remove_dir(entry.path()))?,
            Ok(_) => fs::remove_file(entry.path())?,
            // Other programs' files come and go.
            Err(_) => {}
        }
    }
    Ok(())
}
