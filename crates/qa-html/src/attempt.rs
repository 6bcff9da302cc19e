//! An attempt's exception and output, as `assets/attempt.js` reads them.

use anstyle::{AnsiColor, Color, Effects, Style};
use qa_report::abridge;
use qa_tapj::{Attempt, Exception, Frame, Snippet};
use serde_json::{Value, json};

use crate::text::{block, line};

/// The limits on how much of each part of an attempt is shown.
#[derive(Clone, Copy)]
pub(crate) struct DetailLimits {
    is_brief: bool,
    message_bytes: usize,
    output_bytes: usize,
    frames: usize,
    locals: usize,
    related: usize,
    pub(crate) earlier_attempts: usize,
}

impl DetailLimits {
    pub(crate) const FULL: Self = Self {
        is_brief: false,
        message_bytes: 200_000,
        output_bytes: 32_000,
        frames: 80,
        locals: 40,
        related: 25,
        earlier_attempts: 10,
    };
    pub(crate) const BRIEF: Self = Self {
        is_brief: true,
        message_bytes: 800,
        output_bytes: 300,
        frames: 3,
        locals: 0,
        related: 0,
        earlier_attempts: 1,
    };

    pub(crate) fn attempt(self, attempt: &Attempt) -> Value {
        let related = attempt.exception.as_ref().map_or(&[][..], |exception| &exception.related);
        let shown = related.iter().take(self.related).map(
            |related| json!({"relation": related.relation, "exception": self.exception(&related.exception)}),
        );
        without_blanks(json!({
            "status": attempt.status,
            "duration": attempt.duration,
            "brief": self.is_brief,
            "fingerprint": attempt.fingerprint.as_ref().map(|digest| line(digest.as_str())),
            "exception": attempt.exception.as_ref().map(|exception| self.exception(exception)),
            "related": shown.collect::<Value>(),
            "moreRelated": related.len().saturating_sub(self.related),
            "stdout": block(&attempt.stdout, self.output_bytes),
            "stderr": block(&attempt.stderr, self.output_bytes),
        }))
    }

    fn exception(self, exception: &Exception) -> Value {
        let Exception { frames, backtrace, .. } = exception;
        let origin_snippet = exception.snippet_or_source();
        let origin = exception.origin().filter(|&index| index < self.frames);
        let unlisted_origin = exception.file.as_ref().filter(|_| origin.is_none()).map(|file| {
            let frame = Frame { file: file.clone(), line: exception.line.unwrap_or(0), ..Frame::default() };
            self.frame(&frame, origin_snippet.as_ref())
        });
        let listed = frames.iter().take(self.frames).enumerate().map(|(index, frame)| {
            let inherited = origin_snippet.as_ref().filter(|_| origin == Some(index));
            self.frame(frame, frame.snippet.as_ref().or(inherited))
        });
        let backtrace = if frames.is_empty() { backtrace.as_slice() } else { &[] };
        without_blanks(json!({
            "class": line(&exception.class),
            "message": message(&abridge(qa_report::message(exception), self.message_bytes)),
            "frames": unlisted_origin.into_iter().chain(listed).collect::<Value>(),
            "backtrace": backtrace.iter().take(self.frames).map(|text| line(text)).collect::<Value>(),
            "moreFrames": frames.len().max(backtrace.len()).saturating_sub(self.frames),
        }))
    }

    fn frame(self, frame: &Frame, snippet: Option<&Snippet>) -> Value {
        let near =
            |&(number, _): &(u32, &str)| number.abs_diff(frame.line) <= if self.is_brief { 0 } else { 5 };
        let source = snippet.into_iter().flat_map(Snippet::numbered).filter(near);
        let locals = frame
            .locals
            .iter()
            .take(self.locals)
            .map(|(name, value)| json!([line(name), block(value, 2000)]));
        without_blanks(json!({
            "file": line(&frame.file),
            "line": frame.line,
            "method": line(&frame.method),
            "library": frame.library,
            "source": source.map(|(number, text)| json!([number, line(text)])).collect::<Value>(),
            "locals": locals.collect::<Value>(),
            "moreLocals": frame.locals.len().saturating_sub(self.locals),
        }))
    }
}

/// A message as an array of lines, each an array of pieces. A piece is plain text, or a text and its CSS
/// classes.
fn message(message: &str) -> Value {
    let piece = |(style, text): (Style, String)| match classes(style) {
        "" => json!(text),
        classes => json!([text, classes]),
    };
    let lines = qa_report::highlighted(message).into_iter();
    lines
        .map(|line| line.into_iter().filter(|(_, text)| !text.is_empty()).map(piece).collect::<Value>())
        .collect()
}

fn classes(style: Style) -> &'static str {
    match (style.get_fg_color(), style.get_effects().contains(Effects::INVERT)) {
        (Some(Color::Ansi(AnsiColor::Green)), false) => "expected",
        (Some(Color::Ansi(AnsiColor::Green)), true) => "expected differs",
        (Some(Color::Ansi(AnsiColor::Red)), false) => "actual",
        (Some(Color::Ansi(AnsiColor::Red)), true) => "actual differs",
        _ if style.get_effects().contains(Effects::DIMMED) => "dim",
        _ => "",
    }
}

fn without_blanks(mut object: Value) -> Value {
    if let Value::Object(fields) = &mut object {
        let blanks = [Value::Null, json!(false), json!(0), json!(""), json!([])];
        fields.retain(|_, value| !blanks.contains(value));
    }
    object
}
