//! Tells whether a process is on a CPU, which only Linux can say.

pub(crate) use imp::CpuWatch;

#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub(crate) enum CpuState {
    /// The main thread is on a CPU, or is waiting for one.
    Running,
    InOtherThreads,
    Waiting,
    Gone,
}

#[cfg(target_os = "linux")]
mod imp {
    use std::fs::{self, File};
    use std::os::unix::fs::FileExt;

    use super::CpuState;

    pub(crate) struct CpuWatch {
        pid: i32,
        /// The main thread's `stat` file, which refers to this process even if the pid is used again.
        stat: Option<File>,
    }

    impl CpuWatch {
        pub(crate) fn new(pid: i32) -> Self {
            Self { pid, stat: File::open(format!("/proc/{pid}/task/{pid}/stat")).ok() }
        }

        pub(crate) fn state(&self) -> CpuState {
            match self.stat.as_ref().and_then(state_letter) {
                Some(b'R') => CpuState::Running,
                None | Some(b'Z' | b'X') => CpuState::Gone,
                Some(_) if self.has_running_thread() => CpuState::InOtherThreads,
                Some(_) => CpuState::Waiting,
            }
        }

        fn has_running_thread(&self) -> bool {
            let threads = fs::read_dir(format!("/proc/{}/task", self.pid)).into_iter().flatten().flatten();
            let others = threads.filter(|thread| thread.file_name().to_str() != Some(&self.pid.to_string()));
            others
                .flat_map(|thread| File::open(thread.path().join("stat")))
                .any(|stat| state_letter(&stat) == Some(b'R'))
        }
    }

    /// The state letter in a `stat` file. It follows the command's name, which is in brackets and may hold
    /// any character.
    fn state_letter(stat: &File) -> Option<u8> {
        let mut start = [0; 64];
        let length = stat.read_at(&mut start, 0).ok()?;
        start.get(memchr::memrchr(b')', &start[..length])? + 2).copied()
    }
}

/// The fallback for other systems, where a live process always counts as running. Samples weigh CPU time, so
/// waiting is left out.
#[cfg(not(target_os = "linux"))]
mod imp {
    use nix::sys::signal::kill;
    use nix::unistd::Pid;

    use super::CpuState;

    pub(crate) struct CpuWatch(Pid);

    impl CpuWatch {
        pub(crate) fn new(pid: i32) -> Self {
            Self(Pid::from_raw(pid))
        }

        pub(crate) fn state(&self) -> CpuState {
            if kill(self.0, None).is_ok() { CpuState::Running } else { CpuState::Gone }
        }
    }
}
