//! Walks down an XML document element by element. It never expands a declared entity.

use std::borrow::Cow;

use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};

use crate::problem::ParseError;

const MAX_DEPTH: usize = 100;

/// An opening tag. Its name and its attributes' names are in lower case and have no namespace.
pub(super) struct Element {
    pub(super) name: String,
    attributes: Vec<(String, String)>,
    offset: u64,
}

impl Element {
    /// The attribute `name`, trimmed, unless it is missing or blank.
    pub(super) fn get(&self, name: &str) -> Option<&str> {
        let (_, value) = self.attributes.iter().find(|(key, _)| key == name)?;
        Some(value.trim()).filter(|value| !value.is_empty())
    }
}

pub(super) struct Xml<'a> {
    text: &'a str,
    reader: Reader<&'a [u8]>,
    open: Vec<String>,
}

impl<'a> Xml<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        let mut reader = Reader::from_str(text);
        reader.config_mut().expand_empty_elements = true;
        reader.config_mut().allow_dangling_amp = true;
        Self { text, reader, open: Vec::new() }
    }

    /// Enters the open element's next child, or leaves the open element and gives `None`.
    pub(super) fn child(&mut self) -> Result<Option<Element>, ParseError> {
        self.child_after_text(&mut |_| {})
    }

    /// Enters the next child as [`child`](Self::child) does, and passes the text on the way to `text`.
    pub(super) fn child_after_text(
        &mut self,
        text: &mut dyn FnMut(&str),
    ) -> Result<Option<Element>, ParseError> {
        loop {
            let offset = self.reader.buffer_position();
            let event = self.reader.read_event();
            match event
                .map_err(|error| self.fault(self.reader.error_position(), format!("bad XML: {error}")))?
            {
                Event::Start(tag) => return self.enter(&tag, offset).map(Some),
                Event::End(_) => {
                    self.open.pop();
                    return Ok(None);
                }
                Event::Text(piece) => text(&String::from_utf8_lossy(&piece)),
                Event::CData(piece) => text(&String::from_utf8_lossy(&piece)),
                Event::GeneralRef(name) => text(&unescape(&format!("&{};", String::from_utf8_lossy(&name)))),
                Event::Eof => {
                    let Some(name) = self.open.last() else { return Ok(None) };
                    let end = self.text.trim_end().len() as u64;
                    return Err(self.fault(end, format!("the file ends inside <{name}>; was it cut short?")));
                }
                _ => {}
            }
        }
    }

    /// Leaves the open element, and gives all the text within it.
    pub(super) fn text(&mut self) -> Result<String, ParseError> {
        let mut text = String::new();
        self.leave(&mut |piece| text.push_str(piece))?;
        Ok(text)
    }

    pub(super) fn skip(&mut self) -> Result<(), ParseError> {
        self.leave(&mut |_| {})
    }

    pub(super) fn error_at(&self, element: &Element, cause: String) -> ParseError {
        self.fault(element.offset, cause)
    }

    fn leave(&mut self, text: &mut dyn FnMut(&str)) -> Result<(), ParseError> {
        while self.child_after_text(text)?.is_some() {
            self.leave(text)?;
        }
        Ok(())
    }

    fn enter(&mut self, tag: &BytesStart, offset: u64) -> Result<Element, ParseError> {
        let lower = |name: &[u8]| String::from_utf8_lossy(name).to_ascii_lowercase();
        let name = lower(tag.local_name().as_ref());
        if self.open.len() >= MAX_DEPTH {
            return Err(
                self.fault(offset, format!("elements are nested deeper than the limit of {MAX_DEPTH}"))
            );
        }
        let mut attributes = Vec::new();
        // The check for repeated attributes takes quadratic time.
        for attribute in tag.attributes().with_checks(false) {
            let attribute =
                attribute.map_err(|error| self.fault(offset, format!("bad XML in <{name}>: {error}")))?;
            let value = unescape(&String::from_utf8_lossy(&attribute.value)).into_owned();
            attributes.push((lower(attribute.key.local_name().as_ref()), value));
        }
        self.open.push(name.clone());
        Ok(Element { name, attributes, offset })
    }

    fn fault(&self, offset: u64, cause: String) -> ParseError {
        let before = self.text.bytes().take(offset as usize);
        ParseError::on_line(1 + before.filter(|&byte| byte == b'\n').count() as u64, cause)
    }
}

/// Expands the references in `text`. One that XML does not define stays as it was written: it is only some
/// test's output.
fn unescape(text: &str) -> Cow<'_, str> {
    quick_xml::escape::unescape(text).unwrap_or(Cow::Borrowed(text))
}
