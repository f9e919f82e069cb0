//! Keeps the limits that `timeout = "auto"` gave in an earlier run, since no two timings are quite the same.
//!
//! `--resume` and `--update` take them from the results folder. The shards of one run share them through the user's
//! cache folder, or through `--limits-from` where their machines share none.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::iter;
use std::path::{Path, PathBuf};

use sealmark_formats::cache::Entry;
use sealmark_formats::plan::{self, Item, digest_of};
use sealmark_formats::record;

/// Gives each item the limits of the first of these records that has the same tests, and a new digest.
pub fn adopt(items: &mut [Item], records: &[PathBuf], is_shard: bool, warnings: &mut Vec<String>) {
    if !items.iter().any(Item::has_auto_timeout) {
        return;
    }
    let mut earlier = Vec::new();
    for path in records {
        match items_in(path) {
            Ok(items) => earlier.extend(items),
            Err(error) => warnings.push(format!("no time limits are taken from {}: {error}", path.display())),
        }
    }
    for item in items.iter_mut().filter(|item| item.has_auto_timeout()) {
        if is_shard && let Some(shared) = shared_between_shards(item) {
            copy_limits(&shared, item);
        }
        for earlier in earlier.iter().rev() {
            copy_limits(earlier, item);
        }
        item.digest = digest_of(&Item { digest: String::new(), ..item.clone() });
    }
}

/// The items of a record, or of a journal's latest run. A results folder stands for its record.
fn items_in(path: &Path) -> io::Result<Vec<Item>> {
    let path = if path.is_dir() { path.join(record::FILE_NAME) } else { path.to_owned() };
    let is_record = path.ends_with(record::FILE_NAME);
    let mut reader = BufReader::new(File::open(path)?);
    let next_line = || {
        let mut line = Vec::new();
        let length = reader.by_ref().take(plan::MAX_LINE_BYTES as u64).read_until(b'\n', &mut line).ok()?;
        (length > 0).then_some(line)
    };
    let lines = iter::from_fn(next_line).take(if is_record { 1 } else { usize::MAX });
    let header = lines.filter_map(|line| serde_json::from_slice::<record::Header>(&line).ok()).last();
    header.map(|header| header.plan.items).ok_or_else(|| io::Error::other("it is not a record"))
}

/// The item as the first shard to get here timed it.
fn shared_between_shards(item: &Item) -> Option<Item> {
    let entry = Entry::new("limits", digest_of(&without_limits(item)))?;
    entry.write_if_absent(&serde_json::to_vec(item).ok()?);
    serde_json::from_slice(&entry.read()?).ok()
}

/// Copies the limits of each unit that is the same in both, but for its limits.
fn copy_limits(earlier: &Item, item: &mut Item) {
    let digests = without_limits(earlier).unit_digests();
    let earlier_units: HashMap<_, _> = digests.into_iter().zip(&earlier.units).collect();
    let digests = without_limits(item).unit_digests();
    for (digest, unit) in digests.iter().zip(&mut item.units) {
        if let Some(earlier_unit) = earlier_units.get(digest) {
            unit.clone_from(earlier_unit);
            item.timeout = earlier.timeout;
        }
    }
}

fn without_limits(item: &Item) -> Item {
    let mut item = Item { digest: String::new(), ..item.clone() };
    if item.auto_timeout.is_some() {
        item.timeout = 0.0;
    }
    for unit in &mut item.units {
        if unit.settings.auto_timeout.is_some() {
            unit.settings.timeout = None;
        }
        for call in unit.calls_mut().filter(|call| call.auto_timeout.is_some()) {
            call.timeout = 0.0;
        }
    }
    item
}
