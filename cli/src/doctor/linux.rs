//! What `sealmark doctor` says of a Linux machine, and what a run has to heed there.

use std::{env, fs};

use nix::sys::statfs::{TMPFS_MAGIC, statfs};
use nix::unistd::geteuid;
use sealmark_confine::{Error, Support, users};
use sealmark_formats::frame::SandboxKind;

use super::Diagnosis::{self, Bad, Good, Note};

pub(super) fn before_a_run() {
    if has_only_users() {
        users::keep_own_files_private();
    }
}

/// Whether a side may be able to read the environment of other processes.
pub(super) fn shows_environments() -> bool {
    has_only_users() && users::proc_is_public()
}

fn has_only_users() -> bool {
    matches!(sealmark_confine::available(), Ok(SandboxKind::Users))
}

pub(super) fn describe(sandbox: SandboxKind) -> Result<Vec<Diagnosis>, Error> {
    let kernel = rustix::system::uname().release().to_string_lossy().into_owned();
    let mut diagnoses = match sandbox {
        SandboxKind::Users => describe_users(&kernel),
        _ => describe_landlock(&kernel, sealmark_confine::support()?),
    };
    if !fs::exists("/proc/self/status").unwrap_or(false) {
        diagnoses.push(Bad("memory cannot be watched, because /proc is not mounted. Mount it".into()));
    }
    let scratch = env::temp_dir();
    if statfs(&scratch).is_ok_and(|file_system| file_system.filesystem_type() == TMPFS_MAGIC) {
        let scratch = scratch.display();
        let note = format!("{scratch} is in memory, so students' files take RAM. Set TMPDIR to a folder on disk");
        diagnoses.push(Note(note));
    }
    Ok(diagnoses)
}

fn describe_landlock(kernel: &str, support: Support) -> Vec<Diagnosis> {
    let Support { abi, kernel_abi, .. } = support;
    let guard = |by_landlock| if by_landlock { "Landlock" } else { "seccomp" };
    let mut diagnoses = vec![
        Good(format!("Linux {kernel}, with seccomp and Landlock ABI {abi} (the kernel offers {kernel_abi})")),
        Good("the sandbox is landlock".into()),
        Good("files are guarded by Landlock; the network and new processes by seccomp".into()),
        Good(format!("truncation is guarded by {}", guard(support.guards_truncation()))),
        Good(format!("signals are guarded by {}", guard(support.scopes_signals()))),
    ];
    if !support.moves_files() {
        let note = "os.rename from one folder to another fails, though shutil.move works. Linux 5.19 lifts this";
        diagnoses.push(Note(note.into()));
    }
    if !support.guards_truncation() {
        let note = "os.truncate on a path fails, though truncating an open file works. Linux 6.2 lifts this";
        diagnoses.push(Note(note.into()));
    }
    if geteuid().is_root() {
        let note = "running as root. Students' code gets no capabilities, but an ordinary user is safer";
        diagnoses.push(Note(note.into()));
    }
    diagnoses
}

fn describe_users(kernel: &str) -> Vec<Diagnosis> {
    let mut diagnoses = vec![
        Good(format!("Linux {kernel}, with seccomp and without Landlock")),
        Good("the sandbox is users: each side runs under ids that nothing else has".into()),
        Good("files are guarded by their modes; the network, signals and new processes by seccomp".into()),
        Note("grading closes the tests, the submissions and the results to other users, as chmod o= does".into()),
        Note("students' code can read any other file that every user can. Close a solution or a .git yourself".into()),
        Note("each test starts a new interpreter, which is slower than with Landlock".into()),
    ];
    if users::proc_is_public() {
        let note = "students' code can read the environment of every process here. Keep secrets out of them";
        diagnoses.push(Note(note.into()));
        diagnoses.push(Note("opening /dev/stdin or /dev/stdout by name may fail, as it does under gVisor".into()));
    }
    diagnoses
}
