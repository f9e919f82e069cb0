//! Every limit that no spec sets, and those that follow from a spec's.

use std::time::Duration;

use rustix::process::{Resource, getrlimit};
use sealmark_formats::plan::Memory;
use sealmark_watchdog::TimeLimit;

pub const MIB: u64 = 1 << 20;

/// What a unit may add to its folder.
pub const DISK_BYTES: u64 = 128 * MIB;
pub const DISK_FILES: u64 = 2048;
/// The kernel's limit on one file. It is past [`DISK_BYTES`], so that meeting it is always a disk overrun.
pub const FILE_BYTES: u64 = 4 * DISK_BYTES;
pub const DESCRIPTORS: u64 = 256;
pub const THREADS: u64 = 128;
/// What a unit may print, beyond the size of its own expectations.
pub const OUTPUT_BYTES: u64 = 16 * MIB;
/// The largest answer, beyond four times the size of the unit's own arguments and expectations.
pub const ANSWER_BYTES: u64 = 64 * MIB;
/// A request of more than this is delivered apart from its call, so that its values are not charged to the student.
pub const LARGE_REQUEST_BYTES: usize = 32 << 10;
/// The memory for analysing a submission.
pub const ANALYSIS_BYTES: u64 = 400 * MIB;
/// The teacher side's memory for its own modules and data. See also [`ValueLimits`].
pub const TEACHER_BYTES: u64 = 4096 * MIB;
/// What the teacher side may spend on a student's values, besides as much as the student could.
pub const VALUE_BYTES: u64 = 1024 * MIB;
/// The memory for trying a suite on the course's own solution.
pub const SAMPLE_BYTES: u64 = 2048 * MIB;
/// The longest message from the teacher side, which may hold all of a case's arguments.
pub const JUDGE_MESSAGE_BYTES: u64 = 512 * MIB;

/// The memory, the processes at once and the CPU seconds for building a submission.
pub const BUILD_BYTES: u64 = 2048 * MIB;
pub const BUILD_PROCESSES: u64 = 64;
pub const BUILD_SECONDS: f64 = 30.0;

/// CPU seconds that a program of a suite's gets for starting an interpreter.
pub const PYTHON_START_SECONDS: f64 = 0.25;
/// CPU seconds for analysing a submission.
pub const ANALYSIS_SECONDS: f64 = 1.5;
/// CPU seconds for loading the idle share, for importing the teacher's modules, and for listing a suite's tests.
pub const IMPORT_SECONDS: f64 = 30.0;
/// CPU seconds in which a test has to skip itself with no submission, for the skip to be the teacher's.
pub const SKIP_SECONDS: f64 = 10.0;
/// CPU seconds for a checker or an expression, and the least for a teacher's setup function.
pub const TEACHER_CODE_SECONDS: f64 = 10.0;
/// CPU seconds for the judge's own work on one request. No honest answer comes near it.
pub const JUDGE_SECONDS: f64 = 150.0;

/// How many of one test's messages to the student side take none of the teacher side's time. The rest do, so that a
/// test ends which a student's answers keep in a loop for ever.
pub const FREE_CROSSINGS: u64 = 250_000;

/// What rendering a figure may take, beyond all that its unit holds. A unit with this much also keeps closed figures.
pub const FIGURE_MEMORY_BYTES: u64 = 256 * MIB;
pub const FIGURE_SECONDS: f64 = 3.0;

/// A statement of another grader's notebook has this many times `timeout`. nbgrader gives a cell 30 s, and otter any.
pub const CELL_TIMEOUTS: f64 = 3.0;
/// A notebook's statements together have this many times the budget of one.
pub const NOTEBOOK_BUDGETS: f64 = 10.0;
/// How many of a notebook's cells may pass a limit before the whole load fails.
pub const STOPPED_CELLS: usize = 10;

/// What the teacher side is held to once it has something of the student's, which may make it grow or wait for ever.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ValueLimits {
    /// Beyond what it held until then.
    pub memory_bytes: u64,
    /// For each piece of teacher code: how long it may sleep or block.
    pub wait: Duration,
}

impl ValueLimits {
    /// For a unit with this memory limit, in an item with this `timeout`.
    pub fn new(memory: &Memory, timeout: f64) -> Self {
        Self { memory_bytes: VALUE_BYTES.saturating_add(memory.bytes), wait: duration(timeout + 3.0) }
    }
}

/// `RLIMIT_AS` is only a backstop for what the watchdog samples. It cannot be above the one that was inherited.
pub fn address_bytes(memory: &Memory) -> u64 {
    let inherited = getrlimit(Resource::As).maximum.unwrap_or(u64::MAX);
    memory.bytes.saturating_mul(4).max(2048 * MIB).min(inherited)
}

/// Whether a limit on address space was inherited that cannot be lifted.
pub fn has_address_limit() -> bool {
    getrlimit(Resource::As).maximum.is_some()
}

/// The most memory that the values in a request of this size can take while they are decoded.
pub fn delivery_bytes(request_bytes: usize) -> u64 {
    128 * request_bytes as u64
}

/// CPU seconds for decoding them.
pub fn delivery_seconds(request_bytes: usize) -> f64 {
    TEACHER_CODE_SECONDS + 2e-6 * request_bytes as f64
}

/// CPU seconds for running the top level of a student's file, given the item's `timeout`.
pub fn load_seconds(timeout: f64) -> f64 {
    timeout.max(2.0)
}

/// CPU seconds for the teacher's side of a suite's test, given the item's `timeout`.
pub fn test_seconds(timeout: f64) -> f64 {
    3.0 * timeout + 5.0
}

/// CPU seconds for a test that runs in the student's process, its own part included, given its `timeout`.
pub fn together_seconds(timeout: f64) -> f64 {
    2.0 * timeout + 1.0
}

/// CPU seconds for starting such tests' framework and running their file's top level.
pub fn together_load_seconds(timeout: f64) -> f64 {
    load_seconds(timeout) + 10.0
}

/// The time for student code with this much CPU time.
pub fn student_time(cpu_seconds: f64) -> TimeLimit {
    TimeLimit { cpu: duration(cpu_seconds), wall: duration(2.0 * cpu_seconds + 3.0) }
}

/// The time for teacher code with this much CPU time, while it has nothing of the student's.
pub fn teacher_time(cpu_seconds: f64) -> TimeLimit {
    TimeLimit { cpu: duration(cpu_seconds), wall: duration(cpu_seconds + 60.0) }
}

/// What a suite's messages cost the student side, which is given back to it. It is enough for a slow, busy machine.
pub fn students_crossing_time(messages: u64, bytes: u64) -> TimeLimit {
    extra_time(300e-6 * messages as f64 + 50e-9 * bytes as f64)
}

/// What they cost the teacher side. It needs no margin, as its own limit is generous.
pub fn teachers_crossing_time(messages: u64) -> TimeLimit {
    extra_time(100e-6 * messages as f64)
}

fn extra_time(cpu_seconds: f64) -> TimeLimit {
    TimeLimit { cpu: duration(cpu_seconds), wall: duration(2.0 * cpu_seconds) }
}

/// A plan is an input like any other, so its numbers may be anything.
fn duration(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds.max(0.0)).unwrap_or(Duration::MAX)
}

/// Such as `16 MiB` or `0.5 MiB`.
pub fn show_bytes(bytes: u64) -> String {
    let tenths = (bytes as f64 / MIB as f64 * 10.0).round() / 10.0;
    format!("{tenths} MiB")
}

/// Such as `2 s` or `0.25 s`.
pub fn show_time(time: Duration) -> String {
    let thousandths = (time.as_secs_f64() * 1000.0).round() / 1000.0;
    format!("{thousandths} s")
}
