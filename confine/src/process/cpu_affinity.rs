//! Which core a worker and its sandboxes run on.

/// Keeps the calling thread, and all that it starts, on a core of its own, if there is one core for each of `workers`.
///
/// A worker's processes take turns. Left alone, each would be woken on whichever core is idle, with cold caches.
/// This is only about speed, so a refusal is ignored.
#[cfg(target_os = "linux")]
pub fn keep_to_own_core(worker: usize, workers: usize) {
    use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
    use nix::unistd::Pid;

    let this_thread = Pid::from_raw(0);
    let Ok(allowed) = sched_getaffinity(this_thread) else { return };
    let cores: Vec<_> = (0..CpuSet::count()).filter(|&core| allowed.is_set(core) == Ok(true)).collect();
    if cores.len() != workers {
        return;
    }
    let Some(&core) = cores.get(worker) else { return };
    let mut only_that_core = CpuSet::new();
    if only_that_core.set(core).is_ok() {
        let _ = sched_setaffinity(this_thread, &only_that_core);
    }
}

/// macOS places every thread itself.
#[cfg(target_os = "macos")]
pub fn keep_to_own_core(_worker: usize, _workers: usize) {}
