//! Has `sealmark-harness --prepare` do what needs Python, and completes the items with its reply.

use std::collections::{BTreeMap, HashSet};
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};
use std::{mem, thread};

use super::Bundle;
use crate::plan::{Case, Item, Target, digest_of};
use crate::prepare::{Mistake, Prepared, Reply, Request};
use crate::{BundleArgs, memory, sibling};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Sibling(#[from] sibling::Error),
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

impl Bundle {
    /// Completes the items, adds the mistakes that only Python finds, and returns the resolved interpreter.
    pub fn prepare(&mut self, options: &BundleArgs) -> Result<PathBuf, Error> {
        let mut items = mem::take(&mut self.items);
        for item in &mut items {
            let data_bytes = self.data_bytes(item);
            memory::size(item, data_bytes, &BTreeMap::new());
            memory::make_room_for_references(item);
        }
        let reply =
            ask(&Request { bundle: self.folder.root.clone(), inputs: self.folder.foreign.clone(), items }, options)?;
        self.mistakes.extend(reply.mistakes);
        self.items = reply.items.into_iter().map(|prepared| self.complete(prepared)).collect();
        Ok(reply.python)
    }

    fn complete(&mut self, Prepared { mut item, sizes, peaks }: Prepared) -> Item {
        let data_bytes = self.data_bytes(&item);
        memory::size(&mut item, data_bytes, &sizes);
        let mut lines = HashSet::new();
        for (unit, peak) in peaks.into_iter().filter_map(|(index, peak)| Some((item.units.get(index)?, peak))) {
            let line = unit.cases.first().and_then(|case| case.call.as_ref()?.line);
            if peak > unit.memory.bytes && lines.insert(line) {
                let (name, used, limit, basis) =
                    (&unit.name, peak.div_ceil(1 << 20), unit.memory.bytes >> 20, &unit.memory.basis);
                let message = format!(
                    "the reference for \"{name}\" used {used} MiB of memory, over the limit of {limit} MiB ({basis}): \
                     declare a larger `space`, or `memory_mb`"
                );
                self.mistakes.push(Mistake { file: item.spec.clone(), line, message });
            }
        }
        self.warnings.extend(judged_on_none(&item).into_iter().map(|name| {
            format!(
                "{}: the reference's {name} returns None in every case, so a function that does nothing passes. \
                 Add a return, or judge its effect with `expect_args`, `stdout` or `files`",
                item.spec
            )
        }));
        for unit in &mut item.units {
            let calls = unit.cases.iter_mut().filter_map(|case| case.call.as_mut());
            unit.setup.iter_mut().chain(calls).for_each(|call| call.line = None);
        }
        item.digest = digest_of(&item);
        item
    }
}

/// The functions of which nothing is ever expected but a reference's `None`.
fn judged_on_none(item: &Item) -> Vec<&str> {
    let mut functions = BTreeMap::new();
    for Case { call, expect, .. } in item.units.iter().flat_map(|unit| &unit.cases) {
        if let Some(Target::Function { name }) = call.as_ref().map(|call| &call.target) {
            let none = expect.answer.as_ref().is_some_and(|answer| answer.shown == "None");
            let more =
                expect.args.is_some() || expect.stdout.is_some() || expect.check.is_some() || !expect.files.is_empty();
            *functions.entry(name.as_str()).or_insert(true) &= none && !more;
        }
    }
    functions.into_iter().filter(|(_, always)| *always).map(|(name, _)| name).collect()
}

fn ask(request: &Request, options: &BundleArgs) -> Result<Reply, Error> {
    let mut text = serde_json::to_vec(request)?;
    text.push(b'\n');
    let mut command = Command::new(sibling::find("sealmark-harness")?);
    let mut harness = command
        .arg("--prepare")
        .args(options.harness_words())
        .env_remove(sibling::TOKEN_VARIABLE)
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
