//! The names of frames in a flamegraph.

use crate::text::{fit, one_line};

const NAME_COLUMNS: usize = 300;

/// The frame that stands for a stack with only qa's and the framework's code in it.
pub(super) const FRAMEWORK: &str = "(test framework)";
pub(super) const WAITING: &str = "[waiting]";
pub(super) const OTHER_THREADS: &str = "[other threads]";

/// Makes text safe as a frame's name. `;` separates the frames of a stack, and `->` separates a frame from
/// its colour in a palette.
pub(super) fn frame_name(text: &str) -> String {
    fit(one_line(text).trim(), NAME_COLUMNS).replace(';', ",").replace("->", "→")
}
