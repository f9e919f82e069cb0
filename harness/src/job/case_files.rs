//! The inputs and answers of `cases_from`. They stay in the bundle, and are read anew for each case.

use std::collections::HashMap;
use std::fs::{File, Metadata};
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use sealmark_formats::plan::{CaseFile, Item};
use sealmark_planner::{sha256_of_file, text};

use crate::error::Error;
use crate::workdir;

/// A file's size, and when it was last written.
type Stamp = (u64, Option<SystemTime>);

pub struct CaseFiles {
    bundle: PathBuf,
    /// By path, as of when each file was seen to be the plan's.
    stamps: HashMap<String, Stamp>,
}

impl CaseFiles {
    /// Refuses any file that is not what the plan was made from.
    pub fn check(bundle: &Path, item: &Item) -> Result<Self, Error> {
        let mut stamps = HashMap::new();
        for file in item.case_files() {
            if !workdir::stays_inside(&file.path) {
                return Err(Error::BadItem(item.name.clone()));
            }
            let path = bundle.join(&file.path);
            let unreadable = |source| Error::Read { path: path.clone(), source };
            stamps.insert(file.path.clone(), stamp(&path.metadata().map_err(unreadable)?));
            if sha256_of_file(&path).map_err(unreadable)? != file.sha256 {
                return Err(Error::Changed(path));
            }
        }
        Ok(Self { bundle: bundle.to_owned(), stamps })
    }

    pub fn open(&self, file: &CaseFile) -> io::Result<Box<dyn Read>> {
        let mut opened = File::open(self.bundle.join(&file.path))?;
        if self.stamps.get(&file.path) != Some(&stamp(&opened.metadata()?)) {
            return Err(io::Error::other(format!("{} was changed during the run: grade again", file.path)));
        }
        if !file.recode {
            return Ok(Box::new(opened));
        }
        let mut content = Vec::new();
        opened.read_to_end(&mut content)?;
        Ok(Box::new(Cursor::new(text::decode(&content).text)))
    }

    pub fn read(&self, file: &CaseFile) -> io::Result<Vec<u8>> {
        let mut content = Vec::new();
        self.open(file)?.read_to_end(&mut content)?;
        Ok(content)
    }
}

fn stamp(metadata: &Metadata) -> Stamp {
    (metadata.len(), metadata.modified().ok())
}
