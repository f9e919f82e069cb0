//! The programs that a suite's tests start. Each runs in a student's sandbox of its own, in the unit's folder.
//!
//! The test gets the other ends of a program's pipes, and one more on which the host tells how it ends. The host keeps
//! its limits, and ends it with the unit. `suite/teacher_side/processes.py` is the test's half.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, PipeWriter, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{env, mem};

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::sys::signal::Signal;
use sealmark_confine::{Policy, Processes};
use sealmark_watchdog::{Allowance, ProcessState, Stopwatch, WatchedProcess};
use serde::Serialize;

use crate::context::sandbox::Launch;
use crate::context::{RunContext, limits};
use crate::job::built::sanitizer;
use crate::job::unit::RunningUnit;
use crate::process::ProcessError;
use crate::process::judge::messages::ProgramToStart;
use crate::process::program::{Exit, Program};
use crate::process::student::{Budget, Stop};
use crate::workdir;

/// How many may run at once.
const MAX_PROGRAMS: usize = 16;
/// What a shell, a compiler or another of the system's programs may start, besides the spec's `processes`.
const HELPER_PROCESSES: u64 = 16;
/// An interpreter's own memory.
const IDLE_BYTES: u64 = 32 * limits::MIB;
/// No pipe of the host's announces a program's end, so it looks this often.
const LOOK_EVERY: Duration = Duration::from_millis(2);
/// The test hears of a program's wait for a core in steps of this.
const QUEUEING_STEP: Duration = Duration::from_millis(50);

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Answer {
    /// The process's id. Its stdin, stdout, stderr and the pipe for news come with this.
    Started(i32),
    /// The unit's folder has no program at that path.
    NotFound,
    /// Why the test cannot be run here.
    Refused(String),
}

pub struct TestPrograms<'a> {
    context: &'a RunContext,
    running: Vec<TestProgram<'a>>,
    /// The CPU time that each has in the present test.
    cpu_seconds: f64,
    last_look: Instant,
}

struct TestProgram<'a> {
    /// Before `program`, so that the watch is dropped before the process is reaped.
    watched: WatchedProcess<'a>,
    program: Program,
    processes: u64,
    stopwatch: Stopwatch,
    /// Takes a line `queued MICROSECONDS` for each wait for a core, and then `ended RETURNCODE`.
    news: PipeWriter,
    queueing_told: Duration,
    /// An earlier test, or the file's top level, left it running.
    is_left_over: bool,
}

impl<'a> TestPrograms<'a> {
    pub fn new(context: &'a RunContext, cpu_seconds: f64) -> Self {
        Self { context, running: Vec::new(), cpu_seconds, last_look: Instant::now() }
    }

    /// A program may serve several tests, and has the time of each.
    pub fn begin_test(&mut self, cpu_seconds: f64) -> io::Result<()> {
        self.cpu_seconds = cpu_seconds;
        for each in &mut self.running {
            each.stopwatch = start_stopwatch(&each.program, each.processes, cpu_seconds)?;
            each.queueing_told = Duration::ZERO;
            each.is_left_over = true;
        }
        Ok(())
    }

    /// How long the host may wait before the next [`Self::look`].
    pub fn next_look(&self) -> Duration {
        if self.running.is_empty() { Duration::MAX } else { LOOK_EVERY }
    }

    /// Starts the program, and answers the test.
    pub fn start(&mut self, unit: &mut RunningUnit<'_, '_>, request: ProgramToStart) -> Result<(), ProcessError> {
        let merges_stderr = request.merges_stderr;
        let (launch, processes) = match self.plan(unit, request) {
            Ok(planned) => planned,
            Err(answer) => return unit.judge.process()?.answer(&answer),
        };
        let (its_stdin, stdin) = io::pipe()?;
        let (stdout, its_stdout) = io::pipe()?;
        let (stderr, its_stderr) = io::pipe()?;
        let (news_for_test, news) = io::pipe()?;
        fcntl(&news, FcntlArg::F_SETFL(OFlag::O_NONBLOCK)).map_err(io::Error::from)?;
        let its_stderr = if merges_stderr { its_stdout.try_clone()? } else { its_stderr };
        let streams: [OwnedFd; 3] = [its_stdin.into(), its_stdout.into(), its_stderr.into()];
        let program = Program::spawn(self.context, launch, streams)?;

        let allowance = Allowance {
            memory_bytes: unit.student.limits.memory.bytes,
            threads: limits::THREADS,
            disk: Some(unit.student.limits.disk.clone()),
            processes,
            assumed_idle_bytes: Some(IDLE_BYTES),
            ..Allowance::default()
        };
        let watched = self.context.sandbox.watch(program.pid(), allowance)?;
        let stopwatch = start_stopwatch(&program, processes, self.cpu_seconds)?;
        let answer = Answer::Started(program.pid());
        let queueing_told = Duration::ZERO;
        self.running.push(TestProgram {
            watched,
            program,
            processes,
            stopwatch,
            news,
            queueing_told,
            is_left_over: false,
        });
        self.last_look = Instant::now();
        let descriptors = [stdin.as_fd(), stdout.as_fd(), stderr.as_fd(), news_for_test.as_fd()];
        unit.judge.process()?.answer_with(&answer, &descriptors)
    }

    /// How to start the program, and how many other processes it may have.
    fn plan(&self, unit: &RunningUnit<'_, '_>, request: ProgramToStart) -> Result<(Launch, u64), Answer> {
        let ProgramToStart { words, folder, variables, .. } = request;
        let unit_folder = unit.judge.unit_folder();
        if self.running.len() >= MAX_PROGRAMS {
            return Err(Answer::Refused(format!("it has more than {MAX_PROGRAMS} programs running at once")));
        }
        let folder = folder.canonicalize().map_err(|_| Answer::NotFound)?;
        if !folder.starts_with(unit_folder) {
            return Err(Answer::Refused(format!("it starts a program in {}, outside the course", folder.display())));
        }
        let RunContext { policies, interpreter, .. } = self.context;
        let mut policy = policies.student_with_processes(unit_folder, interpreter);
        policy.env.extend(variables);

        // Where there is no broker, a sandboxed compiler cannot make its output executable.
        let paths = words.iter().flat_map(|word| word.split_whitespace()).filter(|word| word.contains('/'));
        for path in paths.filter_map(|word| folder.join(word).canonicalize().ok()) {
            if path.starts_with(unit_folder) && path.is_file() {
                let _ = workdir::allow_to_run(&path);
            }
        }
        let name = words.first().ok_or(Answer::NotFound)?;
        let path = self.find(name, &folder, unit_folder, &policy)?;
        let is_students = path == interpreter.executable || (path.starts_with(unit_folder) && !is_script(&path));
        let processes = unit.job.item.spec.processes + if is_students { 0 } else { HELPER_PROCESSES };
        if processes == 0 {
            policy.processes = Processes::Single;
        } else if !self.context.holds_process_trees() {
            let why = "which may start processes, and only the sandboxes for Linux can hold those";
            return Err(Answer::Refused(format!("it starts {name}, {why}")));
        }
        if path == interpreter.executable {
            policy.limits.address_bytes = Some(limits::address_bytes(&unit.student.limits.memory));
        } else {
            sanitizer::allow(&mut policy);
        }
        policy.folder = Some(folder);
        let words = [path.into_os_string()].into_iter().chain(words.iter().skip(1).map(OsString::from)).collect();
        Ok((Launch { policy, words, runs_what_it_links: !is_students }, processes))
    }

    fn find(&self, name: &str, folder: &Path, unit_folder: &Path, policy: &Policy) -> Result<PathBuf, Answer> {
        let interpreter = &self.context.interpreter.executable;
        if matches!(name, "python" | "python3") || Path::new(name) == interpreter {
            return Ok(interpreter.clone());
        }
        let in_folder = folder.join(name);
        if name.contains('/') && in_folder.starts_with(unit_folder) {
            return in_folder.is_file().then_some(in_folder).ok_or(Answer::NotFound);
        }
        let mut candidates =
            env::split_paths(policy.env.get("PATH").map_or("", String::as_str)).map(|on_path| on_path.join(name));
        let is_granted = |path: &Path| policy.execute.iter().any(|grant| path.starts_with(grant));
        let found = candidates.find(|path| path.is_file() && path.canonicalize().is_ok_and(|real| is_granted(&real)));
        found.ok_or_else(|| Answer::Refused(format!("it starts {name}, which is not among the system's programs")))
    }

    /// Sends a signal to a program that has not been reaped.
    pub fn signal(&self, pid: i32, number: i32) {
        let program = self.running.iter().map(|each| &each.program).find(|program| program.pid() == pid);
        if let Some((program, signal)) = program.zip(Signal::try_from(number).ok()) {
            program.signal(signal);
        }
    }

    /// Tells the test of each program that has ended, and ends each that has passed a limit.
    /// Returns that limit if the running test started the program, as the test then fails.
    pub fn look(&mut self, unit: &mut RunningUnit<'_, '_>) -> Result<Option<Stop>, ProcessError> {
        if self.running.is_empty() || self.last_look.elapsed() < LOOK_EVERY / 2 {
            return Ok(None);
        }
        // The test is most likely waiting for them, and their own clocks bound that.
        unit.judge.process()?.leave_out_wait(mem::replace(&mut self.last_look, Instant::now()).elapsed());
        let budget = Budget::seconds(self.cpu_seconds);
        for mut each in mem::take(&mut self.running) {
            let exit = each.program.exit()?;
            let timeout = each.stopwatch.check().filter(|_| exit.is_none()).map(|expiry| Stop::timeout(expiry, budget));
            if exit.is_none() && timeout.is_none() {
                each.tell_queueing();
                self.running.push(each);
                continue;
            }
            unit.student.count_program(each.stopwatch.cpu_used());
            let is_left_over = each.is_left_over;
            let memory_limit = format!("the memory limit is {}", limits::show_bytes(unit.student.limits.memory.bytes));
            let stop = each.end(exit, timeout, &memory_limit)?;
            if stop.is_some() && !is_left_over {
                return Ok(stop);
            }
        }
        Ok(None)
    }
}

impl TestProgram<'_> {
    /// So that a `timeout` of the test's does not depend on the machine's load.
    fn tell_queueing(&mut self) {
        let untold = self.stopwatch.queued().saturating_sub(self.queueing_told);
        if untold >= QUEUEING_STEP {
            self.queueing_told += untold;
            let _ = self.news.write_all(format!("queued {}\n", untold.as_micros()).as_bytes());
        }
    }

    /// Ends all that is left of it, and returns the limit that it has passed, if any.
    fn end(self, exit: Option<Exit>, timeout: Option<Stop>, memory_limit: &str) -> io::Result<Option<Stop>> {
        let Self { mut watched, mut program, mut news, is_left_over, .. } = self;
        let state = if exit == Some(Exit::BySigkill) { watched.check()? } else { ProcessState::Ended };
        let watch = watched.limits().clone();
        drop(watched);
        let reaped = program.kill()?;
        let overrun = match state {
            ProcessState::Over(overrun) => Some(overrun),
            ProcessState::Running | ProcessState::Ended => watch.overrun_at_end(reaped.peak_bytes),
        };
        let stop = overrun.map(|overrun| Stop::overrun(overrun, memory_limit)).or(timeout);
        if stop.is_none() || is_left_over {
            let returncode = reaped.status.code().or(reaped.status.signal().map(|signal| -signal)).unwrap_or_default();
            // The test may have let go of it.
            let _ = news.write_all(format!("ended {returncode}\n").as_bytes());
        }
        Ok(stop)
    }
}

fn start_stopwatch(program: &Program, processes: u64, cpu_seconds: f64) -> io::Result<Stopwatch> {
    let start = if processes > 0 { Stopwatch::start_for_group } else { Stopwatch::start };
    start(program.pid(), limits::student_time(cpu_seconds + limits::PYTHON_START_SECONDS))
}

fn is_script(path: &Path) -> bool {
    let mut start = [0; 2];
    File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == *b"#!"
}
