//! Finds the lines of a file that a test takes up, by their indentation. Ruby gives only the first line.

use std::ops::Range;

/// The beginnings of lines that continue a block at the indentation of its first line.
const CONTINUATIONS: [&str; 6] = ["rescue", "ensure", "else", "#", ")", "do"];

#[derive(Debug, PartialEq)]
pub(crate) struct Extent {
    /// The test's lines, counted from 1. The closing line is left out, since git may credit it to a test that
    /// was added next to this one.
    lines: Range<u32>,
    is_closed: bool,
}

impl Extent {
    /// The extent of the test that begins on line `first` and ends before line `limit`.
    pub(crate) fn of(source: &[&str], first: u32, limit: u32) -> Self {
        let indent = |text: &str| text.len() - text.trim_start().len();
        let mut lines = (first..limit).zip(source.iter().skip(first.saturating_sub(1) as usize));
        let own = lines.next().map_or(0, |(_, text)| indent(text));
        let mut end = first + 1;
        for (number, text) in lines.filter(|(_, text)| !text.trim().is_empty()) {
            let code = text.trim();
            let closes = code.starts_with('}') || code.split([' ', '.', ';', ')']).next() == Some("end");
            if indent(text) == own && closes {
                return Self { lines: first..number, is_closed: true };
            } else if indent(text) > own {
                end = number + 1;
            } else if closes
                || (indent(text) == own && !CONTINUATIONS.iter().any(|word| code.starts_with(word)))
            {
                // Anything else that stands further left is the text of a heredoc.
                break;
            }
        }
        Self { lines: first..end, is_closed: false }
    }

    /// Whether `edit` changes the test. An empty `edit` is a deletion before that line.
    pub(crate) fn is_touched_by(&self, edit: &Range<u32>) -> bool {
        let end = self.lines.end + u32::from(edit.is_empty() && self.is_closed);
        edit.start < end && self.lines.start < edit.end
    }

    pub(crate) fn lies_within(&self, edit: &Range<u32>) -> bool {
        edit.start <= self.lines.start && self.lines.end <= edit.end
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOURCE: &str = "\
describe A do
  it { is_expected.to be }

  let(:b) do
    1
  end
  def test_c
    d = <<TEXT
text
TEXT

  rescue E
    f
  end

  it { is_expected
    .to be }
end";

    fn extent(first: u32, limit: u32) -> Extent {
        Extent::of(&SOURCE.lines().collect::<Vec<_>>(), first, limit)
    }

    #[test]
    fn a_test_reaches_to_its_end_past_heredocs_and_rescues() {
        assert_eq!(extent(2, 7), Extent { lines: 2..3, is_closed: false });
        assert_eq!(extent(7, 16), Extent { lines: 7..14, is_closed: true });
        assert_eq!(extent(16, u32::MAX), Extent { lines: 16..18, is_closed: false });
    }

    #[test]
    fn a_gap_touches_a_test_only_from_within() {
        let gaps = |extent: Extent| (1..20).filter(|&at| extent.is_touched_by(&(at..at))).collect::<Vec<_>>();
        assert_eq!(gaps(extent(7, 16)), [8, 9, 10, 11, 12, 13, 14]);
        assert!(gaps(extent(2, 7)).is_empty());
    }
}
