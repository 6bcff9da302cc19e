//! Hides the store's credentials where a test has printed them, as one that dumps `ENV` does.

use itertools::Itertools;
use qa_tapj::probe::{Activity, Probe, Sample};
use qa_tapj::{Attempt, Event, Exception, TestId};

const HIDDEN: &str = "[hidden]";
/// The length of the shortest secret to hide. A shorter value would be found in too much that is no secret.
const MIN_LENGTH: usize = 8;
/// The length of the shortest secret to hide in names. A made-up secret such as `password` must not garble
/// the names by which tests are rerun.
const MIN_LENGTH_IN_NAMES: usize = 16;

#[derive(Clone)]
pub struct Secrets(Vec<String>);

impl Secrets {
    pub(crate) fn new<'a>(values: impl Iterator<Item = &'a str>) -> Self {
        // The longest goes first, since one secret may be part of another.
        let values = values.sorted_by_key(|value| std::cmp::Reverse(value.len()));
        Self(values.filter(|value| value.len() >= MIN_LENGTH).map(str::to_owned).collect())
    }

    /// These secrets together with `others`, which belong to another service.
    pub fn and<'a>(&'a self, others: impl IntoIterator<Item = &'a str>) -> Self {
        Self::new(self.0.iter().map(String::as_str).chain(others))
    }

    pub fn scrub(&self, event: &mut Event) {
        match event {
            Event::Noted(note) => self.hide(&mut note.text),
            Event::TestStarted(running) => self.hide_from(MIN_LENGTH_IN_NAMES, &mut running.name),
            Event::TestFinished(test) => {
                let names = test.groups.iter_mut().chain([&mut test.label]);
                names.for_each(|name| self.hide_from(MIN_LENGTH_IN_NAMES, name));
                self.scrub_id(&mut test.id);
                test.attempts_mut().for_each(|attempt| self.scrub_attempt(attempt));
            }
            Event::Probed(Probe::Sampled(Sample { activity: Activity::Test { name, .. }, .. })) => {
                self.hide_from(MIN_LENGTH_IN_NAMES, name);
            }
            Event::Probed(Probe::Traced(slice)) => {
                slice.detail.iter_mut().chain([&mut slice.name]).for_each(|text| self.hide(text));
                slice.test.iter_mut().for_each(|(id, _)| self.scrub_id(id));
            }
            Event::SuiteFinished(end) => {
                end.rerun.iter_mut().for_each(|command| self.hide_from(MIN_LENGTH_IN_NAMES, command));
            }
            _ => {}
        }
    }

    fn scrub_id(&self, id: &mut TestId) {
        let mut text = id.to_string();
        self.hide_from(MIN_LENGTH_IN_NAMES, &mut text);
        *id = text.into();
    }

    fn scrub_attempt(&self, attempt: &mut Attempt) {
        self.hide(&mut attempt.stdout);
        self.hide(&mut attempt.stderr);
        attempt.exception.iter_mut().for_each(|exception| self.scrub_exception(exception));
    }

    fn scrub_exception(&self, exception: &mut Exception) {
        let Exception { message, source, snippet, frames, related, .. } = exception;
        let (locals, snippets): (Vec<_>, Vec<_>) =
            frames.iter_mut().map(|frame| (frame.locals.values_mut(), &mut frame.snippet)).unzip();
        let code = snippets.into_iter().chain([snippet]).flatten().flat_map(|snippet| &mut snippet.lines);
        code.chain(source).for_each(|line| self.hide_from(MIN_LENGTH_IN_NAMES, line));
        locals.into_iter().flatten().chain([message]).for_each(|text| self.hide(text));
        related.iter_mut().for_each(|related| self.scrub_exception(&mut related.exception));
    }

    pub(crate) fn hide(&self, text: &mut String) {
        self.hide_from(MIN_LENGTH, text);
    }

    fn hide_from(&self, shortest: usize, text: &mut String) {
        for value in self.0.iter().filter(|value| value.len() >= shortest) {
            if text.contains(value) {
                *text = text.replace(value, HIDDEN);
            }
            if value.len() > 2 * MIN_LENGTH_IN_NAMES && value.is_ascii() {
                hide_ends(value, text);
            }
        }
    }
}

/// Hides the start and the end of the secret `value` where only they appear. A long text is shown with its
/// middle or its end left out, and the cut can fall within a secret.
fn hide_ends(value: &str, text: &mut String) {
    let (head, tail) = (&value[..MIN_LENGTH_IN_NAMES], &value[value.len() - MIN_LENGTH_IN_NAMES..]);
    let same = |(ours, theirs): &(u8, u8)| ours == theirs;
    if text.contains(head) {
        let mut pieces = text.split(head);
        let first = pieces.next().unwrap_or_default();
        let rest = pieces.map(|piece| {
            &piece[value.bytes().skip(head.len()).zip(piece.bytes()).take_while(same).count()..]
        });
        *text = [first].into_iter().chain(rest).collect_vec().join(HIDDEN);
    }
    if text.contains(tail) {
        let mut pieces: Vec<_> = text.split(tail).collect();
        for piece in pieces.iter_mut().rev().skip(1) {
            let more = value.bytes().rev().skip(tail.len()).zip(piece.bytes().rev()).take_while(same).count();
            *piece = &piece[..piece.len() - more];
        }
        *text = pieces.join(HIDDEN);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECRET: &str = "0123456789abcdefghijklmnopqrstuvwxyzABCD";

    fn hidden(text: &str) -> String {
        let mut text = text.to_owned();
        Secrets::new([SECRET, "password", "qa"].into_iter()).hide(&mut text);
        text
    }

    #[test]
    fn a_secret_is_hidden_even_if_it_was_cut_short() {
        assert_eq!(hidden(&format!("é{SECRET}é qa password")), "é[hidden]é qa [hidden]");
        assert_eq!(hidden(&format!("é{}…{}é", &SECRET[..20], &SECRET[22..])), "é[hidden]…[hidden]é");
        assert_eq!(hidden(&SECRET[..10]), "0123456789");
    }
}
