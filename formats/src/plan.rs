//! The plan stream: one [`Header`] line, then one [`UnitPlan`] line a unit.
//!
//! Every optional field is left out when unset, so that a key added later changes no existing digest.

mod grader;
mod item;
mod program;
mod student;
mod value;

use std::collections::BTreeMap;
use std::io::{self, BufRead, Read};
use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

pub use self::grader::{Grader, GraderTests};
pub use item::*;
pub use program::*;
pub use student::*;
pub use value::Value;

/// The `format` of a plan's header.
pub const FORMAT: &str = "sealmark-plan";
/// The newest plan version that this release reads and writes.
pub const VERSION: u32 = 1;
/// The longest line of a plan. The header holds every case of the bundle, so it is the one that can come close.
pub const MAX_LINE_BYTES: usize = 512 << 20;

/// How the warning starts that lists who handed nothing in. An update drops it, since it may no longer hold.
pub const ABSENTEES_WARNING: &str = "on the roster, with no submission";

/// What is the same for every unit of a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    pub format: String,
    pub version: u32,
    /// The tests folder, absolute. Teacher files are named relative to it.
    pub bundle: PathBuf,
    /// Where the submissions came from. No side may read these.
    pub inputs: Vec<Input>,
    /// The resolved interpreter that checked the bundle.
    pub python: PathBuf,
    pub items: Vec<Item>,
    /// The whole class, ordered by id, even in the plan of one shard.
    pub students: Vec<Student>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub assignment: Option<Assignment>,
    /// The SHA-256 of each spec and test file in the tests folder, to tell later that the tests have changed.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub spec_files: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<Shard>,
    /// What the teacher should know about the inputs as a whole.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

/// One `SUBMISSIONS` argument.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Input {
    /// Absolute.
    pub path: PathBuf,
    /// The layout that was detected, such as `canvas`.
    pub layout: String,
}

/// `assignment.toml` as it was when the plan was made. Only the gradebook interprets it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Assignment {
    pub path: PathBuf,
    pub text: String,
}

/// `--shard I/N`, with `index` counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    pub index: u32,
    pub count: u32,
}

/// One unit of one item for one student.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UnitPlan<S = Submission> {
    pub student: String,
    pub item: String,
    /// An index into [`Item::units`].
    pub unit: usize,
    /// That unit's name, so that `grep` can find the line.
    pub name: String,
    pub submission: S,
}

impl Header {
    pub fn item(&self, name: &str) -> Option<&Item> {
        self.items.iter().find(|item| item.name == name)
    }

    /// The students whose units this plan has, each with its index in the class: all who have any, or a shard's.
    pub fn members(&self) -> impl Iterator<Item = (usize, &Student)> {
        let Shard { index, count } = self.shard.unwrap_or(Shard { index: 1, count: 1 });
        let graded = self.students.iter().enumerate().filter(|(_, student)| student.units > 0);
        graded.skip(index.saturating_sub(1) as usize).step_by(count.max(1) as usize)
    }

    /// The item and unit that a line of this plan refers to.
    pub fn locate(&self, plan: &UnitPlan) -> Option<(&Item, &Unit)> {
        let item = self.item(&plan.item)?;
        Some((item, item.units.get(plan.unit)?))
    }
}

/// The SHA-256 of some bytes, in hex.
pub fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// The SHA-256 of a value's JSON, in hex.
pub fn digest_of(value: &impl Serialize) -> String {
    // Plan types have only text keys, and paths that were checked to be UTF-8, so serialising cannot fail.
    sha256(&serde_json::to_vec(value).unwrap_or_default())
}

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("cannot read the plan: {0}")]
    Io(#[from] io::Error),
    #[error("the plan is empty: pipe the output of sealmark-planner in")]
    Empty,
    #[error("plan line {0} is longer than {MAX_LINE_BYTES} bytes")]
    TooLong(usize),
    #[error("plan line {line} is not valid ({source}): make the plan again with sealmark-planner")]
    Invalid { line: usize, source: serde_json::Error },
    #[error("plan line 1 is not a plan's header: keep the first line that sealmark-planner wrote")]
    NoHeader,
    #[error("the plan has format version {0}, and this release reads up to {VERSION}: upgrade sealmark")]
    Newer(u32),
    #[error("plan line {0} names a unit that the header does not have: keep lines with their own header")]
    Foreign(usize),
}

/// Reads a plan line by line.
pub struct Reader<R> {
    input: R,
    line: usize,
    text: Vec<u8>,
}

impl<R: BufRead> Reader<R> {
    /// Reads the header, and leaves the reader at the first unit.
    pub fn open(input: R) -> Result<(Header, Self), ReadError> {
        #[derive(Deserialize)]
        struct Stamp {
            format: String,
            version: u32,
        }

        let mut reader = Self { input, line: 0, text: Vec::new() };
        if !reader.advance()? {
            return Err(ReadError::Empty);
        }
        match reader.parse::<Stamp>() {
            Ok(stamp) if stamp.format == FORMAT && stamp.version > VERSION => Err(ReadError::Newer(stamp.version)),
            Ok(stamp) if stamp.format == FORMAT => {
                let header = reader.parse()?;
                reader.text = Vec::new();
                Ok((header, reader))
            }
            _ => Err(ReadError::NoHeader),
        }
    }

    /// The next unit, checked to belong to `header`.
    pub fn next_unit(&mut self, header: &Header) -> Result<Option<UnitPlan>, ReadError> {
        if !self.advance()? {
            return Ok(None);
        }
        let plan = self.parse()?;
        header.locate(&plan).ok_or(ReadError::Foreign(self.line))?;
        Ok(Some(plan))
    }

    /// Moves to the next line that is not blank.
    fn advance(&mut self) -> Result<bool, ReadError> {
        loop {
            self.line += 1;
            self.text.clear();
            match (&mut self.input).take(MAX_LINE_BYTES as u64 + 1).read_until(b'\n', &mut self.text)? {
                0 => return Ok(false),
                length if length > MAX_LINE_BYTES => return Err(ReadError::TooLong(self.line)),
                _ if self.text.trim_ascii().is_empty() => {}
                _ => return Ok(true),
            }
        }
    }

    fn parse<T: DeserializeOwned>(&self) -> Result<T, ReadError> {
        serde_json::from_slice(&self.text).map_err(|source| ReadError::Invalid { line: self.line, source })
    }
}
