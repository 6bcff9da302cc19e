//! The digest that is the same for failures of one cause. `docs/reference/archive.md` describes it.
//!
//! Users commit these digests. Any change to what a failure hashes to needs a new [`VERSION`].

pub(crate) mod backtrace;
pub(crate) mod names;
#[cfg(test)]
mod tests;

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use qa_tapj::{Exception, Fingerprint, Frame};
use sha2::{Digest, Sha256};

use self::backtrace::parse_frame;

const VERSION: &str = "qa-fingerprint-1";

/// Returns the SHA-256, in hexadecimal, of the exception's class, its source line, and the file and method
/// names on its stack. Line numbers, the message and related exceptions play no part.
pub fn fingerprint(exception: &Exception) -> Fingerprint {
    let parsed: Vec<Frame>;
    let frames = if exception.frames.is_empty() {
        let printed = exception.backtrace.iter().filter_map(|line| parse_frame(line));
        parsed = printed.filter(|frame| !backtrace::is_framework(frame)).collect();
        &parsed
    } else {
        &exception.frames
    };
    let (source, mut calls) = evidence(exception, frames);
    if calls.is_empty() {
        let file = exception.file.as_deref();
        calls.extend(file.map(|file| Call { file: names::file(file, false), method: String::new() }));
    }

    let class = names::class(&exception.class);
    let stack = calls.iter().flat_map(|call| [call.file.as_str(), call.method.as_str()]);
    let mut digest = Sha256::new();
    for part in [VERSION, &class, source].into_iter().chain(stack) {
        digest.update(format!("{}:{part}\n", part.len()));
    }
    hex::encode(digest.finalize()).into()
}

/// A frame, reduced to what is the same wherever and whenever it runs.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Call {
    file: String,
    method: String,
}

impl Call {
    fn of(frame: &Frame) -> Self {
        Self { file: names::file(&frame.file, frame.library), method: names::method(&frame.method) }
    }
}

/// Returns the source line and the calls that tell this failure's cause. An exception that strikes at an
/// arbitrary moment has an arbitrary line and innermost frames, so those are left out.
fn evidence<'a>(exception: &'a Exception, frames: &[Frame]) -> (&'a str, Vec<Call>) {
    let class = exception.class.as_str();
    if class == "QA::Timeout" || class.starts_with("QA::Signal::") {
        let entry = frames.iter().rfind(|frame| !frame.library && !names::is_machinery(frame));
        return ("", entry.map(Call::of).into_iter().collect());
    }
    if class == "Timeout::Error"
        && let Some(guard) = frames.iter().position(names::is_timeout_guard)
    {
        return ("", distinct_calls(&frames[guard..]));
    }
    if class == "SystemStackError" || class == "java.lang.StackOverflowError" {
        let cycle = recurring_calls(frames);
        if !cycle.is_empty() {
            return ("", cycle);
        }
    }
    (exception.source.as_deref().unwrap_or_default().trim(), distinct_calls(frames))
}

/// Returns each call once, so that neither the depth of a recursion nor the frames of blocks and `rescue`
/// clauses, which Rubies count differently, matter.
fn distinct_calls(frames: &[Frame]) -> Vec<Call> {
    let frames: Vec<&Frame> = frames.iter().filter(|frame| !names::is_machinery(frame)).collect();
    let mut calls = IndexSet::new();
    for (index, frame) in frames.iter().enumerate() {
        // A method written in C borrows its caller's place. In another Ruby it is `<internal:` or inlined.
        let borrows_place = frames
            .get(index + 1)
            .is_some_and(|caller| frame.line > 0 && caller.line == frame.line && caller.file == frame.file);
        if !borrows_place {
            calls.insert(Call::of(frame));
        }
    }
    calls.into_iter().collect()
}

/// Returns the calls of a runaway recursion, sorted, since the stack can run out at any of them.
fn recurring_calls(frames: &[Frame]) -> Vec<Call> {
    const RUNAWAY: usize = 4;
    let mut counts: IndexMap<(&str, u32, &str), (&Frame, usize)> = IndexMap::new();
    for (frame, caller) in frames.iter().tuple_windows() {
        if (&frame.file, frame.line) != (&caller.file, caller.line) || frame.method == caller.method {
            counts.entry((&frame.file, frame.line, &frame.method)).or_insert((frame, 0)).1 += 1;
        }
    }
    let cycle = counts.values().filter(|(frame, count)| *count >= RUNAWAY && !names::is_machinery(frame));
    cycle.map(|(frame, _)| Call::of(frame)).sorted().dedup().collect()
}
