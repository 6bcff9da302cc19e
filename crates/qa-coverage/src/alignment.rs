//! Maps line numbers from one version of a file to another.

use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag};

use crate::span::Span;

/// The time limit of a diff. Past it the comparison is coarser, so more lines count as changed.
const DIFF_TIMEOUT: Duration = Duration::from_secs(2);

/// A line-by-line mapping between two versions of a file. For each line of the first version it holds the
/// matching lines of the second, counted from 0, and whether the text is the same.
pub(crate) struct Alignment(Vec<(Range<usize>, bool)>);

impl Alignment {
    pub(crate) fn of(from: &str, to: &str) -> Self {
        let (from, to): (Vec<_>, Vec<_>) = (from.lines().collect(), to.lines().collect());
        let deadline = Some(Instant::now() + DIFF_TIMEOUT);
        let mut lines = vec![(0..0, false); from.len()];
        for step in similar::capture_diff_slices_deadline(Algorithm::Patience, &from, &to, deadline) {
            let (tag, here, there) = step.as_tag_tuple();
            for (line, same) in here.zip(there.start..) {
                lines[line] =
                    if tag == DiffTag::Equal { (same..same + 1, true) } else { (there.clone(), false) };
            }
        }
        Self(lines)
    }

    /// The lines that the other version lacks.
    pub(crate) fn changed(&self) -> impl Iterator<Item = u32> {
        (1..).zip(&self.0).filter(|(_, (_, same))| !same).map(|(line, _)| line)
    }

    /// The unchanged lines, each as its number in this version and its number in the other.
    pub(crate) fn unchanged(&self) -> impl Iterator<Item = (u32, u32)> {
        (1..).zip(&self.0).filter(|(_, (_, same))| *same).map(|(line, (there, _))| (line, there.end as u32))
    }

    /// The lines of the other version that match `span`, or that the lines of `span` replaced.
    pub(crate) fn follow(&self, span: &Span) -> Option<Span> {
        let lines = self.0.iter().take(*span.end() as usize).skip(span.start().saturating_sub(1) as usize);
        let mut there = lines.map(|(there, _)| there).filter(|there| !there.is_empty());
        let first = there.next()?;
        Some(first.start as u32 + 1..=there.next_back().unwrap_or(first).end as u32)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_line_follows_itself_or_what_it_replaced() {
        let alignment = Alignment::of("new\na\nB\nc\r\n", "a\nb\nb2\nc\n");
        let followed: Vec<_> = (1..=5).map(|line| alignment.follow(&(line..=line))).collect();
        assert_eq!(followed, [None, Some(1..=1), Some(2..=3), Some(4..=4), None]);
        assert_eq!(alignment.changed().collect::<Vec<_>>(), [1, 3]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(8), ..Default::default() })]

        #[test]
        fn the_unchanged_lines_are_found_again_in_order(from in "([a-d]\n){0,20}", to in "([a-d]\n){0,20}") {
            let alignment = Alignment::of(&from, &to);
            let changed: Vec<u32> = alignment.changed().collect();
            let mut last = 0;
            for (line, text) in (1..).zip(from.lines()).filter(|(line, _)| !changed.contains(line)) {
                let there = *alignment.follow(&(line..=line)).unwrap().start();
                prop_assert!(there > last);
                prop_assert_eq!(to.lines().nth(there as usize - 1), Some(text));
                last = there;
            }
        }
    }
}
