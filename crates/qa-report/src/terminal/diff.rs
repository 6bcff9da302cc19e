//! Marks the characters in which two lines differ.

use std::ops::Range;

use anstyle::Style;
use similar::{Algorithm, DiffTag, capture_diff_slices};
use unicode_segmentation::UnicodeSegmentation;

use super::block::bounded;
use crate::style::Span;
use crate::text::abridge;

/// The most words that are compared. Comparing is quadratic at worst, so a longer stretch of differences is
/// marked as a whole.
const MOST_WORDS: usize = 600;
/// The longest stretch common to both lines that is shown whole. A longer one is shortened, so that the
/// difference stays in view.
const SHARED_BYTES: usize = 400;

/// Returns the two lines in their colours, with the differences marked. Lines that have little in common get
/// no marks, which would be noise.
pub(super) fn contrast(old: &str, old_style: Style, new: &str, new_style: Style) -> (Vec<Span>, Vec<Span>) {
    let changes = changes(old, new);
    let changed: usize = changes.iter().map(|(old, new)| old.len() + new.len()).sum();
    let (old_marks, new_marks) =
        changes.into_iter().filter(|_| changed * 3 <= (old.len() + new.len()) * 2).unzip();
    (marked(old, old_style, old_marks), marked(new, new_style, new_marks))
}

type Change = (Range<usize>, Range<usize>);

/// Finds the changed ranges by words, since chance matches of single letters would scatter the marks.
fn changes(old: &str, new: &str) -> Vec<Change> {
    let (old_middle, new_middle) = unshared(old, new, |text| Box::new(text.split_word_bounds()));
    let (old_words, old_offsets) = words(old, old_middle.clone());
    let (new_words, new_offsets) = words(new, new_middle.clone());
    if old_words.len().max(new_words.len()) > MOST_WORDS {
        return vec![narrowed(old, new, (old_middle, new_middle))];
    }
    let operations = capture_diff_slices(Algorithm::Myers, &old_words, &new_words);
    let (mut old_at, mut new_at) = (0, 0);
    let changes = operations.iter().filter_map(|operation| {
        let (old_from, new_from) = (old_offsets[old_at], new_offsets[new_at]);
        old_at += operation.old_range().len();
        new_at += operation.new_range().len();
        let change = (old_from..old_offsets[old_at], new_from..new_offsets[new_at]);
        (operation.tag() != DiffTag::Equal).then(|| narrowed(old, new, change))
    });
    changes.collect()
}

/// Returns the words of a range, and where each begins and the last ends.
fn words(text: &str, range: Range<usize>) -> (Vec<&str>, Vec<usize>) {
    let words = text[range.clone()].split_word_bound_indices().take(MOST_WORDS + 1);
    let (mut offsets, words): (Vec<_>, _) = words.map(|(offset, word)| (range.start + offset, word)).unzip();
    offsets.push(range.end);
    (words, offsets)
}

/// Narrows a change to the characters that differ, where most of it is the same.
fn narrowed(old: &str, new: &str, (old_range, new_range): Change) -> Change {
    let (left, right) =
        unshared(&old[old_range.clone()], &new[new_range.clone()], |text| Box::new(text.graphemes(true)));
    if (left.len() + right.len()) * 2 > old_range.len() + new_range.len() {
        return (old_range, new_range);
    }
    let within =
        |outer: Range<usize>, inner: Range<usize>| outer.start + inner.start..outer.start + inner.end;
    (within(old_range, left), within(new_range, right))
}

type Split = fn(&str) -> Box<dyn DoubleEndedIterator<Item = &str> + '_>;

/// Returns what is left of each text without the pieces that both begin and end with.
fn unshared(old: &str, new: &str, split: Split) -> Change {
    fn shared<'a>(pairs: impl Iterator<Item = (&'a str, &'a str)>) -> usize {
        pairs.take_while(|(old, new)| old == new).map(|(piece, _)| piece.len()).sum()
    }
    let head = shared(split(old).zip(split(new)));
    let tail = shared(split(&old[head..]).rev().zip(split(&new[head..]).rev()));
    (head..old.len() - tail, head..new.len() - tail)
}

fn marked(text: &str, style: Style, marks: Vec<Range<usize>>) -> Vec<Span> {
    if marks.is_empty() {
        return vec![(style, bounded(text))];
    }
    let shared = |text: &str| (style, abridge(text, SHARED_BYTES).into_owned());
    let mut spans = Vec::new();
    let mut at = 0;
    for mark in marks {
        spans.extend([shared(&text[at..mark.start]), (style.invert(), bounded(&text[mark.clone()]))]);
        at = mark.end;
    }
    spans.push(shared(&text[at..]));
    spans
}
