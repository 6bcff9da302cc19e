//! Events for the tests of every report.

use std::cell::RefCell;
use std::io::{self, Write};
use std::rc::Rc;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use qa_tapj::{
    Attempt, Counts, Event, Exception, Final, Frame, Kind, Note, NoteKind, Related, Relation, Snippet,
    Status, Suite, Test,
};

pub(crate) const HOSTILE: &str = "<script>&\"]]>";

pub(crate) fn suite(planned: u64) -> Event {
    Event::SuiteStarted(Box::new(Suite {
        start: "2026-03-01T12:00:00Z".parse().unwrap(),
        seed: Some(4211),
        framework: Some("rspec".into()),
        planned: Some(planned),
        jobs: Some(4),
        ..Default::default()
    }))
}

pub(crate) fn note(kind: NoteKind, text: &str) -> Event {
    Event::Noted(Note { kind, text: text.into() })
}

pub(crate) fn passing(ordinal: u32, label: &str) -> Test {
    Test {
        id: format!("spec/cart_spec.rb[1:{ordinal}]").into(),
        groups: vec!["Cart".into(), "#total".into()],
        label: label.into(),
        file: Some("spec/cart_spec.rb".into()),
        line: Some(ordinal * 10),
        last: Attempt { start: 0.25, duration: 0.012, ..Default::default() },
        ..Default::default()
    }
}

pub(crate) fn ending_in(status: Status, ordinal: u32, label: &str, exception: Exception) -> Test {
    let mut test = passing(ordinal, label);
    (test.last.status, test.last.exception) = (status, Some(exception));
    test
}

pub(crate) fn failing(ordinal: u32, label: &str, message: &str) -> Test {
    let lines = ["    it 'adds up' do", "      expect(cart.total).to eq(expected)", "    end"];
    let frames = vec![frame("spec/cart_spec.rb", ordinal * 10 + 1, "block (3 levels)", &lines, &[])];
    ending_in(
        Status::Fail,
        ordinal,
        label,
        raised("RSpec::Expectations::ExpectationNotMetError", message, frames),
    )
}

pub(crate) fn flaky(ordinal: u32) -> Test {
    let earlier = vec![failing(ordinal, "", "\nexpected: 3\n     got: 2\n").last];
    Test { earlier, ..passing(ordinal, "counts items added from two threads") }
}

pub(crate) fn raised(class: &str, message: &str, frames: Vec<Frame>) -> Exception {
    let origin = frames.iter().find(|frame| !frame.library);
    Exception {
        class: class.into(),
        message: message.into(),
        file: origin.map(|frame| frame.file.clone()),
        line: origin.map(|frame| frame.line),
        backtrace: frames.iter().map(|at| format!("{}:{}:in '{}'", at.file, at.line, at.method)).collect(),
        frames,
        ..Default::default()
    }
}

/// `lines` are centred on `line`.
pub(crate) fn frame(file: &str, line: u32, method: &str, lines: &[&str], locals: &[(&str, &str)]) -> Frame {
    Frame {
        file: file.into(),
        line,
        method: method.into(),
        library: file.starts_with('/'),
        snippet: (!lines.is_empty()).then(|| Snippet {
            first_line: line - lines.len() as u32 / 2,
            lines: lines.iter().map(|&line| line.into()).collect(),
        }),
        locals: locals.iter().map(|&(name, value)| (name.into(), value.into())).collect(),
    }
}

pub(crate) fn deep_error(ordinal: u32) -> Test {
    let gem =
        |line| frame("/var/lib/gems/3.1.0/gems/money-6.19.0/lib/money/bank.rb", line, "exchange", &[], &[]);
    let convert = [
        "  def convert(price, currency)",
        "    rate = rates.fetch(currency)",
        "    bank.exchange(price, rate)",
        "  rescue KeyError",
        "    raise UnknownCurrency, \"no rate for #{currency}\"",
        "  end",
        "",
        "  private",
        "",
    ];
    let locals = [("price", "#<Money 12.50 EUR>"), ("currency", ":chf"), ("rate", "nil")];
    let example = ["      cart.add(book)", "      expect(cart.total(:chf)).to be_positive", "    end"];
    let mut frames = vec![frame("lib/cart.rb", 99, "Cart#convert", &convert, &locals)];
    frames.extend((1..=6).map(gem));
    frames.push(frame(
        "spec/cart_spec.rb",
        32,
        "block (3 levels)",
        &example,
        &[("book", "#<Item \"Dune\">")],
    ));
    let mut exception = raised("Cart::UnknownCurrency", "no rate for chf", frames);
    let cause = vec![frame("lib/cart.rb", 96, "Cart#convert", &convert[..3], &locals[1..2])];
    exception.related = vec![Related {
        relation: Relation::Cause,
        exception: raised("KeyError", "key not found: :chf", cause),
    }];
    let mut test = ending_in(Status::Error, ordinal, "converts to another currency", exception);
    test.last.stdout = "fetching rates\n\x1b[32mcached\x1b[0m\n".into();
    test.last.stderr = "rates are 3 days old\n".into();
    test
}

pub(crate) fn load_error() -> Test {
    let frames = vec![frame("spec/tax_spec.rb", 1, "<top (required)>", &["require 'taxes'"], &[])];
    let exception = raised("LoadError", "cannot load such file -- taxes", frames);
    Test {
        id: "spec/tax_spec.rb".into(),
        kind: Kind::Load,
        file: Some("spec/tax_spec.rb".into()),
        last: Attempt { status: Status::Error, exception: Some(exception), ..Default::default() },
        ..Default::default()
    }
}

/// A result of every kind.
pub(crate) fn mixed() -> Vec<Test> {
    let mut slow = passing(6, "survives a slow gateway");
    slow.last.duration = 4.2;
    let diff = "\nexpected: {:net=>1040, :tax=>204}\n     got: {:net=>1040, :tax=>208}\n\n(compared using ==)\n\n\
                Diff:\n@@ -1,3 +1,3 @@\n :net => 1040,\n-:tax => 204,\n+:tax => 208,\n";
    vec![
        passing(1, "is zero when empty"),
        failing(2, "adds tax", diff),
        load_error(),
        deep_error(3),
        flaky(4),
        ending_in(Status::Todo, 5, "applies coupons", raised("", "Not yet implemented", Vec::new())),
        slow,
    ]
}

/// The end that a complete run of these tests comes to.
pub(crate) fn end_of(tests: &[Test]) -> Final {
    let mut counts = Counts::default();
    tests.iter().for_each(|test| counts.add(test.last.status));
    let failed = counts.failures() > 0;
    Final {
        time: 4.56,
        counts,
        flaky: tests.iter().filter(|test| test.is_flaky()).count() as u64,
        exit_code: failed.into(),
        rerun: failed.then(|| "qa rspec --seed 4211 'spec/cart_spec.rb[1:2,1:3]'".into()),
        ..Default::default()
    }
}

pub(crate) fn run(tests: Vec<Test>) -> Vec<Event> {
    run_to(end_of(&tests), tests)
}

pub(crate) fn run_to(end: Final, tests: Vec<Test>) -> Vec<Event> {
    let mut events = vec![suite(tests.len() as u64 + end.not_run)];
    events.extend(tests.into_iter().map(|test| Event::TestFinished(Box::new(test))));
    events.push(Event::SuiteFinished(Box::new(end)));
    events
}

/// An output that can be read while a sink owns it.
#[derive(Clone, Default)]
pub(crate) struct Capture(Rc<RefCell<Vec<u8>>>);

impl Capture {
    pub(crate) fn take(&self) -> String {
        String::from_utf8(self.0.take()).unwrap()
    }
}

impl Write for Capture {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.borrow_mut().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub(crate) fn seeded() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() }
}

/// Text made of whatever means something to a terminal, a shell, a parser or a build server.
pub(crate) fn awkward_text() -> impl Strategy<Value = String> {
    let pieces = "\x1b[31m|\x1b[2J|\x1b|\r|\n|\n|\t|\0|\u{9b}|\u{202e}|\u{ffff}|::error::|##[|#|[| |'|\"|\\|$|%|\
                  <|&|]]>|-|+|é|語|👨‍👩‍👧|word|expected: |\n got: |\nDiff:\n-|\n+";
    prop::collection::vec(prop::sample::select(pieces.split('|').collect::<Vec<_>>()), 0..16)
        .prop_map(|p| p.concat())
}

/// A failure with `text` in every field.
pub(crate) fn made_of(text: &str) -> Test {
    let mut exception = raised(text, text, vec![frame(text, 5, text, &[text], &[(text, text)])]);
    exception.related = vec![Related { relation: Relation::Cause, exception: exception.clone() }];
    let mut test = ending_in(Status::Error, 1, text, exception);
    (test.id, test.file, test.groups) = (text.into(), Some(text.into()), Vec::new());
    (test.last.stdout, test.last.stderr) = (text.into(), text.into());
    test.earlier = vec![test.last.clone()];
    test
}
