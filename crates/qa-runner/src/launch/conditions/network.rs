//! Implements `--sandbox network`. Each Ruby that qa starts gets a network namespace with only a loopback.

use std::ffi::CStr;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process;

use nix::errno::Errno;
use nix::fcntl::{OFlag, open};
use nix::libc;
use nix::sys::stat::Mode;
use nix::unistd::{getegid, geteuid, write};

use crate::error::Error;
use crate::process::namespace;
use crate::protocol::ConditionOptions;

pub(super) struct Sandbox {
    /// The name of qa's own network namespace.
    outside: String,
}

impl Sandbox {
    /// Tests the sandbox on a shell that does nothing, so that a refusal is not taken for a broken Ruby.
    pub(super) fn check() -> Result<Self, Error> {
        let sandbox = Self { outside: namespace("net").map_err(unavailable)? };
        let mut shell = process::Command::new("/bin/sh");
        sandbox.apply(shell.args(["-c", ":"]));
        shell.status().map_err(unavailable)?;
        Ok(sandbox)
    }

    pub(super) fn apply(&self, program: &mut process::Command) {
        let [users, groups] = [geteuid().as_raw(), getegid().as_raw()].map(|id| format!("{id} {id} 1"));
        // SAFETY: between fork and exec it only makes system calls, and allocates nothing.
        unsafe { program.pre_exec(move || Ok(enter(&users, &groups).and_then(|()| raise_loopback())?)) };
    }

    pub(super) fn add_boot_options(&self, options: &mut ConditionOptions) {
        options.conditions.push("network");
        options.outside_network = Some(self.outside.clone());
    }
}

fn unavailable(error: std::io::Error) -> Error {
    Error::Installation(format!(
        "--sandbox network: Linux refused a network namespace: {error}. It needs root or unprivileged user \
         namespaces, which `unshare -rn true` tests. See the sysctls user.max_user_namespaces and \
         kernel.apparmor_restrict_unprivileged_userns, and in Docker `--security-opt seccomp=unconfined`."
    ))
}

/// Enters a new network namespace. A user namespace would cost root its rights over others' files, so one is
/// made only if it is needed.
fn enter(users: &str, groups: &str) -> nix::Result<()> {
    // SAFETY: the call takes no pointer.
    let unshare = |flags| Errno::result(unsafe { libc::unshare(flags) });
    if unshare(libc::CLONE_NEWNET).is_ok() {
        return Ok(());
    }
    unshare(libc::CLONE_NEWUSER | libc::CLONE_NEWNET)?;
    set(c"/proc/self/setgroups", "deny")?;
    set(c"/proc/self/uid_map", users)?;
    set(c"/proc/self/gid_map", groups)
}

fn set(path: &CStr, value: &str) -> nix::Result<()> {
    write(open(path, OFlag::O_WRONLY | OFlag::O_CLOEXEC, Mode::empty())?, value.as_bytes()).map(drop)
}

fn raise_loopback() -> nix::Result<()> {
    // SAFETY: the descriptor is new and so has no other owner, all zeros is a valid `ifreq`, and the
    // request outlives the call that reads it.
    unsafe {
        let socket = OwnedFd::from_raw_fd(Errno::result(libc::socket(libc::AF_INET, libc::SOCK_DGRAM, 0))?);
        let mut request: libc::ifreq = std::mem::zeroed();
        request.ifr_name[..2].copy_from_slice(&b"lo".map(|letter| letter as libc::c_char));
        request.ifr_ifru.ifru_flags = libc::IFF_UP as libc::c_short;
        Errno::result(libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request)).map(drop)
    }
}
