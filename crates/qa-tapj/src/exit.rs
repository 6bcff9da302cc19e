//! qa's exit statuses, and the reasons for which a run is cancelled.

/// An exit status of qa.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Exit(pub u8);

impl Exit {
    pub const GREEN: Self = Self(0);
    /// A test failed, or did not run.
    pub const RED: Self = Self(1);
    pub const NO_TESTS: Self = Self(4);
    /// A flag, a setting or an input file is wrong.
    pub const USAGE: Self = Self(64);
    /// qa could not do its job.
    pub const UNABLE: Self = Self(70);
    /// The status with which `git bisect run` skips a commit.
    pub const CANNOT_TELL: Self = Self(125);

    /// The status that another process chose. One that does not fit in a byte is still a failure.
    pub fn from_code(code: i32) -> Self {
        Self(u8::try_from(code).unwrap_or(u8::MAX))
    }

    /// The status that a shell reports for a process that this signal ended.
    pub fn from_signal(signal: i32) -> Self {
        Self::from_code(128 + signal)
    }
}

/// Why a run is stopped from outside, before its tests are over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CancelReason {
    Signal(i32),
    /// An output can no longer be written, as when `head` has seen enough.
    OutputClosed,
    /// The time that the caller allowed is up.
    Deadline,
    /// The caller wants another run instead, as `--watch` does after a save.
    Superseded,
}

impl CancelReason {
    pub fn exit(self) -> Exit {
        match self {
            Self::Signal(signal) => Exit::from_signal(signal),
            // Nobody wants the rest of the output, which shells report with this status.
            Self::OutputClosed | Self::Deadline | Self::Superseded => Exit(141),
        }
    }
}
