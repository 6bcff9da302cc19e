//! Reads the frames of one of inferno's flamegraphs, for the page to draw in its own colours.
//!
//! The SVG's script is left behind, so the page's policy has to allow no script but its own.

use std::cmp::Reverse;

use itertools::Itertools;
use quick_xml::Reader;
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};
use serde::Serialize;

use crate::text::block;

const MAX_FRAMES: usize = 10_000;
const NAME_BYTES: usize = 200;

/// A frame of the graph: its start and width in samples, its depth from the root, and its name.
#[derive(Serialize)]
pub(crate) struct Frame(u64, u64, usize, String);

/// Reads the widest frames of `svg`. Each is a `<title>`, then a `<rect>` that has its position in `fg:x` and
/// `fg:w`.
pub(crate) fn frames(svg: &str) -> Vec<Frame> {
    let mut reader = Reader::from_str(svg);
    let (mut boxes, mut title) = (Vec::new(), String::new());
    while let Ok(event) = reader.read_event() {
        match event {
            Event::Start(tag) if tag.name().as_ref() == b"title" => {
                let text = reader.read_text(tag.name()).unwrap_or_default();
                title = unescape(&text).unwrap_or_default().into_owned();
            }
            Event::Start(tag) | Event::Empty(tag) if tag.name().as_ref() == b"rect" => {
                if let [Some(start), Some(width), Some(y)] =
                    ["fg:x", "fg:w", "y"].map(|name| number(&tag, name))
                {
                    let name = title.rsplit_once(" (").map_or(&*title, |(name, _share)| name);
                    boxes.push((start as u64, width as u64, y as usize, block(name, NAME_BYTES)));
                }
            }
            Event::Eof => break,
            _ => {}
        }
    }
    let levels = boxes.iter().map(|&(_, _, y, _)| y).sorted().dedup().collect_vec();
    // A flame has its root at the bottom, and an icicle at the top.
    let root = boxes.iter().filter(|(.., name)| name == "all").max_by_key(|&&(_, width, ..)| width);
    let level = |y| levels.partition_point(|&other| other < y);
    let root_level = root.map_or(0, |&(_, _, y, _)| level(y));
    let frames = boxes
        .into_iter()
        .map(|(start, width, y, name)| Frame(start, width, level(y).abs_diff(root_level), name));
    frames.sorted_by_key(|&Frame(_, width, depth, _)| (Reverse(width), depth)).take(MAX_FRAMES).collect()
}

fn number(tag: &BytesStart, name: &str) -> Option<f64> {
    tag.try_get_attribute(name).ok()??.unescape_value().ok()?.parse().ok()
}
