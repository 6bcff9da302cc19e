//! Indented XML that can be written in pieces, and in which any text is legal.

use quick_xml::escape::{escape, partial_escape};

use crate::text::{abridge, printable};

/// The size limit of a text node. It is well within the 10 MB at which libxml2 refuses one, even if every
/// byte is spelled out.
const TEXT_BYTES: usize = 1 << 20;

pub(super) type Attribute = (&'static str, String);

pub(super) struct Xml {
    text: String,
    depth: usize,
}

impl Xml {
    pub(super) fn document() -> Self {
        Self { text: "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n".to_owned(), depth: 0 }
    }

    pub(super) fn fragment(depth: usize) -> Self {
        Self { text: String::new(), depth }
    }

    pub(super) fn open(&mut self, name: &str, attributes: &[Attribute]) {
        self.tag(name, attributes);
        self.text.push_str(">\n");
        self.depth += 1;
    }

    pub(super) fn close(&mut self, name: &str) {
        self.depth -= 1;
        self.text.extend([&"  ".repeat(self.depth), "</", name, ">\n"]);
    }

    pub(super) fn leaf(&mut self, name: &str, attributes: &[Attribute], text: &str) {
        self.tag(name, attributes);
        if text.is_empty() {
            self.text.push_str("/>\n");
        } else {
            self.text.extend([
                ">",
                &partial_escape(printable(&abridge(text, TEXT_BYTES))),
                "</",
                name,
                ">\n",
            ]);
        }
    }

    /// Returns what has been written since the last call.
    pub(super) fn take(&mut self) -> String {
        std::mem::take(&mut self.text)
    }

    fn tag(&mut self, name: &str, attributes: &[Attribute]) {
        self.text.extend([&"  ".repeat(self.depth), "<", name]);
        for (key, value) in attributes {
            // A parser would read a literal line feed or tab in an attribute as a space.
            let value = escape(printable(value)).replace('\n', "&#10;").replace('\t', "&#9;");
            self.text.extend([" ", key, "=\"", &value, "\""]);
        }
    }
}

pub(super) fn seconds(time: f64) -> String {
    format!("{time:.6}")
}
