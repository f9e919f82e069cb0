//! Joins the records of a run's shards into the record that a single run would have written.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, Write};
use std::path::{Path, PathBuf};

use sealmark_formats::plan::{self, Shard};
use sealmark_formats::record::{self, Header, UnitResult};
use tracing::debug;

use crate::ledger::Position;
use crate::reader::{self, Reader};
use crate::writer::Writer;

/// How many missing shards a message names.
const MAX_MISSING_NAMED: usize = 20;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("{path}: {source}")]
    Read { path: PathBuf, source: reader::Error },
    #[error("{0} is not the record of a shard: give the results of runs with --shard")]
    NoShard(PathBuf),
    #[error("{first} and {other} are not shards of one run: {difference}. Run every shard with the same arguments")]
    DifferentRuns { first: PathBuf, other: PathBuf, difference: String },
    #[error("{first} and {other} are both shard {index}/{count}: give each shard once")]
    Twice { first: PathBuf, other: PathBuf, index: u32, count: u32 },
    #[error("missing shard {0}: run it with --shard, and merge again with its results")]
    Missing(String),
    #[error("{0} is not whole: finish that shard with --resume, and merge again")]
    Unfinished(PathBuf),
    #[error("the shards hold {found} of the class's {expected} units: run each shard on its whole plan")]
    TooFewUnits { found: u64, expected: u64 },
    #[error("cannot write the merged record: {0}")]
    Write(#[from] io::Error),
}

/// One shard's record, open after its header.
struct ShardRecord<'a> {
    path: &'a Path,
    shard: Shard,
    reader: Reader<BufReader<File>>,
}

/// `paths` are records, or results folders that hold them.
pub(crate) fn merge(paths: &[PathBuf], output: impl Write) -> Result<(), Error> {
    let Some((first_path, other_paths)) = paths.split_first() else { return Ok(()) };
    let (header, first) = ShardRecord::open(first_path)?;
    let count = first.shard.count;

    let mut by_index = BTreeMap::from([(first.shard.index, first)]);
    for path in other_paths {
        let (other_header, other) = ShardRecord::open(path)?;
        let difference = if other.shard.count == count {
            difference(&header, &other_header)
        } else {
            Some(format!("one is of {count} shards and the other of {}", other.shard.count))
        };
        if let Some(difference) = difference {
            return Err(Error::DifferentRuns { first: first_path.clone(), other: path.clone(), difference });
        }
        let index = other.shard.index;
        if let Some(earlier) = by_index.insert(index, other) {
            return Err(Error::Twice { first: earlier.path.into(), other: path.clone(), index, count });
        }
    }

    let missing = (1..=count).filter(|index| !by_index.contains_key(index));
    let missing: Vec<_> = missing.take(MAX_MISSING_NAMED).map(|index| format!("{index}/{count}")).collect();
    if !missing.is_empty() {
        return Err(Error::Missing(missing.join(", ")));
    }
    interleave(&header, by_index.into_values().collect(), output)
}

/// The first sign that two shards' headers are not from one run.
fn difference(first: &Header, other: &Header) -> Option<String> {
    if first.plan.items.len() != other.plan.items.len() {
        return Some("their bundles have different items".to_owned());
    }
    for (item, other_item) in first.plan.items.iter().zip(&other.plan.items) {
        if item.digest != other_item.digest {
            let name = &item.name;
            if item.has_auto_timeout() && other_item.has_auto_timeout() {
                return Some(format!(
                    "the tests or the time limits of {name:?} differ. For `timeout = \"auto\"` on machines with no \
                     common home folder, give the later shards --limits-from with the first one's results"
                ));
            }
            return Some(format!("their bundles differ in the tests, teacher files, seed or timeout of {name:?}"));
        }
    }
    if first.isolation != other.isolation {
        return Some("their isolation differs, since one ran with --no-sandbox".to_owned());
    }
    if first.sandbox.zip(other.sandbox).is_some_and(|(one, other)| one != other) {
        return Some("they ran in different sandboxes, which `sealmark doctor` names on each machine".to_owned());
    }
    if !is_same_class(&first.plan.students, &other.plan.students) {
        return Some("they have different students".to_owned());
    }
    if policy_text(first) != policy_text(other) {
        return Some("their assignment.toml differs".to_owned());
    }
    if first.interpreter.version != other.interpreter.version {
        return Some(format!("they ran Python {} and {}", first.interpreter.version, other.interpreter.version));
    }
    let mut tools = first.tools.iter().zip(&other.tools);
    if let Some((one, another)) = tools.find(|(one, another)| one.version != another.version) {
        return Some(format!("they used {:?} and {:?}", one.version, another.version));
    }
    if first.sealmark != other.sealmark {
        return Some(format!("they ran sealmark {} and {}", first.sealmark, other.sealmark));
    }
    None
}

/// Notes and the reasons for a review are not compared: they hold paths, which differ from machine to machine.
fn is_same_class(first: &[plan::Student], other: &[plan::Student]) -> bool {
    let is_same_student = |(one, other): (&plan::Student, &plan::Student)| {
        one.id == other.id && one.units == other.units && one.absence.is_some() == other.absence.is_some()
    };
    first.len() == other.len() && first.iter().zip(other).all(is_same_student)
}

fn policy_text(header: &Header) -> Option<&str> {
    header.plan.assignment.as_ref().map(|assignment| assignment.text.as_str())
}

/// Sorts the shards' next units, so that the one to write comes first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Turn {
    /// `None` for a unit that the header lacks. That sorts first, and the writer then refuses it.
    position: Option<Position>,
    /// An index into the records that are merged.
    record: usize,
}

/// Each shard is in the plan's order, so one unit of each is all that is held.
fn interleave(header: &Header, mut records: Vec<ShardRecord>, output: impl Write) -> Result<(), Error> {
    let mut writer = Writer::open(output, header)?;
    let mut next_units = BTreeMap::new();
    let mut to_read: Vec<usize> = (0..records.len()).collect();
    loop {
        for record in to_read.drain(..) {
            if let Some(unit) = records[record].next_unit()? {
                let position = writer.ledger().position(&unit).ok();
                next_units.insert(Turn { position, record }, unit);
            }
        }
        let Some((turn, unit)) = next_units.pop_first() else { break };
        writer.write(unit)?;
        to_read.push(turn.record);
    }

    let found = writer.ledger().closing().units;
    let expected = header.units();
    if found != expected {
        return Err(Error::TooFewUnits { found, expected });
    }
    writer.close()?;
    debug!(shards = records.len(), units = found, "merged the shards");
    Ok(())
}

impl<'a> ShardRecord<'a> {
    /// Also returns the header without its shard, which is the header that a single run would have had.
    fn open(path: &'a Path) -> Result<(Header, Self), Error> {
        let unreadable = |source| Error::Read { path: path.into(), source };
        let record_path = if path.is_dir() { path.join(record::FILE_NAME) } else { path.to_owned() };
        let file = File::open(record_path).map_err(|error| unreadable(error.into()))?;
        let (mut header, reader) = Reader::open(BufReader::new(file)).map_err(unreadable)?;
        let shard = header.plan.shard.take().ok_or_else(|| Error::NoShard(path.into()))?;
        debug!(?path, shard.index, shard.count, "opened a shard");
        Ok((header, Self { path, shard, reader }))
    }

    /// The next unit, or `None` at the end of a whole record.
    fn next_unit(&mut self) -> Result<Option<UnitResult>, Error> {
        let unit = self.reader.next_unit().map_err(|source| Error::Read { path: self.path.into(), source })?;
        if unit.is_none() && self.reader.closing().is_none() {
            return Err(Error::Unfinished(self.path.into()));
        }
        Ok(unit)
    }
}
