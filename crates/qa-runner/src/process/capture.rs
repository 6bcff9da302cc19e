//! Splits a stream of output into segments at markers, and keeps the head and tail of each segment.

use std::collections::VecDeque;

use memchr::memmem::Finder;

/// The number of bytes that are kept at each end of a segment.
const KEPT: usize = 32 * 1024;

#[derive(Clone, Debug, Default)]
pub(crate) struct CapturedOutput {
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl CapturedOutput {
    pub(crate) fn append(&mut self, more: Self) {
        self.stdout += &more.stdout;
        self.stderr += &more.stderr;
    }
}

pub(super) struct Capture {
    marker: Finder<'static>,
    /// The last bytes of the stream, if they could be the beginning of a marker.
    undecided: Vec<u8>,
    open: Segment,
    ended: VecDeque<Segment>,
}

impl Capture {
    pub(super) fn new(marker: &str) -> Self {
        let marker = Finder::new(marker).into_owned();
        Self { marker, undecided: Vec::new(), open: Segment::default(), ended: VecDeque::new() }
    }

    pub(super) fn feed(&mut self, bytes: &[u8]) {
        self.undecided.extend_from_slice(bytes);
        let marker = self.marker.needle();
        let mut rest = &self.undecided[..];
        while let Some(at) = self.marker.find(rest) {
            self.open.push(&rest[..at]);
            self.ended.push_back(std::mem::take(&mut self.open));
            rest = &rest[at + marker.len()..];
        }
        let held = (0..marker.len()).rev().find(|&length| rest.ends_with(&marker[..length])).unwrap_or(0);
        self.open.push(&rest[..rest.len() - held]);
        self.undecided.drain(..self.undecided.len() - held);
    }

    pub(super) fn has_segment(&self) -> bool {
        !self.ended.is_empty()
    }

    pub(super) fn take_segment(&mut self) -> String {
        self.ended.pop_front().map(Segment::into_text).unwrap_or_default()
    }

    /// Takes all remaining output, for when no more markers will come.
    pub(super) fn take_all(&mut self) -> String {
        self.open.push(&std::mem::take(&mut self.undecided));
        self.ended.drain(..).chain([std::mem::take(&mut self.open)]).map(Segment::into_text).collect()
    }
}

#[derive(Default)]
struct Segment {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    cut: usize,
}

impl Segment {
    fn push(&mut self, bytes: &[u8]) {
        let (head, rest) = bytes.split_at(bytes.len().min(KEPT - self.head.len()));
        self.head.extend_from_slice(head);
        self.tail.extend(rest);
        let excess = self.tail.len().saturating_sub(KEPT);
        self.tail.drain(..excess);
        self.cut += excess;
    }

    fn into_text(mut self) -> String {
        if self.cut > 0 {
            self.head.extend(format!("\n[… {} bytes cut …]\n", self.cut).bytes());
        }
        self.head.extend(self.tail);
        String::from_utf8_lossy(&self.head).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const MARKER: &str = "\u{1}qa-42\u{2}";

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn segments_come_back_however_the_reads_fall(
            segments in prop::collection::vec("(\u{1}|\u{1}qa-4|é|x|\n){0,8}", 1..6),
            read_size in 1..20_usize,
        ) {
            let mut capture = Capture::new(MARKER);
            segments.join(MARKER).as_bytes().chunks(read_size).for_each(|read| capture.feed(read));
            let (last, ended) = segments.split_last().unwrap();
            for segment in ended {
                prop_assert_eq!(&capture.take_segment(), segment);
            }
            prop_assert_eq!(&capture.take_all(), last);
        }
    }

    #[test]
    fn long_output_keeps_both_ends_and_says_how_much_is_gone() {
        let mut capture = Capture::new(MARKER);
        capture.feed(b"first");
        (0..100).for_each(|_| capture.feed(&[b'x'; 10_000]));
        capture.feed(b"last");
        let text = capture.take_all();
        assert!(text.starts_with("first") && text.ends_with("last"));
        assert!(text.contains(&format!("{} bytes cut", 1_000_009 - 2 * KEPT)));
    }
}
