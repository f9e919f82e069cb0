//! The public Rust interface of release 0.1.0. If an item of it is dropped or changes its type, this fails to compile.
//!
//! Items, fields and variants may be added. A line here is never changed: an item that moves keeps its old path as a
//! re-export. Each module below stands for one public module of the release.

// The release was for Linux alone.
#![cfg(target_os = "linux")]
// The functions here exist to be type-checked and are never called, and each signature is spelt out in full.
#![allow(dead_code, clippy::type_complexity)]

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::error::Error as StdError;
use std::ffi::OsString;
use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::io::{self, BufRead, Read, Write};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::process::{self, ExitCode};
use std::time::Duration;

use clap::{Args as ClapArgs, Subcommand, ValueEnum};
use nix::sys::signal::Signal;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Requires a struct to have these traits, and these public fields with these types.
macro_rules! released_struct {
    ($type:ty [$($trait:ident),*] { $($field:tt: $field_type:ty),* $(,)? }) => {
        const _: () = {
            fn check(_value: $type) where $type: $($trait +)* Sized {
                $(let _: *const $field_type = &raw const _value.$field;)*
            }
        };
    };
}

/// Requires an enum to have these traits, and these variants with these contents.
macro_rules! released_enum {
    ($type:ident [$($trait:ident),*] {
        $($variant:ident $(($($part:ty),*))? $({ $($field:ident: $field_type:ty),* })?),* $(,)?
    }) => {
        const _: () = {
            fn check(value: $type) where $type: $($trait +)* Sized {
                $(
                    let _ = matches!(value, $type::$variant { .. });
                    $(let _: fn($($part),*) -> $type = $type::$variant;)?
                    $(if let $type::$variant { $($field,)* .. } = &value {
                        $(let _: *const $field_type = &raw const *$field;)*
                    })?
                )*
            }
        };
    };
}

mod cli {
    use super::*;

    const _: fn() -> ExitCode = sealmark::main;
}

mod planner {
    use sealmark_planner::plan::Shard;
    use sealmark_planner::{Args, BundleArgs};

    use super::*;

    released_struct!(Args [Clone, Debug, ClapArgs] {
        submissions: Vec<PathBuf>, bundle: BundleArgs, roster: Option<PathBuf>, shard: Option<Shard>,
    });
    released_struct!(BundleArgs [Clone, Debug, ClapArgs] {
        tests: PathBuf, python: Option<PathBuf>, timeout: f64, no_sandbox: bool, cold: bool,
    });

    const _: fn() -> ExitCode = sealmark_planner::main;
    const _: fn(&Args) -> Vec<OsString> = Args::to_words;
    const _: fn(&BundleArgs) -> Vec<OsString> = BundleArgs::to_words;
    const _: fn(&BundleArgs) -> Vec<OsString> = BundleArgs::harness_words;
}

mod planner_intake {
    use sealmark_planner::intake::*;
    use sealmark_planner::plan::{Input, Item, Student, Submission, SubmittedFile};
    use sealmark_planner::table;

    use super::*;

    released_enum!(Error [Debug, StdError] {
        Input { path: PathBuf, reason: String }, Table(table::Error), Roster { path: PathBuf, reason: String },
        Changed(PathBuf),
    });
    released_struct!(Class [] {});
    released_struct!(Receipt [Debug, Serialize, DeserializeOwned] {
        id: String, name: Option<String>, submitted: Option<String>, late: bool, files: Vec<String>,
        problem: Option<String>,
    });

    const _: fn(&[PathBuf], Option<&Path>, &[String]) -> Result<Class, Error> = Class::find;
    const _: fn(&[PathBuf], &[String]) -> Result<Class, Error> = Class::single;
    const _: fn(&mut Class, &Path) = Class::exclude;
    const _: fn(&Class) -> Vec<Input> = Class::inputs;
    const _: fn(&Class) -> Vec<String> = Class::warnings;
    const _: fn(&Class) -> Vec<Student> = Class::students;
    const _: fn(&Class, usize, &[Item]) -> Vec<Submission> = Class::submissions;
    const _: fn(&Class, usize) -> Vec<(String, String)> = Class::sources;
    const _: fn(&SubmittedFile) -> Result<Vec<u8>, Error> = read;

    fn generic_functions<W: Write>() {
        let _: fn(&Class, &[Item], &mut W) -> io::Result<()> = scan;
    }

    #[test]
    fn the_receipts_keep_their_file_name() {
        assert_eq!(RECEIPTS, "sealmark-canvas.json");
    }
}

mod planner_plan {
    use sealmark_planner::plan::*;

    use super::*;

    released_struct!(Header [Clone, Debug, PartialEq, Serialize, DeserializeOwned] {
        format: String, version: u32, bundle: PathBuf, inputs: Vec<Input>, python: PathBuf, items: Vec<Item>,
        students: Vec<Student>, assignment: Option<Assignment>, shard: Option<Shard>, warnings: Vec<String>,
    });
    released_struct!(Input [Clone, Debug, PartialEq, Serialize, DeserializeOwned] { path: PathBuf, layout: String });
    released_struct!(Assignment [Clone, Debug, PartialEq, Serialize, DeserializeOwned] { path: PathBuf, text: String });
    released_struct!(Shard [Clone, Copy, Debug, PartialEq, Eq, Serialize, DeserializeOwned] { index: u32, count: u32 });
    released_struct!(UnitPlan [Clone, Debug, PartialEq, Serialize, DeserializeOwned] {
        student: String, item: String, unit: usize, name: String, submission: Submission,
    });
    released_enum!(ReadError [Debug, StdError] {
        Io(io::Error), Empty, TooLong(usize), Invalid { line: usize, source: serde_json::Error }, NoHeader, Newer(u32),
        Foreign(usize),
    });
    released_struct!(Reader<&'static [u8]> [] {});
    released_struct!(Item [Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned] {
        name: String, spec: String, digest: String, files: Vec<String>, function: Option<String>, vars: Option<Value>,
        imports: Vec<String>, shared: Vec<String>, data_files: Vec<String>, allowed_imports: Vec<String>,
        prelude: Option<String>, suite: Vec<String>, solution: Option<String>, strict_load: bool, trust_eq: bool,
        timeout: f64, memory: Budget, hidden: bool, rules: Option<Rules>, lint: Option<Lint>,
        teacher_files: BTreeMap<String, String>, units: Vec<Unit>,
    });
    released_struct!(Unit [Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned] {
        name: String, kind: UnitKind, setup: Vec<Call>, cases: Vec<Case>, memory: Memory, teacher_code: bool,
    });
    released_enum!(UnitKind [Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned] {
        Calls, Test { file: String, id: String }, Rules, Lint,
    });
    released_struct!(Case [Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned] {
        name: String, weight: f64, hidden: bool, visibility: Option<String>, hint: Option<String>, call: Option<Call>,
        expect: Expect,
    });
    released_struct!(Call [Clone, Debug, PartialEq, Serialize, DeserializeOwned] {
        target: Target, args: Vec<Value>, kwargs: Option<Value>, stdin: Option<String>, id: Option<String>,
        timeout: f64, line: Option<usize>,
    });
    released_enum!(Target [Clone, Debug, PartialEq, Serialize, DeserializeOwned] {
        Function { name: String }, Method { object: String, name: String }, Attribute { object: String, name: String },
        Expression { code: String }, Script, Teacher { name: String },
    });
    released_struct!(Expect [Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned] {
        value: Option<Value>, expr: Option<String>, parameters: Vec<String>, args: Option<Vec<Value>>,
        error: Option<String>, stdout: Option<String>, files: BTreeMap<String, String>, check: Option<Check>,
        reference: Option<Reference>, answer: Option<Answer>,
    });
    released_enum!(Check [Clone, Debug, PartialEq, Serialize, DeserializeOwned] {
        Builtin { name: String, tolerance: Option<f64> }, Regex { pattern: String }, Expr { code: String },
        Function { name: String }, Python { path: String },
    });
    released_struct!(Reference [Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned] {
        file: String, function: Option<String>, returns: bool, raises: Option<String>, stdout: bool,
        files: Vec<String>,
    });
    released_struct!(Answer [Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned] {
        wire: String, shown: String, size: u64,
    });
    released_enum!(Budget [Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned] {
        Undeclared, MemoryMb(u64), Space(String),
    });
    released_struct!(Memory [Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned] {
        declared: Budget, bytes: u64, basis: String,
    });
    released_struct!(Rules [Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned] {
        forbid_calls: Vec<String>, forbid_imports: Vec<String>, forbid: Vec<String>, require: Vec<String>,
    });
    released_struct!(Lint [Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned] {
        command: Vec<String>, max_warnings: u32, ok_exit_codes: Vec<i32>,
    });
    released_struct!(Student [Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned] {
        id: String, units: usize, absence: Option<Absence>, name: Option<String>, lms_id: Option<String>,
        aliases: Vec<String>, late: bool, submitted: Option<String>, unlisted: bool, notes: Vec<String>,
    });
    released_enum!(Absence [Clone, Debug, PartialEq, Serialize, DeserializeOwned] { NoSubmission, Review(String) });
    released_struct!(Submission [Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned] {
        digest: String, files: Vec<SubmittedFile>, obstacle: Option<Obstacle>, notes: Vec<String>,
    });
    released_enum!(Obstacle [Clone, Debug, PartialEq, Serialize, DeserializeOwned] { NoFile(String), Review(String) });
    released_struct!(SubmittedFile [Clone, Debug, PartialEq, Serialize, DeserializeOwned] {
        path: String, sha256: String, content: Content, cells: Vec<Cell>,
    });
    released_enum!(Content [Clone, Debug, PartialEq, Serialize, DeserializeOwned] { Text(String), Origin(Origin) });
    released_struct!(Origin [Clone, Debug, PartialEq, Serialize, DeserializeOwned] {
        path: PathBuf, entries: Vec<usize>,
    });
    released_struct!(Cell [Clone, Copy, Debug, PartialEq, Eq, Serialize, DeserializeOwned] { number: u32, line: u32 });
    released_struct!(Value [Clone, Debug, PartialEq, Serialize, DeserializeOwned] { 0: serde_json::Value });

    released_struct!(UnitPlan<String> [] { submission: String });

    const _: u32 = VERSION;
    const _: usize = MAX_LINE_BYTES;
    const _: for<'a> fn(&'a Header, &str) -> Option<&'a Item> = Header::item;
    const _: for<'a> fn(&'a Header, &UnitPlan) -> Option<(&'a Item, &'a Unit)> = Header::locate;
    const _: fn(&Item) -> Vec<String> = Item::unit_digests;
    const _: fn(&Student) -> bool = Student::needs_review;
    const _: fn(&SubmittedFile) -> Option<&str> = SubmittedFile::text;
    const _: fn(&[u8]) -> String = sha256;

    fn generic_functions<R: BufRead, S: Serialize>() {
        let _: fn(&S) -> String = digest_of;
        let _: fn(R) -> Result<(Header, Reader<R>), ReadError> = Reader::open;
        let _: fn(&mut Reader<R>, &Header) -> Result<Option<UnitPlan>, ReadError> = Reader::next_unit;
    }

    fn iterators(header: &Header, unit: &Unit) {
        let _: Option<(usize, &Student)> = header.members().next();
        let _: Option<&Call> = unit.calls().next();
    }

    #[test]
    fn the_format_keeps_its_name() {
        assert_eq!(FORMAT, "sealmark-plan");
    }
}

mod planner_prepare {
    use sealmark_planner::plan::Item;
    use sealmark_planner::prepare::*;

    use super::*;

    released_struct!(Request [Clone, Debug, Serialize, DeserializeOwned] {
        bundle: PathBuf, inputs: Vec<PathBuf>, items: Vec<Item>,
    });
    released_struct!(Reply [Clone, Debug, Serialize, DeserializeOwned] {
        python: PathBuf, items: Vec<Prepared>, mistakes: Vec<Mistake>,
    });
    released_struct!(Prepared [Clone, Debug, Serialize, DeserializeOwned] {
        item: Item, sizes: BTreeMap<String, u64>, peaks: BTreeMap<usize, u64>,
    });
    released_struct!(Mistake [Clone, Debug, PartialEq, Serialize, DeserializeOwned] {
        file: String, line: Option<usize>, message: String,
    });

    released_struct!(Mistake [Display] {});
}

mod planner_sibling {
    use sealmark_planner::sibling::*;

    use super::*;

    released_enum!(Error [Debug, StdError] {
        Lost(io::Error), Missing { path: PathBuf, source: io::Error }, OtherVersion { path: PathBuf, found: String },
    });

    const _: &str = VERSION;
    const _: fn(&str) -> Result<PathBuf, Error> = find;

    #[test]
    fn the_token_keeps_its_variable() {
        assert_eq!(TOKEN_VARIABLE, "CANVAS_TOKEN");
    }
}

mod planner_solution {
    use sealmark_planner::plan::{Item, Submission};
    use sealmark_planner::solution::*;

    use super::*;

    const _: fn(&Path, &Item, &str) -> io::Result<Submission> = submission;
}

mod planner_table {
    use sealmark_planner::table::*;

    use super::*;

    released_struct!(Table [Clone, Debug, PartialEq] {
        rows: Vec<Row>, delimiter: u8, bom: bool, encoding: &'static str,
    });
    released_struct!(Row [Clone, Debug, PartialEq] { line: usize, cells: Vec<String> });
    released_struct!(Error [Debug, StdError] {});

    const _: fn(&Row, usize) -> &str = Row::cell;
    const _: fn(&Path) -> Result<Table, Error> = read;
}

mod planner_text {
    use sealmark_planner::text::*;

    use super::*;

    released_struct!(Decoded [Clone, Debug, PartialEq, Eq] { text: String, encoding: &'static str });

    const _: fn(&[u8]) -> Decoded = decode;
    const _: fn(&str) -> Cow<'_, str> = printable;
    const _: fn(&str) -> Cow<'_, str> = printable_lines;
}

mod confine {
    use sealmark_confine::*;

    use super::*;

    released_enum!(Error [Debug, StdError] {
        NoLandlock, LandlockOff, NoSeccomp, BadCap(String), Ruleset(String),
        Grant { path: PathBuf, source: io::Error }, NotFound(PathBuf), Program { path: PathBuf, reason: String },
        Policy(serde_json::Error), Step { step: &'static str, source: io::Error },
    });
    released_struct!(Policy [Clone, Debug, Default, Serialize, DeserializeOwned] {
        read: Vec<PathBuf>, write: Vec<PathBuf>, execute: Vec<PathBuf>, list: Vec<PathBuf>, hide: Vec<PathBuf>,
        env: BTreeMap<String, String>, folder: Option<PathBuf>, processes: Processes, limits: Limits, unisolated: bool,
    });
    released_enum!(Processes [Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, DeserializeOwned] {
        Single, ForkServer, Tree, SupervisedTree,
    });
    released_struct!(Limits [Clone, Copy, Debug, Default, Serialize, DeserializeOwned] {
        file_bytes: Option<u64>, descriptors: Option<u64>, address_bytes: Option<u64>, cpu_seconds: Option<u64>,
    });
    released_enum!(Profile [Clone, Copy, Debug, PartialEq, Eq, ValueEnum] { Sealed, Tools });
    released_struct!(Support [Clone, Copy, Debug] { kernel_abi: u32, abi: u32 });
    released_struct!(Supervisor [] {});

    const _: &str = STACK_PY;
    const _: fn() -> ExitCode = sealmark_confine::main;
    const _: fn(usize, usize) = keep_to_own_core;
    const _: fn(&mut process::Command, Signal) = die_with_parent;
    const _: fn(&Path, &Policy, &Path) -> process::Command = command;
    const _: fn(&Policy) -> Result<OwnedFd, Error> = layer;
    const _: fn(&Policy) -> Result<String, Error> = recipe;
    const _: fn() -> Result<Support, Error> = support;
    const _: fn(&Support) -> bool = Support::moves_files;
    const _: fn(&Support) -> bool = Support::guards_truncation;
    const _: fn(&Support) -> bool = Support::scopes_signals;
    const _: fn() -> io::Result<Supervisor> = Supervisor::new;
    const _: fn(&mut Supervisor, &mut process::Command, Signal) -> io::Result<()> = Supervisor::spawn;
    const _: fn(&Supervisor) -> Vec<i32> = Supervisor::processes;
    const _: fn(&Supervisor) = Supervisor::kill_all;
    const _: fn(&mut Supervisor) -> io::Result<u8> = Supervisor::wait;
    const _: fn(&mut Supervisor, Duration) -> io::Result<Option<u8>> = Supervisor::wait_briefly;

    fn generic_functions<A: clap::Parser, E: Display, F: FnOnce(A) -> Result<u8, E>>() {
        let _: fn(F) -> ExitCode = wrapper_main::<A, E>;
    }

    #[test]
    fn a_wrappers_own_failure_keeps_its_status() {
        assert_eq!(OWN_FAILURE, 125_u8);
    }
}

mod watchdog {
    use sealmark_watchdog::*;

    use super::*;

    released_enum!(Error [Debug, StdError] {
        Start { path: PathBuf, source: io::Error }, Request(serde_json::Error), Ended,
    });
    released_struct!(Ticket [Debug] {});
    released_struct!(Client [] {});
    released_struct!(Disk [Clone, Debug, Serialize, DeserializeOwned] { folder: PathBuf, bytes: u64, files: u64 });
    released_struct!(Usage [Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, DeserializeOwned] {
        held: u64, file: u64, high_water: u64, threads: u64,
    });
    released_struct!(Gauge [Debug] {});
    released_struct!(Watch [Clone, Debug, Serialize, DeserializeOwned] {
        pid: i32, idle: Usage, memory_bytes: u64, threads: u64, disk: Option<Disk>,
    });
    released_enum!(Overrun [Clone, Copy, Debug, PartialEq, Eq, Serialize, DeserializeOwned] {
        Memory { used: u64 }, Threads { count: u64 }, DiskBytes { used: u64 }, DiskFiles { count: u64 },
    });

    const _: fn() -> ExitCode = sealmark_watchdog::main;
    const _: fn(&Client, Watch) -> Result<Ticket, Error> = Client::watch;
    const _: fn(&Client, &Ticket) -> Result<Option<Overrun>, Error> = Client::overrun;
    const _: fn(&Client, Ticket) = Client::release;
    const _: fn(i32) -> io::Result<i32> = cpu_clock;
    const _: fn(i32) -> Duration = waited_for_cpu;
    const _: fn(&Disk, Option<i32>) -> Option<Overrun> = Disk::overrun;
    const _: fn(&Usage, &Usage) -> u64 = Usage::peak_beyond;
    const _: fn(i32) -> io::Result<Gauge> = Gauge::open;
    const _: fn(&Gauge) -> io::Result<Option<Usage>> = Gauge::read;

    fn generic_functions<F: FnOnce(String) + Send + 'static>() {
        let _: fn(&Path, F) -> Result<Client, Error> = Client::start;
    }
}

mod harness {
    use super::*;

    const _: fn() -> ExitCode = sealmark_harness::main;
    const _: fn(u32) = sealmark_harness::remove_scratch_of;
}

mod harness_frame {
    use sealmark_harness::frame::*;
    use sealmark_planner::plan::{self, UnitPlan};

    use super::*;

    released_enum!(Frame [Clone, Debug, PartialEq, Serialize, DeserializeOwned] {
        Header(Box<Header>), Unit(Box<Start>), Verdict(Box<Verdict>), Note(String), End(End), Done,
    });
    released_struct!(Header [Clone, Debug, PartialEq, Serialize, DeserializeOwned] {
        format: String, version: u32, isolation: Isolation, interpreter: Interpreter, plan: plan::Header,
    });
    released_enum!(Isolation [Clone, Copy, Debug, PartialEq, Eq, Serialize, DeserializeOwned] {
        Sandboxed, Unisolated,
    });
    released_struct!(Interpreter [Clone, Debug, PartialEq, Serialize, DeserializeOwned] {
        path: String, version: String, digest: String,
    });
    released_struct!(Start [Clone, Debug, PartialEq, Serialize, DeserializeOwned] {
        sequence: u64, key: String, plan: UnitPlan,
    });
    released_struct!(Verdict [Clone, Debug, PartialEq, Serialize, DeserializeOwned] {
        case: usize, finding: Finding, detail: Detail,
    });
    released_enum!(Finding [Clone, Copy, Debug, PartialEq, Eq, Serialize, DeserializeOwned] {
        Passed, Skipped, Failed(Cause),
    });
    released_enum!(Cause [Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, DeserializeOwned] {
        Wrong, Rejected, Checker, Rule, Style, Linter, Raised, Syntax, Load, Exited, Killed, Timeout, Memory, Output,
        Disk, Threads, Input, NoFile, NoTarget, Setup, Dependency, NotRun, Protocol, Unserialisable, Test, Review,
        Spawn, Harness,
    });
    released_struct!(Detail [Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned] {
        message: Option<String>, share: Option<f64>, call: Option<String>, stdin: Option<String>,
        expected: Option<String>, actual: Option<String>, stdout: Option<String>, stderr: Option<String>,
        trace: Vec<Line>, checker: Option<String>, by_teacher: bool,
    });
    released_struct!(Line [Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned] {
        file: String, line: u32, cell: Option<String>, function: Option<String>, text: Option<String>,
        repeats: Option<u64>,
    });
    released_struct!(End [Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned] {
        cpu_ms: f64, peak_bytes: u64, broken: Option<Broken>, reused: bool,
    });
    released_struct!(Broken [Clone, Debug, PartialEq, Serialize, DeserializeOwned] {
        part: Part, message: String, student_ran: bool,
    });
    released_enum!(Part [Clone, Copy, Debug, PartialEq, Eq, Serialize, DeserializeOwned] { Spawn, Stream });
    released_enum!(ReadError [Debug, StdError] {
        Io(io::Error), Torn, TooLong { length: usize, bound: usize }, Invalid(serde_json::Error),
    });

    const _: u32 = VERSION;
    const _: usize = MAX_PLAN_BYTES;
    const _: usize = MAX_RESULT_BYTES;
    const _: usize = MAX_NOTES;

    fn generic_functions<R: Read, W: Write, S: Serialize>() {
        let _: fn(&mut R, usize) -> Result<Option<Vec<u8>>, ReadError> = read_body;
        let _: fn(&mut R, usize) -> Result<Option<Frame>, ReadError> = read;
        let _: fn(&mut W, &S) -> io::Result<()> = write;
    }

    #[test]
    fn the_format_keeps_its_name() {
        assert_eq!(FORMAT, "sealmark-frames");
    }
}

mod recorder {
    use sealmark_recorder::record::{Closing, Header, Unit};
    use sealmark_recorder::{Error, Mismatch, Reader, Writer};

    use super::*;

    released_enum!(Mismatch [Debug, StdError] {
        Student(String), Unit { item: String, unit: usize }, Cases { item: String, unit: usize }, Outcome(String),
        Twice { student: String, item: String, unit: usize },
    });
    released_enum!(Error [Debug, StdError] {
        Io(io::Error), Empty, TooLong(usize), NoHeader, Newer(u32), Invalid { line: usize, source: serde_json::Error },
        Foreign { line: usize, source: Mismatch }, Altered, Trailing(usize),
    });

    const _: fn() -> ExitCode = sealmark_recorder::main;
    const _: fn(&[u8], &mut Vec<u8>) -> bool = sealmark_recorder::record_frames;

    fn generic_functions<R: BufRead, W: Write>() {
        let _: fn(R) -> Result<(Header, Reader<R>), Error> = Reader::open;
        let _: fn(&mut Reader<R>) -> Result<Option<Unit>, Error> = Reader::next_unit;
        let _: fn(&Reader<R>) -> Option<&Closing> = Reader::closing;
        let _: fn(W, &Header) -> io::Result<Writer<W>> = Writer::open;
        let _: fn(&mut Writer<W>, Unit) -> io::Result<()> = Writer::write;
        let _: fn(&mut Writer<W>) -> io::Result<()> = Writer::flush;
        let _: fn(Writer<W>) -> io::Result<()> = Writer::close;
    }
}

mod recorder_record {
    use sealmark_harness::frame;
    use sealmark_planner::plan;
    use sealmark_recorder::record::*;

    use super::*;

    released_struct!(Header [Clone, Debug, PartialEq, Serialize, DeserializeOwned] {
        format: String, version: u32, sealmark: String, isolation: Isolation, interpreter: Interpreter,
        plan: plan::Header,
    });
    released_struct!(Unit [Clone, Debug, PartialEq, Serialize, DeserializeOwned] {
        student: String, item: String, unit: usize, submission: String, key: String, cases: Vec<Case>,
        notes: Vec<String>, cpu_ms: f64, peak_bytes: u64, handed_in: Option<HandedIn>,
    });
    released_struct!(HandedIn [Clone, Debug, Default, PartialEq, Serialize, DeserializeOwned] {
        sources: Vec<Source>, guesses: Vec<String>,
    });
    released_struct!(Source [Clone, Debug, PartialEq, Serialize, DeserializeOwned] { path: String, text: String });
    released_struct!(Case [Clone, Debug, PartialEq, Serialize, DeserializeOwned] {
        name: String, status: Status, fault: Option<Fault>, cause: Option<Cause>, detail: Detail,
    });
    released_enum!(Status [Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, DeserializeOwned] {
        Passed, Failed, Error, Timeout, Missing, Skipped,
    });
    released_enum!(Fault [Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, DeserializeOwned] {
        Student, Teacher, Environment,
    });
    released_struct!(Closing [Clone, Debug, PartialEq, Serialize, DeserializeOwned] { digest: String, units: u64 });

    const _: u32 = VERSION;
    const _: fn(&Header) -> u64 = Header::units;

    // These are the same types under both paths.
    const _: fn(Cause) -> frame::Cause = |same| same;
    const _: fn(Detail) -> frame::Detail = |same| same;
    const _: fn(Interpreter) -> frame::Interpreter = |same| same;
    const _: fn(Isolation) -> frame::Isolation = |same| same;
    const _: fn(Line) -> frame::Line = |same| same;

    #[test]
    fn the_format_and_its_file_keep_their_names() {
        assert_eq!(FORMAT, "sealmark-record");
        assert_eq!(FILE_NAME, "record.jsonl");
    }
}

mod gradebook {
    use sealmark_gradebook::Command;

    use super::*;

    released_enum!(Command [Debug, Subcommand] {
        Summarize, Show, Export, RosterPull, SubmissionsPull, GradesPush, Similarity,
    });

    const _: fn() -> ExitCode = sealmark_gradebook::main;
}
