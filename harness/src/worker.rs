//! One thread's folders and fork servers, and its rules for trying a job again.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use nix::sys::statvfs::statvfs;
use sealmark_planner::plan::{Item, Memory};

use crate::error::Error;
use crate::frame::{Broken, End, Finding, Frame, Isolation, Part};
use crate::job::{Conversation, Job, Report, Task, broken};
use crate::kit::{Kit, Reading, Work};
use crate::launcher::{Launcher, Role};
use crate::shutdown::lock;
use crate::site::Site;
use crate::student::{Process, Student};
use crate::teacher::Teacher;
use crate::{folder, limits};

/// Enough for two server deaths on each side, and then a cold start.
const MAX_ATTEMPTS: u32 = 6;

/// Its processes die with the thread that started them, so a worker stays on one thread.
pub struct Worker<'a> {
    site: &'a Site,
    /// The unit's folder. Both sides can write it.
    pub folder: PathBuf,
    /// The teacher side's own.
    private: PathBuf,
    resident: Option<Teacher>,
    /// The process that has just read the submission of the job to come.
    spare: Option<Process>,
    /// By the modules that they load.
    students: HashMap<Vec<String>, Launcher<'a>>,
    teachers: HashMap<(Role, Vec<String>), Launcher<'a>>,
}

impl From<Broken> for Report {
    fn from(broken: Broken) -> Self {
        Self { end: End { broken: Some(broken), ..End::default() }, ..Self::default() }
    }
}

impl<'a> Worker<'a> {
    pub fn new(site: &'a Site, number: usize) -> Result<Self, Error> {
        Ok(Self {
            site,
            folder: site.scratch.folder(&format!("{number}/unit"))?,
            private: site.scratch.folder(&format!("{number}/teacher"))?,
            resident: None,
            spare: None,
            students: HashMap::new(),
            teachers: HashMap::new(),
        })
    }

    /// Starts the interpreter for the resident teacher side, which shows that a side can start at all.
    pub fn warm_up(&mut self) -> io::Result<()> {
        let launcher = teacher_launcher(self.site, Role::Resident, &[], [&self.private, &self.folder], false);
        self.teachers.entry((Role::Resident, Vec::new())).or_insert(launcher).make_ready()
    }

    /// Runs one of the item's units on a submission, which is read first if that has not been done.
    pub fn run_unit(&mut self, task: Task, kit: &Kit, work: &Work, unit: usize) -> Report {
        let reading = match self.read(kit, work, task != Task::Rules) {
            Ok(reading) => reading,
            Err(broken) => return broken.into(),
        };
        let memory = (task != Task::Rules).then_some(&kit.item.units[unit].memory);
        let preload = work.preload.load(Ordering::Relaxed);
        self.run(Job {
            unit: Some(unit),
            work: Some(work),
            reading: Some(&reading),
            memory,
            preload,
            ..Job::new(task, kit)
        })
    }

    fn read(&mut self, kit: &Kit, work: &Work, spares: bool) -> Result<Arc<Reading>, Broken> {
        let mut slot = lock(&work.reading);
        if let Some(reading) = &*slot {
            return Ok(reading.clone());
        }
        let memory = Memory { bytes: limits::READER_BYTES, ..Memory::default() };
        let mut report = self.run(Job { work: Some(work), memory: Some(&memory), spares, ..Job::new(Task::Read, kit) });
        let (None, Some(reading)) = (&report.end.broken, report.results.pop()) else {
            self.spare = None;
            let why = report.end.broken.map_or_else(String::new, |broken| broken.message);
            return Err(broken(Part::Spawn, format!("the submission could not be read: {why}")));
        };
        let reading = slot.insert(Arc::new(reading.into()));
        kit.keep_reading(&work.digest, reading);
        Ok(reading.clone())
    }

    /// Runs a job, again if what went wrong may have been the machine's doing.
    pub fn run(&mut self, mut job: Job<'_>) -> Report {
        let mut doubted = false;
        for attempt in 1.. {
            let mut report = self.attempt(job).unwrap_or_else(|error| broken(Part::Spawn, error).into());
            // Without a sandbox, student code can end any of the processes around it.
            if let Some(broken) = &mut report.end.broken
                && broken.student_ran
                && self.site.zones.isolation == Isolation::Unisolated
            {
                broken.part = Part::Stream;
            }
            if self.ran_out_of_disk(&report) {
                return broken(Part::Spawn, "the disk of the scratch folder is full: set TMPDIR to one with room")
                    .into();
            }
            if report.unready && job.preload && attempt > 1 {
                job.preload = false;
                job.work.inspect(|work| work.preload.store(false, Ordering::Relaxed));
            }
            let again = match report.end.broken.as_ref().map(|broken| broken.part) {
                Some(Part::Spawn) => true,
                None if !report.killed => false,
                // A process that is killed from outside is not killed twice. One that ends itself is.
                _ => !std::mem::replace(&mut doubted, true),
            };
            if !again || attempt == MAX_ATTEMPTS {
                return report;
            }
        }
        unreachable!("the last attempt returns")
    }

    /// Whether a failure may be down to the disk having less room than the student is allowed.
    fn ran_out_of_disk(&self, report: &Report) -> bool {
        report.frames.iter().any(|frame| match frame {
            Frame::Verdict(verdict) if matches!(verdict.finding, Finding::Failed(_)) => {
                let said_so = verdict.detail.message.as_ref().is_some_and(|text| text.contains("No space left"));
                let needed = if said_so { limits::DISK_BYTES } else { 1 };
                // A file system that has no fixed size reports no blocks at all.
                statvfs(&self.folder)
                    .is_ok_and(|disk| disk.blocks() > 0 && disk.blocks_available() * disk.fragment_size() < needed)
            }
            _ => false,
        })
    }

    fn attempt(&mut self, job: Job<'_>) -> io::Result<Report> {
        let (site, item) = (self.site, &job.kit.item);
        let spare = self.spare.take();
        let fresh = job.runs_teacher_code();
        let key = match job.task {
            // Vetting reports a library that does not import, so it must start without them.
            Task::Vet => (Role::Resident, Vec::new()),
            _ if fresh => (Role::Teacher, teacher_modules(job)),
            _ => (Role::Resident, Vec::new()),
        };
        let teachers = self.teachers.entry(key).or_insert_with_key(|(role, modules)| {
            teacher_launcher(site, *role, modules, [&self.private, &self.folder], job.is_suite())
        });
        let mut teacher = match self.resident.take_if(|_| !fresh) {
            Some(resident) => resident,
            None => Teacher::start(site, teachers, fresh.then_some(&self.private))?,
        };

        let student = job.memory.zip(job.work).map(|(memory, work)| {
            let students = self.students.entry(student_modules(item)).or_insert_with_key(|modules| {
                Launcher::new(site, Role::Student, site.zones.student(&self.folder), modules)
            });
            let process = spare.map(Ok).unwrap_or_else(|| {
                students.make_ready()?;
                folder::stage(&self.folder, &work.files)?;
                Process::start(students)
            })?;
            io::Result::Ok((Student::new(site, process, memory, &self.folder, &work.files), students))
        });
        let mut report = match student.transpose() {
            Ok(student) => {
                let (folder, report) = (&self.folder, Report::default());
                Conversation { site, job, folder, teacher: &mut teacher, student, report }.run(&mut self.spare)
            }
            Err(error) => broken(Part::Spawn, error).into(),
        };

        match &mut report.end.broken {
            None if !fresh => {
                self.resident = Some(teacher);
                return Ok(report);
            }
            Some(broken) if teacher.overran(site) => {
                broken.message = "the teacher side passed its limit of memory, disk or threads".into();
            }
            _ => {}
        }
        if let (Err(error), Some(broken)) = (teacher.end(site, teachers), &mut report.end.broken) {
            (broken.part, broken.message) = (Part::Spawn, error.to_string());
        }
        folder::empty(&self.private)?;
        Ok(report)
    }
}

fn teacher_launcher<'a>(
    site: &'a Site,
    role: Role,
    modules: &[String],
    [private, unit]: [&Path; 2],
    for_suites: bool,
) -> Launcher<'a> {
    let mut policy = site.zones.teacher(private);
    // It reads the files that the student's code left, and a teacher's setup may put some there.
    policy.write.push(unit.to_owned());
    if for_suites && !site.is_cold() {
        policy.env.insert("SEALMARK_SUITES".into(), site.suites.clone());
    }
    Launcher::new(site, role, policy, modules)
}

/// What the student server loads. It depends on the item alone, so a reader and the unit after it have one server.
fn student_modules(item: &Item) -> Vec<String> {
    let for_suites = (!item.suite.is_empty()).then(|| "_sealmark.suite.student_side.conversation".to_owned());
    item.allowed_imports.iter().cloned().chain(for_suites).collect()
}

/// What the server for an item's teacher code loads.
fn teacher_modules(job: Job<'_>) -> Vec<String> {
    let own = if job.is_suite() { "_sealmark.suite.teacher_side.unit" } else { "_sealmark.judge.checkers" };
    [&[own, "inspect"].map(str::to_owned), job.kit.item.allowed_imports.as_slice()].concat()
}

impl Drop for Worker<'_> {
    fn drop(&mut self) {
        if let (Some(teacher), Some(launcher)) =
            (self.resident.take(), self.teachers.get_mut(&(Role::Resident, Vec::new())))
        {
            let _ = teacher.end(self.site, launcher);
        }
    }
}
