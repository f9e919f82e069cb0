//! Joins the records of a run's shards into the record that a single run would have written.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use sealmark_formats::plan::{Shard, Student};

use crate::ledger::Place;
use crate::reader::{self, Reader};
use crate::record::{Header, Unit};
use crate::writer::Writer;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("{path}: {source}")]
    Read { path: PathBuf, source: reader::Error },
    #[error("{0} is not the record of a shard: give the results of runs with --shard")]
    NoShard(PathBuf),
    #[error("{first} and {other} are not shards of one run: {difference}. Run every shard with the same arguments")]
    Unlike { first: PathBuf, other: PathBuf, difference: String },
    #[error("{first} and {other} are both shard {index}/{count}: give each shard once")]
    Twice { first: PathBuf, other: PathBuf, index: u32, count: u32 },
    #[error("missing shard {0}: run it with --shard, and merge again with its results")]
    Missing(String),
    #[error("{0} is not whole: finish that shard with --resume, and merge again")]
    Unfinished(PathBuf),
    #[error("the shards hold {found} of the class's {expected} units: run each shard on its whole plan")]
    Short { found: u64, expected: u64 },
    #[error("cannot write the merged record: {0}")]
    Write(#[from] io::Error),
}

struct Part<'a, R> {
    path: &'a Path,
    reader: Reader<R>,
}

/// `paths` are records, or results folders that hold them.
pub(crate) fn merge(paths: &[PathBuf], output: impl Write) -> Result<(), Error> {
    let mut first: Option<(&Path, Header, u32)> = None;
    let mut parts = BTreeMap::new();
    for path in paths {
        let (mut header, reader) = open(path).map_err(|source| Error::Read { path: path.clone(), source })?;
        let Shard { index, count } = header.plan.shard.take().ok_or_else(|| Error::NoShard(path.clone()))?;
        match &first {
            None => first = Some((path, header, count)),
            Some((first, model, expected)) => {
                let split =
                    (count != *expected).then(|| format!("one is of {expected} shards and the other of {count}"));
                if let Some(difference) = split.or_else(|| difference(model, &header)) {
                    return Err(Error::Unlike { first: first.into(), other: path.clone(), difference });
                }
            }
        }
        if let Some(twin) = parts.insert(index, Part { path, reader }) {
            return Err(Error::Twice { first: twin.path.into(), other: path.clone(), index, count });
        }
    }
    let Some((_, header, count)) = first else { return Ok(()) };
    let missing = (1..=count).filter(|index| !parts.contains_key(index));
    let missing: Vec<_> = missing.take(20).map(|index| format!("{index}/{count}")).collect();
    if !missing.is_empty() {
        return Err(Error::Missing(missing.join(", ")));
    }
    interleave(&header, parts.into_values().collect(), output)
}

fn open(path: &Path) -> Result<(Header, Reader<BufReader<File>>), reader::Error> {
    let file = if path.is_dir() { File::open(path.join(crate::record::FILE_NAME)) } else { File::open(path) };
    Reader::open(BufReader::new(file?))
}

fn difference(first: &Header, other: &Header) -> Option<String> {
    let (ours, theirs) = (&first.plan, &other.plan);
    let entry = |student: &Student| (student.id.clone(), student.units, student.absence.is_some());
    let policy = |header: &Header| header.plan.assignment.as_ref().map(|assignment| assignment.text.clone());
    let changed = ours.items.iter().zip(&theirs.items).find(|(one, other)| one.digest != other.digest);
    Some(if ours.items.len() != theirs.items.len() {
        "their bundles have different items".to_owned()
    } else if let Some((item, _)) = changed {
        format!("their bundles differ in the tests, teacher files, seed or timeout of {:?}", item.name)
    } else if first.isolation != other.isolation {
        "their isolation differs, since one ran with --no-sandbox".to_owned()
    } else if !ours.students.iter().map(entry).eq(theirs.students.iter().map(entry)) {
        "they have different students".to_owned()
    } else if policy(first) != policy(other) {
        "their assignment.toml differs".to_owned()
    } else if first.interpreter.version != other.interpreter.version {
        format!("they ran Python {} and {}", first.interpreter.version, other.interpreter.version)
    } else if first.sealmark != other.sealmark {
        format!("they ran sealmark {} and {}", first.sealmark, other.sealmark)
    } else {
        return None;
    })
}

/// Each shard is in the plan's order, so one unit of each is all that is held.
fn interleave<R: BufRead>(header: &Header, mut parts: Vec<Part<R>>, output: impl Write) -> Result<(), Error> {
    let mut writer = Writer::open(output, header)?;
    let mut heads: BTreeMap<(Option<Place>, usize), Unit> = BTreeMap::new();
    let mut to_read: Vec<usize> = (0..parts.len()).collect();
    loop {
        for index in to_read.drain(..) {
            if let Some(unit) = parts[index].next_unit()? {
                heads.insert((writer.ledger.place(&unit).ok(), index), unit);
            }
        }
        let Some(((_, index), unit)) = heads.pop_first() else { break };
        writer.write(unit)?;
        to_read.push(index);
    }
    let (found, expected) = (writer.ledger.closing().units, header.units());
    if found != expected {
        return Err(Error::Short { found, expected });
    }
    Ok(writer.close()?)
}

impl<R: BufRead> Part<'_, R> {
    fn next_unit(&mut self) -> Result<Option<Unit>, Error> {
        match self.reader.next_unit().map_err(|source| Error::Read { path: self.path.into(), source })? {
            None if self.reader.closing().is_none() => Err(Error::Unfinished(self.path.into())),
            unit => Ok(unit),
        }
    }
}
