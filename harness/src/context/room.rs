//! What the limits that this process inherited, and the disk of TMPDIR, leave room for.
//!
//! A limit that student code meets in place of ours would cost marks. So each is raised as far as it goes, the run
//! takes fewer workers if that is enough, and otherwise it is refused before anything is graded.

use std::path::Path;
use std::{env, fs};

use rustix::fs::statvfs;
use rustix::process::{Resource, Rlimit, getrlimit, getuid, setrlimit};
use sealmark_formats::plan::{Item, Unit};

use super::limits::{self, MIB};
use super::shutdown;
use crate::error::Error;

/// The usual one. A smaller stack ends a deep recursion early, and each thread reserves a larger one in full.
const STACK_BYTES: u64 = 8 * MIB;
/// Address space for the interpreter, its libraries and its threads' stacks, besides the memory that is used.
const IDLE_ADDRESS_BYTES: u64 = 512 * MIB;
/// A student's threads, and a worker's own thread, fork servers and teacher sides.
const TASKS_PER_WORKER: u64 = limits::THREADS + 32;
/// The pipes to a worker's fork servers and sides. The harness needs as many again for itself.
const DESCRIPTORS_PER_WORKER: u64 = 64;
const KIB: u64 = 1 << 10;

pub struct Room {
    /// The resource that allows the fewest workers, if any is limited.
    scarcest: Option<Share>,
}

/// A resource that the workers share.
struct Share {
    workers: u64,
    /// Such as "`ulimit -u` leaves room for 100 more processes and threads".
    supply: String,
    /// What one worker needs, in the same unit.
    needed: u64,
    remedy: &'static str,
}

/// Gives this process, and all that it starts, whatever its hard limits allow.
pub fn raise_soft_limits() {
    let resources = [Resource::As, Resource::Data, Resource::Cpu, Resource::Fsize, Resource::Nofile, Resource::Nproc];
    for resource in resources {
        let maximum = getrlimit(resource).maximum;
        // Only macOS refuses this, for descriptors. The limit that stays is checked like any other.
        let _ = setrlimit(resource, Rlimit { current: maximum, maximum });
    }
    let stack = getrlimit(Resource::Stack);
    if stack.current.is_some() {
        let current = Some(STACK_BYTES.min(stack.maximum.unwrap_or(u64::MAX)));
        let _ = setrlimit(Resource::Stack, Rlimit { current, ..stack });
    }
}

impl Room {
    /// Fails unless there is room for one worker.
    pub fn measure(bundle: &Path, items: &[Item]) -> Result<Self, Error> {
        raise_soft_limits();
        let units = || items.iter().flat_map(|item| item.units.iter().map(move |unit| (item, unit)));
        let memory_bytes = units().map(|(_, unit)| unit.memory.bytes).max().unwrap_or(0);
        let address_bytes = memory_bytes.saturating_add(limits::VALUE_BYTES + IDLE_ADDRESS_BYTES);
        let cpu_seconds = units().map(|(item, unit)| cpu_seconds(item, unit)).max().unwrap_or(0);
        let data_bytes = items.iter().map(|item| teacher_bytes(bundle, item)).max().unwrap_or(0);
        let disk_bytes = limits::DISK_BYTES + MIB + data_bytes;

        require(Resource::As, 'v', address_bytes, KIB, "KiB of address space")?;
        require(Resource::Data, 'd', address_bytes, KIB, "KiB of data")?;
        require(Resource::Stack, 's', STACK_BYTES - 64 * KIB, KIB, "KiB of stack")?;
        require(Resource::Fsize, 'f', disk_bytes, KIB, "KiB for a file")?;
        require(Resource::Cpu, 't', cpu_seconds, 1, "s of CPU time")?;
        require(Resource::Nofile, 'n', limits::DESCRIPTORS, 1, "open files")?;

        let shares = [tasks(), descriptors()].into_iter().flatten().chain(disk(disk_bytes));
        match shares.min_by_key(|share| share.workers) {
            Some(Share { workers: 0, supply, needed, remedy }) => {
                Err(Error::NoRoom(format!("{supply}, and grading needs {needed}. {remedy}")))
            }
            scarcest => Ok(Self { scarcest }),
        }
    }

    /// How many of these workers there is room for. It warns if that is not all.
    pub fn workers(&self, wanted: usize) -> usize {
        let Some(share) = self.scarcest.as_ref().filter(|share| share.workers < wanted as u64) else { return wanted };
        let Share { workers, supply, needed, remedy } = share;
        shutdown::tell(format_args!(
            "warning: {supply}, and each worker needs {needed}, so this run has {workers} in place of {wanted}. {remedy}"
        ));
        *workers as usize
    }
}

/// A limit that binds each process by itself. `flag` is its letter in `ulimit`, which counts it in `unit`s.
fn require(resource: Resource, flag: char, needed: u64, unit: u64, noun: &str) -> Result<(), Error> {
    match getrlimit(resource).current {
        Some(limit) if limit < needed => Err(Error::NoRoom(format!(
            "`ulimit -{flag}` allows {} {noun}, and these tests need {}. Raise it, or grade from a shell without it",
            limit / unit,
            needed.div_ceil(unit)
        ))),
        _ => Ok(()),
    }
}

/// The most that a unit's student side may take in all.
fn cpu_seconds(item: &Item, unit: &Unit) -> u64 {
    let calls: f64 = unit.calls().map(|call| call.timeout).sum();
    let test = unit.settings.timeout.unwrap_or(item.timeout);
    (limits::IMPORT_SECONDS + limits::load_seconds(item.timeout) + calls.max(test)).ceil() as u64
}

fn teacher_bytes(bundle: &Path, item: &Item) -> u64 {
    item.teacher_files.keys().filter_map(|name| fs::metadata(bundle.join(name)).ok()).map(|file| file.len()).sum()
}

fn share(free: u64, needed: u64, supply: String, remedy: &'static str) -> Share {
    Share { workers: free / needed, supply, needed, remedy }
}

/// The limit counts every thread of the user's, and does not bind root.
fn tasks() -> Option<Share> {
    let limit = getrlimit(Resource::Nproc).current.filter(|_| !getuid().is_root())?;
    let free = limit.saturating_sub(users_tasks());
    let supply = format!("`ulimit -u` leaves room for {free} more processes and threads");
    Some(share(free, TASKS_PER_WORKER, supply, "Raise it, or end other programs"))
}

#[cfg(target_os = "linux")]
fn users_tasks() -> u64 {
    let processes = procfs::process::all_processes().into_iter().flatten().flatten();
    let own = processes.filter(|process| process.uid().is_ok_and(|uid| uid == getuid().as_raw()));
    own.filter_map(|process| process.stat().ok()).map(|stat| stat.num_threads.unsigned_abs()).sum()
}

/// Elsewhere the limit leaves threads out, so a worker's share has room for the user's other processes.
#[cfg(not(target_os = "linux"))]
fn users_tasks() -> u64 {
    0
}

fn descriptors() -> Option<Share> {
    let limit = getrlimit(Resource::Nofile).current?;
    let supply = format!("`ulimit -n` allows {limit} open files");
    Some(share(limit.saturating_sub(DESCRIPTORS_PER_WORKER), DESCRIPTORS_PER_WORKER, supply, "Raise it"))
}

/// A file system that has no fixed size reports no blocks, or no files, at all.
fn disk(needed_bytes: u64) -> Vec<Share> {
    const REMEDY: &str = "Set TMPDIR to a folder with more room";
    let folder = env::temp_dir();
    let Ok(disk) = statvfs(&folder) else { return Vec::new() };
    let mut shares = Vec::new();
    if disk.f_blocks > 0 {
        let free = disk.f_bavail.saturating_mul(disk.f_frsize) / MIB;
        shares.push(share(
            free,
            needed_bytes.div_ceil(MIB),
            format!("{} has {free} MiB free", folder.display()),
            REMEDY,
        ));
    }
    if disk.f_files > 0 {
        let supply = format!("{} has room for {} more files", folder.display(), disk.f_favail);
        shares.push(share(disk.f_favail, 2 * limits::DISK_FILES, supply, REMEDY));
    }
    shares
}
