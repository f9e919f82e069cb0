//! What only Linux's `/proc` tells of a process. In the portable way none of it is known.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use sealmark_formats::portable;

/// The folder in `/proc` of each of a process's threads.
pub fn threads(pid: i32) -> impl Iterator<Item = PathBuf> {
    let listing = folder_of(pid).and_then(|folder| fs::read_dir(folder.join("task")).ok());
    listing.into_iter().flatten().flatten().map(|entry| entry.path())
}

/// How long a thread has been ready to run with no core free.
pub fn waited(thread: &Path) -> Option<Duration> {
    let statistics = fs::read_to_string(thread.join("schedstat")).ok()?;
    Some(Duration::from_nanos(statistics.split(' ').nth(1)?.parse().ok()?))
}

/// The processes that a thread has started.
pub fn children(thread: &Path) -> Vec<i32> {
    let listed = fs::read_to_string(thread.join("children")).unwrap_or_default();
    listed.split_ascii_whitespace().filter_map(|pid| pid.parse().ok()).collect()
}

/// The CPU time of the children that a process has waited for.
pub fn reaped_cpu(pid: i32) -> Option<Duration> {
    /// Where `cutime` and `cstime` are among the fields that follow the name, which may itself hold anything.
    const FIRST_FIELD: usize = 13;
    let stat = fs::read(folder_of(pid)?.join("stat")).ok()?;
    let after_name = str::from_utf8(stat.rsplit(|&byte| byte == b')').next()?).ok()?;
    let fields = after_name.split_ascii_whitespace().skip(FIRST_FIELD).take(2);
    let ticks: u32 = fields.map(|field| field.parse::<u32>().ok()).sum::<Option<_>>()?;
    Some(Duration::from_secs(1) * ticks / u32::try_from(rustix::param::clock_ticks_per_second()).ok()?)
}

/// What a process holds, with each page that it shares divided among its holders. Slow, as the kernel walks its pages.
pub fn fair_share(pid: i32) -> Option<u64> {
    let rollup = fs::read_to_string(folder_of(pid)?.join("smaps_rollup")).ok()?;
    let kilobytes = |label| rollup.split_once(label)?.1.split_ascii_whitespace().next()?.parse::<u64>().ok();
    Some((kilobytes("\nPss_Anon:")? + kilobytes("\nPss_Shmem:")? + kilobytes("\nSwapPss:")?) * 1024)
}

/// Does `look` with the file rights of the process's own user.
///
/// Root in a container may not trace another user's process, and so cannot otherwise see what that has open, or is doing.
#[cfg(target_os = "linux")]
pub fn as_user_of<T>(pid: i32, look: impl FnOnce() -> T) -> T {
    use std::os::unix::fs::MetadataExt;

    use nix::unistd::{geteuid, setfsgid, setfsuid};

    let owner = folder_of(pid).filter(|_| geteuid().is_root()).and_then(|folder| fs::metadata(folder).ok());
    let Some(owner) = owner.filter(|owner| owner.uid() != 0) else { return look() };
    // These change the calling thread alone.
    let group = setfsgid(owner.gid().into());
    let user = setfsuid(owner.uid().into());
    let seen = look();
    setfsuid(user);
    setfsgid(group);
    seen
}

#[cfg(not(target_os = "linux"))]
pub fn as_user_of<T>(_pid: i32, look: impl FnOnce() -> T) -> T {
    look()
}

fn folder_of(pid: i32) -> Option<PathBuf> {
    (!portable::is_on()).then(|| format!("/proc/{pid}").into())
}
