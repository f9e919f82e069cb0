//! The portable way to run: with nothing that only Linux has, other than the sandbox itself.
//!
//! Each side starts cold. There is no pidfd, no parent-death signal, and no more is known of a process than its
//! memory, threads and CPU time. macOS always runs so. Linux does under [`VARIABLE`], so that it can be tested there.

use std::os::unix::process::parent_id;
use std::process::{self, Command};
use std::sync::LazyLock;
use std::time::Duration;
use std::{env, thread};

/// Any value but the empty one asks for the portable way.
pub const VARIABLE: &str = "SEALMARK_PORTABLE";
/// The pid of the process whose death is to end this one.
const LEADER_VARIABLE: &str = "SEALMARK_LEADER";
const LOOK_EVERY: Duration = Duration::from_millis(20);

/// The variable is inherited, so it counts only for the leader's own child.
static LEADER: LazyLock<Option<u32>> = LazyLock::new(|| {
    let named = env::var(LEADER_VARIABLE).ok()?.parse().ok()?;
    (named == parent_id()).then_some(named)
});

/// Whether this process runs in the portable way.
pub fn is_on() -> bool {
    static IS_ASKED: LazyLock<bool> = LazyLock::new(|| env::var_os(VARIABLE).is_some_and(|value| !value.is_empty()));
    !cfg!(target_os = "linux") || *IS_ASKED
}

/// Has a stage whose environment was cleared run in the same way as this process.
pub fn pass_on(command: &mut Command) {
    if is_on() {
        command.env(VARIABLE, "1");
    }
}

/// In place of a parent-death signal: asks a stage to [`follow_leader`], which is this process.
pub fn lead(command: &mut Command) {
    command.env(LEADER_VARIABLE, process::id().to_string());
}

/// Whether this process was started with [`lead`].
pub fn has_leader() -> bool {
    LEADER.is_some()
}

/// If this process was started with [`lead`], another thread calls `end` soon after the leader has died.
pub fn follow_leader(end: fn() -> !) {
    let Some(leader) = *LEADER else { return };
    // Without the thread, the stage still ends at its next write to a pipe that nobody reads.
    let _ = thread::Builder::new().spawn(move || {
        while parent_id() == leader {
            thread::sleep(LOOK_EVERY);
        }
        end()
    });
}
