//! qa's notes and warnings, and what the suite printed outside its tests.

use std::collections::VecDeque;

use qa_tapj::{Note, NoteKind};

use super::page::{CYAN, DIM, PLAIN, Page, YELLOW};
use crate::text::abridge;
use crate::words::count;

const HELD_BYTES: usize = 64 << 10;

pub(super) fn render(note: &Note) -> Page {
    let (style, label, text) = match note.kind {
        NoteKind::Info => (CYAN.bold(), "note: ", note.text.trim()),
        NoteKind::Warning => (YELLOW.bold(), "warning: ", note.text.trim()),
        NoteKind::Stdout | NoteKind::Stderr => (PLAIN, "", note.text.as_str()),
    };
    let mut page = Page::default();
    for (index, line) in text.lines().enumerate() {
        match index {
            0 => page.line(0, &[(style, label), (PLAIN, line)]),
            _ => page.line(label.len(), &[(PLAIN, line)]),
        }
    }
    page
}

/// The latest of the suite's output, kept back in case the run turns out red.
#[derive(Default)]
pub(super) struct Held {
    texts: VecDeque<String>,
    bytes: usize,
    dropped: usize,
}

impl Held {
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

    pub(super) fn render(&self) -> Option<Page> {
        let mut page = Page::default();
        if self.dropped > 0 {
            page.line(
                0,
                &[(DIM, format!("… {} of earlier output cut …", count(self.dropped as u64, "byte")))],
            );
        }
        for line in self.texts.iter().flat_map(|text| text.lines()) {
            page.line(0, &[(PLAIN, line)]);
        }
        (!self.texts.is_empty()).then_some(page)
    }
}
