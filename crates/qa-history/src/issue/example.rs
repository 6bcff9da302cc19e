//! One failure as Markdown: its message, source, locals, stack and output.

use std::fmt::Write;

use qa_report::markdown::{code, details, fenced};
use qa_report::{abridge, location, one_line};
use qa_tapj::{Attempt, Exception, Frame, Snippet};

const MESSAGE_BYTES: usize = 5000;
const BLOCK_BYTES: usize = 3000;
const VALUE_BYTES: usize = 300;
const MOST_FRAMES: usize = 3;
const MOST_RELATED: usize = 3;
const CONTEXT_LINES: u32 = 3;

/// Formats a failure as Markdown blocks. Each block makes sense without the ones after it.
pub(super) fn blocks(attempt: &Attempt) -> Vec<String> {
    let mut blocks = Vec::new();
    if let Some(exception) = &attempt.exception {
        blocks.push(message(exception, MESSAGE_BYTES));
        blocks.extend(source_and_locals(exception));
        for related in exception.related.iter().take(MOST_RELATED) {
            let relation = qa_report::relation(related.relation);
            blocks.push(format!("{relation}\n\n{}", message(&related.exception, MESSAGE_BYTES / 4)));
        }
        blocks.extend(folded("Backtrace", &exception.backtrace.join("\n")));
    }
    blocks.extend(folded("Standard output", &attempt.stdout));
    blocks.extend(folded("Standard error", &attempt.stderr));
    blocks
}

fn message(exception: &Exception, bytes: usize) -> String {
    let message = qa_report::message(exception);
    let language = if message.contains("\n@@ -") { "diff" } else { "text" };
    fenced(language, format!("{}\n{message}", exception.class).trim_matches('\n'), bytes)
}

/// Formats the line that raised the exception, and the callers in the project that have local variables.
fn source_and_locals(exception: &Exception) -> Vec<String> {
    let origin = exception.origin();
    let first = exception.file.clone().map(|file| Frame {
        file,
        line: exception.line.unwrap_or(0),
        snippet: exception.snippet_or_source(),
        ..origin.map(|at| exception.frames[at].clone()).unwrap_or_default()
    });
    let others = exception.frames.iter().enumerate();
    let callers =
        others.filter(|&(at, frame)| Some(at) != origin && !frame.library && !frame.locals.is_empty());
    first.iter().chain(callers.map(|(_, frame)| frame)).take(MOST_FRAMES).map(frame).collect()
}

fn frame(frame: &Frame) -> String {
    let place = location(Some(&frame.file), Some(frame.line).filter(|&line| line > 0)).unwrap_or_default();
    let mut listing = String::new();
    let source = frame.snippet.iter().flat_map(Snippet::numbered);
    for (number, line) in source.filter(|(number, _)| number.abs_diff(frame.line) <= CONTEXT_LINES) {
        let pointer = if number == frame.line { "=>" } else { "" };
        let _ = writeln!(listing, "{pointer:2} {number:>4}  {}", abridge(line, VALUE_BYTES));
    }
    if !frame.locals.is_empty() {
        listing.push_str("\n# Locals\n");
    }
    for (name, value) in &frame.locals {
        let _ = writeln!(listing, "{name} = {}", one_line(&abridge(value, VALUE_BYTES)));
    }
    match listing.trim_start_matches('\n') {
        "" => format!("At {}.", code(&place)),
        listing => format!("At {}:\n\n{}", code(&place), fenced("ruby", listing, BLOCK_BYTES)),
    }
}

fn folded(summary: &str, text: &str) -> Option<String> {
    (!text.trim().is_empty()).then(|| details(summary, &fenced("text", text, BLOCK_BYTES)))
}
