//! Ranges of lines in a file.

/// A range of lines in a file, counted from 1.
pub(crate) type Span = std::ops::RangeInclusive<u32>;

pub(crate) fn overlap(left: &Span, right: &Span) -> bool {
    left.start() <= right.end() && right.start() <= left.end()
}
