//! qa's notes and warnings, and what the suite printed outside its tests.

use std::collections::VecDeque;

use qa_tapj::{Note, NoteKind};

use super::block::Block;
use crate::format::grouped_count;
use crate::style::{CYAN, DIM, PLAIN, YELLOW};
use crate::text::abridge;

const HELD_BYTES: usize = 64 << 10;

pub(super) fn render(note: &Note) -> Block {
    let (style, label, text) = match note.kind {
        NoteKind::Info => (CYAN.bold(), "note: ", note.text.trim()),
        NoteKind::Warning => (YELLOW.bold(), "warning: ", note.text.trim()),
        NoteKind::Stdout | NoteKind::Stderr => (PLAIN, "", note.text.as_str()),
    };
    let mut block = Block::default();
    for (index, line) in text.lines().enumerate() {
        match index {
            0 => block.line(0, &[(style, label), (PLAIN, line)]),
            _ => block.line(label.len(), &[(PLAIN, line)]),
        }
    }
    block
}

/// The latest of the suite's output, kept back in case the run turns out red.
#[derive(Default)]
pub(super) struct HeldOutput {
    texts: VecDeque<String>,
    bytes: usize,
    dropped: usize,
}

impl HeldOutput {
    pub(super) fn push(&mut self, text: &str) {
        let text = abridge(text, HELD_BYTES / 2).into_owned();
        self.bytes += text.len();
        self.texts.push_back(text);
        while self.bytes > HELD_BYTES
            && let Some(oldest) = self.texts.pop_front()
        {
            self.bytes -= oldest.len();
            self.dropped += oldest.len();
        }
    }

    pub(super) fn render(&self) -> Option<Block> {
        let mut block = Block::default();
        if self.dropped > 0 {
            block.line(
                0,
                &[(DIM, format!("… {} of earlier output cut …", grouped_count(self.dropped as u64, "byte")))],
            );
        }
        for line in self.texts.iter().flat_map(|text| text.lines()) {
            block.line(0, &[(PLAIN, line)]);
        }
        (!self.texts.is_empty()).then_some(block)
    }
}
