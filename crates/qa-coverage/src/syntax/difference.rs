//! Finds the lines that differ between two versions of a file.

use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::tree::Syntax;
use crate::alignment::Alignment;

impl Syntax<'_> {
    /// The changed lines of this version, and those of `other`. A line with the same text still counts as
    /// changed if it has become part of something else, as after an `=begin`, an `else` or a backslash.
    pub(crate) fn differences(&self, other: &Self) -> [Vec<u32>; 2] {
        let (ours, theirs) = (self.nestings(), other.nestings());
        let (here, there): (HashSet<u32>, HashSet<u32>) = Alignment::of(self.source, other.source)
            .unchanged()
            .filter(|(here, there)| ours[*here as usize - 1] == theirs[*there as usize - 1])
            .unzip();
        [(self, here), (other, there)].map(|(version, kept)| {
            (1..=version.lines.len() as u32).filter(|line| !kept.contains(line)).collect()
        })
    }

    /// For each line on which code begins, a digest of the kinds of node around it.
    fn nestings(&self) -> Vec<Option<u64>> {
        let mut nestings = vec![None; self.lines.len() + 1];
        let (mut cursor, mut waiting) = (self.tree.walk(), vec![(self.tree.root_node(), 0)]);
        while let Some((node, outer)) = waiting.pop() {
            let nesting = BuildHasherDefault::<DefaultHasher>::default().hash_one((outer, node.kind()));
            // The walk goes backwards, so a line's first token is written last.
            if node.child_count() == 0 && !matches!(node.kind(), "comment" | "program") {
                nestings[node.start_position().row] = Some(nesting);
            }
            waiting.extend(node.children(&mut cursor).map(|child| (child, nesting)));
        }
        nestings
    }
}
