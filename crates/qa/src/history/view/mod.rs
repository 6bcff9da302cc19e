//! What the commands share in showing their results.

mod page;
mod sheet;
mod words;

use std::io;

pub(crate) use page::{BOLD, CYAN, Column, DIM, GREEN, PLAIN, Page, RED, Span, YELLOW};
use serde::Serialize;
pub(crate) use sheet::{Cell, Sheet, without_formula, without_markup};
pub(crate) use words::{ago, count, local_time, location, megabytes, percent, seconds, short};

use crate::exit::{self, Failure};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Format {
    #[default]
    Text,
    Json,
    Csv,
    Markdown,
}

/// For a command that has no table to show.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Brief {
    #[default]
    Text,
    Json,
}

pub(crate) fn print_json(value: &impl Serialize) -> Result<(), Failure> {
    exit::print(|output| {
        value.serialize(&mut serde_json::Serializer::pretty(Escaping(output))).map_err(io::Error::from)?;
        writeln!(output)
    })
}

/// Escapes the control characters that JSON lets stand, since standard output drops them or obeys them.
struct Escaping<'a>(&'a mut dyn io::Write);

impl io::Write for Escaping<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let acts = |character| matches!(character, '\u{7f}'..='\u{9f}');
        for piece in String::from_utf8_lossy(bytes).split_inclusive(acts) {
            match piece.chars().next_back().filter(|&last| acts(last)) {
                Some(last) => write!(self.0, "{}\\u{:04x}", piece.trim_end_matches(last), u32::from(last))?,
                None => self.0.write_all(piece.as_bytes())?,
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
