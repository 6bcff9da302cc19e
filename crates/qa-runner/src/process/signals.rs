//! Turns signals into something that `poll` can wait for.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;

use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::backend::SignalDelivery;
use signal_hook::iterator::exfiltrator::SignalOnly;

use crate::error::Error;

pub(crate) struct Signals(SignalDelivery<UnixStream, SignalOnly>);

impl Signals {
    pub(crate) fn listen() -> Result<Self, Error> {
        Self::register().map_err(Error::system("listen for signals"))
    }

    fn register() -> io::Result<Self> {
        let (read, write) = UnixStream::pair()?;
        // Under `nohup` the user has asked for SIGHUP to be ignored.
        let hang_up = Some(SIGHUP).filter(|signal| !is_ignored(*signal));
        SignalDelivery::with_pipe(
            read,
            write,
            SignalOnly,
            [SIGINT, SIGTERM, SIGCHLD].into_iter().chain(hang_up),
        )
        .map(Self)
    }

    pub(crate) fn alarm(&self) -> BorrowedFd<'_> {
        self.0.get_read().as_fd()
    }

    /// The signals to stop that have come since the last call. SIGCHLD only ends the wait, and is left out.
    pub(crate) fn requests_to_stop(&mut self) -> Vec<i32> {
        self.0.pending().filter(|signal| *signal != SIGCHLD).collect()
    }
}

fn is_ignored(signal: i32) -> bool {
    use nix::libc;
    // SAFETY: a sigaction of zeros is valid, and with no new action the call only fills in the old one.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}
