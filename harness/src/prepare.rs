//! `--prepare`: does for the planner what needs Python, before any student runs.

mod plain;
mod reference;
mod suite;

use std::collections::BTreeMap;
use std::io::{self, BufWriter, Read, Write};
use std::path::Path;

use sealmark_planner::plan::{self, Item};
use sealmark_planner::prepare::{Mistake, Prepared, Reply, Request};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use crate::cli::Args;
use crate::error::Error;
use crate::frame::Part;
use crate::interpreter;
use crate::job::{Job, Report, Task};
use crate::kit::Kit;
use crate::lint;
use crate::site::Site;
use crate::worker::Worker;

#[derive(Deserialize)]
struct Vetted {
    mistakes: Vec<Mistake>,
    sizes: BTreeMap<String, u64>,
    /// For each unit.
    teacher_code: Vec<bool>,
}

pub fn run(args: &Args) -> Result<(), Error> {
    crate::shutdown::when_stdout_closes()?;
    let input = io::BufReader::new(io::stdin().take(plan::MAX_LINE_BYTES as u64));
    let request: Request = serde_json::from_reader(input).map_err(Error::Request)?;
    let python = args.python.as_deref().unwrap_or(Path::new(interpreter::DEFAULT));
    let with_sides = !request.items.iter().all(plain::is_plain);
    let site = Site::new(args, python, &request.bundle, &request.inputs, &request.items, with_sides)?;

    let mut worker = Worker::new(&site, 0)?;
    let mut reply = Reply { python: site.interpreter.executable.clone(), items: Vec::new(), mistakes: Vec::new() };
    for item in request.items {
        reply.items.push(prepare(&site, &mut worker, item, &mut reply.mistakes)?);
    }
    let mut output = BufWriter::new(io::stdout());
    serde_json::to_writer(&mut output, &reply)
        .map_err(io::Error::from)
        .and_then(|()| output.flush())
        .map_err(Error::Output)
}

fn prepare(
    site: &Site,
    worker: &mut Worker<'_>,
    mut item: Item,
    mistakes: &mut Vec<Mistake>,
) -> Result<Prepared, Error> {
    mistakes.extend(lint::mistake(site, &item).map(|message| Mistake { file: item.spec.clone(), line: None, message }));
    if plain::is_plain(&item) || suite::stands_alone(&item) {
        suite::list(site, worker, &mut item, mistakes)?;
        return Ok(Prepared { item, sizes: BTreeMap::new(), peaks: BTreeMap::new() });
    }
    let kit = Kit::load(&site.zones.bundle, item)?;
    let report = worker.run(Job::new(Task::Vet, &kit));
    let mut prepared = Prepared { item: kit.item, sizes: BTreeMap::new(), peaks: BTreeMap::new() };
    if let Some(message) = teachers_fault(&report)? {
        mistakes.push(Mistake { file: prepared.item.spec.clone(), line: None, message });
        return Ok(prepared);
    }
    let vetted: Vetted = parse(report.results.first())?;
    prepared.sizes = vetted.sizes;
    for (unit, teacher_code) in prepared.item.units.iter_mut().zip(vetted.teacher_code) {
        unit.teacher_code = teacher_code;
    }
    reference::answer(site, worker, &mut prepared, &vetted.mistakes, mistakes)?;
    if vetted.mistakes.is_empty() {
        suite::list(site, worker, &mut prepared.item, mistakes)?;
    }
    mistakes.extend(vetted.mistakes);
    Ok(prepared)
}

/// How the teacher's own code broke the job, if it did. A side that cannot start is no mistake in the bundle.
fn teachers_fault(report: &Report) -> Result<Option<String>, Error> {
    match &report.end.broken {
        Some(broken) if broken.part == Part::Spawn => Err(Error::Prepare(broken.message.clone())),
        broken => Ok(broken.as_ref().map(|broken| format!("while the teacher's code was checked, {}", broken.message))),
    }
}

fn parse<T: DeserializeOwned>(result: Option<&impl AsRef<RawValue>>) -> Result<T, Error> {
    let text = result.map_or("", |result| result.as_ref().get());
    serde_json::from_str(text)
        .map_err(|error| Error::Prepare(format!("the teacher side's result is not valid: {error}")))
}
