//! The colour of each frame, in the form of flamegraph.pl's `palette.map`.

use std::io::{self, Write};

use inferno::flamegraph::color::{Color, PaletteMap};

use super::frames::{FRAMEWORK, OTHER_THREADS, WAITING};

const BLUE: Color = Color { r: 120, g: 175, b: 235 };
const VIOLET: Color = Color { r: 185, g: 160, b: 225 };
const GREY: Color = Color { r: 205, g: 205, b: 205 };
const GREEN: Color = Color { r: 175, g: 210, b: 165 };

#[derive(Clone, Default)]
pub struct Palette(PaletteMap);

impl Palette {
    /// Reads lines such as `name->rgb(230,80,20)`. The error is the number of a line that is no such thing.
    pub fn parse(text: &str) -> Result<Self, usize> {
        let mut palette = Self::default();
        let lines = (1_usize..).zip(text.trim_start_matches('\u{feff}').lines());
        for (number, line) in lines.filter(|(_, line)| !line.trim().is_empty()) {
            let (name, colour) = line.rsplit_once("->").ok_or(number)?;
            // inferno gives up on a name with an arrow in it, which flamegraph.pl may have written.
            let entry = format!("_->{}", colour.to_lowercase());
            let colour = PaletteMap::from_reader(&mut entry.as_bytes()).ok().and_then(|map| map.get("_"));
            palette.0.insert(name, colour.ok_or(number)?);
        }
        Ok(palette)
    }

    pub(super) fn write(&self, out: impl Write) -> io::Result<()> {
        let mut out = io::BufWriter::new(out);
        self.0.to_writer(&mut out)?;
        out.flush()
    }

    /// Gives cool colours to the frames that are not code. `headings` are the names of the files and tests.
    pub(super) fn reserve<'a>(&mut self, headings: impl Iterator<Item = &'a str>) {
        let marks = [(WAITING, BLUE), (OTHER_THREADS, VIOLET), (FRAMEWORK, GREY), ("", GREY)];
        for (name, colour) in marks.into_iter().chain(headings.map(|name| (name, GREEN))) {
            if self.0.get(name).is_none() {
                self.0.insert(name, colour);
            }
        }
    }

    pub(super) fn map(&mut self) -> &mut PaletteMap {
        &mut self.0
    }
}
