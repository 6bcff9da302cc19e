//! What differs between operating systems. Only Linux is tested.

use nix::sys::signal::{Signal, kill, killpg};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::time::{ClockId, clock_gettime};
use nix::unistd::Pid;

/// Reads the monotonic clock, with which test processes stamp their messages.
pub(crate) fn monotonic_microseconds() -> u64 {
    clock_gettime(ClockId::CLOCK_MONOTONIC)
        .map_or(0, |time| std::time::Duration::from(time).as_micros() as u64)
}

/// Makes qa the parent of its orphaned descendants. In a container there may be no init to reap them.
pub(crate) fn adopt_orphans() {
    #[cfg(target_os = "linux")]
    let _ = nix::sys::prctl::set_child_subreaper(true);
}

/// Keeps the descriptors that qa has inherited, beyond the standard ones, from the programs that it starts.
pub(crate) fn withhold_descriptors() {
    let names = std::fs::read_dir("/dev/fd").into_iter().flatten().flatten().map(|entry| entry.file_name());
    for descriptor in names.filter_map(|name| name.to_str()?.parse().ok()).filter(|number| *number > 2) {
        // SAFETY: the call touches no memory, and only fails if the descriptor has been closed.
        unsafe { nix::libc::fcntl(descriptor, nix::libc::F_SETFD, nix::libc::FD_CLOEXEC) };
    }
}

pub(crate) fn reap_all() {
    while waitpid(None, Some(WaitPidFlag::WNOHANG)).is_ok_and(|status| status != WaitStatus::StillAlive) {}
}

/// Whether a process is alive that qa did not start, though it may have adopted it.
pub(crate) fn is_alive(pid: Pid) -> bool {
    let _ = waitpid(pid, Some(WaitPidFlag::WNOHANG));
    // In a container there may be no init to reap it.
    let is_zombie = |stat: String| stat.rsplit_once(") ").is_some_and(|(_, rest)| rest.starts_with('Z'));
    kill(pid, None).is_ok() && !std::fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(is_zombie)
}

/// Signals a process and its descendants. Any of them may be gone already.
pub(super) fn signal_tree(pid: Pid, signal: Signal) {
    let mut tree = vec![pid];
    let mut next = 0;
    while let Some(&member) = tree.get(next) {
        tree.extend(children(member));
        next += 1;
    }
    for member in tree {
        let _ = kill(member, signal);
    }
}

pub(super) fn kill_with_group(pid: Pid) {
    signal_tree(pid, Signal::SIGKILL);
    kill_group(pid);
}

pub(super) fn kill_group(leader: Pid) {
    let _ = killpg(leader, Signal::SIGKILL);
}

#[cfg(target_os = "linux")]
pub(crate) fn children(pid: Pid) -> Vec<Pid> {
    let threads = std::fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let lists: Vec<_> =
        threads.flat_map(|thread| std::fs::read_to_string(thread.path().join("children"))).collect();
    lists.iter().flat_map(|list| list.split_whitespace()).flat_map(str::parse).map(Pid::from_raw).collect()
}

/// The fallback for other systems, which finds no children. A test's subprocesses are then reached only
/// through their worker's process group.
#[cfg(not(target_os = "linux"))]
pub(crate) fn children(_: Pid) -> Vec<Pid> {
    Vec::new()
}

/// Names the Linux namespace of this `kind` that qa is in, for Ruby to compare with its own.
pub(crate) fn namespace(kind: &str) -> std::io::Result<String> {
    Ok(std::fs::read_link(format!("/proc/self/ns/{kind}"))?.display().to_string())
}
