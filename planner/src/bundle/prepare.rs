//! Has `sealmark-harness --prepare` do what needs Python, and completes the items with its reply.

use std::collections::{BTreeMap, HashSet};
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};
use std::{mem, thread};

use sealmark_formats::plan::{Case, Item, Target, digest_of};
use sealmark_formats::prepare::{Mistake, Prepared, Reply, Request};
use sealmark_formats::stage_exe;
use tracing::debug;

use super::load::Bundle;
use super::memory;
use crate::args::BundleArgs;
use crate::tests_folder::TestsFolder;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    NoHarness(#[from] stage_exe::Error),
    #[error("cannot run sealmark-harness --prepare: {0}")]
    Io(#[from] io::Error),
    /// The harness has given its reason on stderr.
    #[error("the bundle was not prepared")]
    Refused,
    #[error("sealmark-harness --prepare was ended ({0}): try again")]
    Ended(ExitStatus),
    #[error("cannot exchange the bundle with sealmark-harness --prepare: {0}")]
    Json(#[from] serde_json::Error),
}

/// Completes the items, adds the mistakes that only Python finds, and returns the resolved interpreter.
pub fn prepare(bundle: &mut Bundle, options: &BundleArgs) -> Result<PathBuf, Error> {
    let mut items = mem::take(&mut bundle.items);
    for item in &mut items {
        let data_bytes = bundle.folder.total_bytes(&item.data_files);
        memory::set_limits(item, data_bytes, &BTreeMap::new());
        memory::make_room_for_references(item);
    }
    debug!(items = items.len(), "asking the harness to prepare the bundle");
    let request = Request { items, ..empty_request(&bundle.folder) };
    let reply = ask_harness(&request, options)?;
    debug!(python = ?reply.python, mistakes = reply.mistakes.len(), "the harness prepared the bundle");
    bundle.mistakes.extend(reply.mistakes);
    bundle.warnings.extend(reply.warnings);
    for prepared in reply.items {
        add_item(bundle, prepared);
    }
    Ok(reply.python)
}

/// Those of these top-level modules that the interpreter has.
pub fn installed(folder: &TestsFolder, modules: &[String], options: &BundleArgs) -> Result<Vec<String>, Error> {
    debug!(?modules, "asking the harness what is installed");
    let request = Request { modules: modules.to_vec(), ..empty_request(folder) };
    Ok(ask_harness(&request, options)?.installed)
}

fn empty_request(folder: &TestsFolder) -> Request {
    Request { bundle: folder.root.clone(), inputs: folder.submissions.clone(), items: Vec::new(), modules: Vec::new() }
}

fn add_item(bundle: &mut Bundle, Prepared { mut item, sizes, peaks }: Prepared) {
    let data_bytes = bundle.folder.total_bytes(&item.data_files);
    memory::set_limits(&mut item, data_bytes, &sizes);
    bundle.mistakes.extend(references_over_limit(&item, &peaks));
    for name in functions_judged_on_none(&item) {
        bundle.warnings.push(format!(
            "{}: the reference's {name} returns None in every case, so a function that does nothing passes. \
             Add a return, or judge its effect with `expect_args`, `stdout` or `files`",
            item.spec
        ));
    }
    forget_lines(&mut item);
    item.digest = digest_of(&item);
    debug!(item = item.name, files = ?item.files, units = item.units.len(), item.digest, "finished an item");
    bundle.items.push(item);
}

/// A mistake for each written case whose reference needs more memory than students get. `peaks` is by unit.
fn references_over_limit(item: &Item, peaks: &BTreeMap<usize, u64>) -> Vec<Mistake> {
    let mut mistakes = Vec::new();
    let mut reported_lines = HashSet::new();
    for (&index, &peak) in peaks {
        let Some(unit) = item.units.get(index) else { continue };
        let line = unit.cases.first().and_then(|case| case.call.as_ref()?.line);
        if peak > unit.memory.bytes && reported_lines.insert(line) {
            let message = format!(
                "the reference for \"{name}\" used {used} MiB of memory, over the limit of {limit} MiB ({basis}): \
                 declare a larger `space`, or `memory_mb`",
                name = unit.name,
                used = peak.div_ceil(1 << 20),
                limit = unit.memory.bytes >> 20,
                basis = unit.memory.basis,
            );
            mistakes.push(Mistake { file: item.spec.clone(), line, message });
        }
    }
    mistakes
}

/// The functions of which nothing is ever expected but a reference's `None`.
fn functions_judged_on_none(item: &Item) -> Vec<&str> {
    let mut always_none = BTreeMap::new();
    for Case { call, expect, .. } in item.units.iter().flat_map(|unit| &unit.cases) {
        if let Some(Target::Function { name }) = call.as_ref().map(|call| &call.target) {
            let expects_none = expect.answer.as_ref().is_some_and(|answer| answer.shown == "None");
            let expects_more =
                expect.args.is_some() || expect.stdout.is_some() || expect.check.is_some() || !expect.files.is_empty();
            *always_none.entry(name.as_str()).or_insert(true) &= expects_none && !expects_more;
        }
    }
    always_none.retain(|_, always| *always);
    always_none.into_keys().collect()
}

/// A plan has no line numbers, so that moving a case changes no digest.
fn forget_lines(item: &mut Item) {
    for unit in &mut item.units {
        for call in unit.calls_mut() {
            call.line = None;
        }
    }
}

fn ask_harness(request: &Request, options: &BundleArgs) -> Result<Reply, Error> {
    let mut text = serde_json::to_vec(request)?;
    text.push(b'\n');
    let mut command = Command::new(stage_exe::find("sealmark-harness")?);
    let mut harness = command
        .arg("--prepare")
        .args(options.harness_words())
        .env_remove(stage_exe::TOKEN_VARIABLE)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    let input = harness.stdin.take();
    let output = thread::scope(|scope| {
        // A harness that stops reading has refused, and its status says so.
        scope.spawn(|| input.map(|mut input| input.write_all(&text)));
        harness.wait_with_output()
    })?;
    match output.status.code() {
        Some(0) => Ok(serde_json::from_slice(&output.stdout)?),
        Some(_) => Err(Error::Refused),
        None => Err(Error::Ended(output.status)),
    }
}
