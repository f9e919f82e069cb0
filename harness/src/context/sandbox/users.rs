//! The sandbox for root on a Linux without Landlock: file modes, under ids that nothing else has, and seccomp.
//!
//! Each worker has two ids, one for the student and one for the teacher.
//!
//! | | User | Group | Also in |
//! |---|---|---|---|
//! | a student's process | student | student | the run's |
//! | the teacher side | student | teacher | student, the tests' readers, the run's |
//! | a checker script or a linter | teacher | teacher | the tests' readers, the run's |
//!
//! The two sides of a unit pass each other files that only their owner can use, such as pytest's `tmp_path`. So they
//! share a user, and it is the group that keeps them apart: the kernel lets a process look into another only if both
//! ids match, and whatever is the teacher's alone lies in a folder of root's that only a group of theirs can enter.
//!
//! A policy's grants in the scratch folder are carried out by `handover`. For the rest, `closing` checks the modes
//! before anything runs, and the teacher's processes read a `mirror` of the tests. `strays` are removed after each unit.

mod closing;
mod handover;
mod mirror;
mod strays;

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex};

use sealmark_confine::users::{Lease, keep_own_files_private};
use sealmark_confine::{Account, Policy};
use sealmark_formats::frame::SandboxKind;
use sealmark_watchdog::{Allowance, Strays, WatchedProcess};
use tracing::debug;

use self::handover::Access;
use super::{Sandbox, Stages};
use crate::context::interpreter::Interpreter;
use crate::context::policies::Policies;
use crate::context::scratch::{self, Scratch};
use crate::context::shutdown::lock;
use crate::error::Error;

/// The watchdog lists each of them fifty times a second. Any further one is only emptied after each unit.
const MAX_WATCHED_FOLDERS: usize = 32;

pub(super) struct Users {
    stages: Stages,
    run_group: Lease,
    /// The group that can read the teacher's files.
    readers_group: Lease,
    /// Nothing can be started until this is known.
    places: Option<Places>,
    /// By the name of each one's folder in the scratch folder.
    workers: Mutex<HashMap<OsString, Arc<WorkerIds>>>,
}

struct Places {
    scratch: PathBuf,
    /// These two have their modes for the whole run.
    runtime: PathBuf,
    mirror: PathBuf,
    /// The folders of the machine that every user can write to.
    public_folders: Vec<PathBuf>,
}

struct WorkerIds {
    /// Its part of the scratch folder.
    folder: PathBuf,
    student: Lease,
    teacher: Lease,
    /// What has been opened to the student's group since the last unit ended.
    opened: Mutex<BTreeSet<PathBuf>>,
}

impl WorkerIds {
    fn remove_strays(&self, places: &Places) -> io::Result<()> {
        strays::remove(&places.public_folders, &[self.student.id(), self.teacher.id()])
    }
}

impl Users {
    pub fn new(stages: Stages) -> Result<Self, Error> {
        keep_own_files_private();
        let run_group = Lease::take()?;
        let readers_group = Lease::take()?;
        Ok(Self { stages, run_group, readers_group, places: None, workers: Mutex::default() })
    }

    fn places(&self) -> io::Result<&Places> {
        self.places.as_ref().ok_or_else(|| io::Error::other("the course has not been closed to other users"))
    }

    /// The ids of the worker that has `folder`.
    fn worker_of(&self, folder: Option<&Path>) -> io::Result<Arc<WorkerIds>> {
        let places = self.places()?;
        let name = folder.and_then(|folder| folder.strip_prefix(&places.scratch).ok()?.iter().next());
        let name = name.ok_or_else(|| io::Error::other("a sandbox's working folder is not a worker's"))?;
        let mut workers = lock(&self.workers);
        if let Some(worker) = workers.get(name) {
            return Ok(Arc::clone(worker));
        }
        let student = Lease::take().map_err(io::Error::other)?;
        let teacher = Lease::take().map_err(io::Error::other)?;
        debug!(worker = ?name, student = student.id(), teacher = teacher.id(), "leased two ids");
        let folder = places.scratch.join(name);
        let worker = Arc::new(WorkerIds { folder, student, teacher, opened: Mutex::default() });
        // A run that was killed may have had these ids.
        worker.remove_strays(places)?;
        workers.insert(name.to_owned(), Arc::clone(&worker));
        Ok(worker)
    }

    fn student_account(&self, student: u32) -> Account {
        Account { user: student, group: student, other_groups: vec![self.run_group.id()] }
    }

    fn teacher_side_account(&self, student: u32, teacher: u32) -> Account {
        let other_groups = vec![student, self.readers_group.id(), self.run_group.id()];
        Account { user: student, group: teacher, other_groups }
    }

    /// Under gVisor a process can open what any other of its user has open, such as a checker's input and verdict.
    fn tool_account(&self, teacher: u32) -> Account {
        Account { user: teacher, group: teacher, other_groups: vec![self.readers_group.id(), self.run_group.id()] }
    }

    /// Sets the modes that the policy's grants in the scratch folder call for, and returns the ids to run under.
    fn carry_out(&self, policy: &Policy) -> io::Result<Account> {
        let places = self.places()?;
        let worker = self.worker_of(policy.folder.as_deref())?;
        let (student, teacher) = (worker.student.id(), worker.teacher.id());
        let is_teachers = policy.read.iter().any(|grant| grant.starts_with(&places.mirror));
        let account = if !is_teachers {
            self.student_account(student)
        } else if policy.write.contains(&worker.folder.join(scratch::UNIT_FOLDER)) {
            self.teacher_side_account(student, teacher)
        } else {
            self.tool_account(teacher)
        };

        let readable = policy.read.iter().chain(&policy.execute).map(|grant| (grant, Access::Read));
        let writable = policy.write.iter().map(|grant| (grant, Access::Write));
        for (grant, access) in writable.chain(readable) {
            let is_settled = grant.starts_with(&places.runtime) || grant.starts_with(&places.mirror);
            if is_settled || !grant.starts_with(&places.scratch) || !grant.exists() {
                continue;
            }
            let mut opened = lock(&worker.opened);
            if !is_teachers {
                opened.insert(grant.clone());
            }
            let group = if opened.iter().any(|shared| grant.starts_with(shared)) {
                // What both sides have stays in the student's group, which the teacher side is in too.
                student
            } else if grant.starts_with(&worker.folder) {
                teacher
            } else {
                self.readers_group.id()
            };
            handover::open_way_to(grant, &places.scratch, self.run_group.id())?;
            handover::open(grant, account.user, group, access)?;
        }
        Ok(account)
    }
}

impl Sandbox for Users {
    fn kind(&self) -> Option<SandboxKind> {
        Some(SandboxKind::Users)
    }

    fn admit(&mut self, interpreter: &Interpreter, scratch: &Scratch, policies: &mut Policies) -> Result<(), Error> {
        let root = scratch.root();
        let in_scratch = |source| Error::Scratch { folder: root.to_owned(), source };
        let run_group = self.run_group.id();
        handover::close_leftovers(&scratch::of_other_runs(root), run_group).map_err(in_scratch)?;
        handover::open_way_to(&scratch.runtime(), root, run_group).map_err(in_scratch)?;
        handover::open(&scratch.runtime(), 0, run_group, Access::Read).map_err(in_scratch)?;

        // A teacher's process has every right that a student's has, and no worker's user has more than another's.
        let stand_in = Lease::take()?;
        let account = self.tool_account(stand_in.id());
        closing::close(&account, &policies.private_paths(root), interpreter, root)
            .map_err(|refusal| Error::Users(refusal.into()))?;

        let mirror = root.join("mirror");
        policies.move_teacher_files(|originals, left_out| mirror::copy(originals, left_out, &mirror))?;
        handover::open(&mirror, 0, self.readers_group.id(), Access::Read).map_err(in_scratch)?;

        let public_folders = strays::public_folders(root);
        debug!(?public_folders, "found the folders that every user can write to");
        self.places = Some(Places { scratch: root.to_owned(), runtime: scratch.runtime(), mirror, public_folders });
        Ok(())
    }

    fn command(&self, policy: &Policy, program: &Path) -> io::Result<Command> {
        let account = Some(self.carry_out(policy)?);
        Ok(self.stages.command(&Policy { account, ..policy.clone() }, program))
    }

    fn share_staged_files(&self, policy: &Policy) -> io::Result<()> {
        self.carry_out(policy).map(drop)
    }

    fn clean_up(&self, unit_folder: &Path) -> io::Result<()> {
        let worker = self.worker_of(Some(unit_folder))?;
        while let Some(grant) = lock(&worker.opened).pop_first() {
            handover::close(&grant)?;
        }
        worker.remove_strays(self.places()?)
    }

    fn watch(&self, pid: i32, allowance: Allowance) -> io::Result<WatchedProcess<'_>> {
        let mut strays = None;
        if let Some(disk) = &allowance.disk {
            let folders = self.places()?.public_folders.iter().take(MAX_WATCHED_FOLDERS).cloned().collect();
            strays = Some(Strays { folders, user: self.worker_of(Some(&disk.folder))?.student.id() });
        }
        self.stages.watch(pid, Allowance { strays, ..allowance })
    }
}

impl Drop for Users {
    fn drop(&mut self) {
        let Some(places) = &self.places else { return };
        for worker in lock(&self.workers).values() {
            // Whoever leases the ids next tries again.
            let _ = worker.remove_strays(places);
        }
    }
}
