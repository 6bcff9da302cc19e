//! Reads JUnit XML, a format with no specification, as its many producers write it.

mod case;
mod failure;
mod seconds;
mod xml;

use jiff::Timestamp;
use qa_tapj::{Event, Final, Kind, Test, parse_timestamp};

use crate::problem::Fault;
use crate::report::Report;
use seconds::Notation;
use xml::{Element, Xml};

/// Each test carries its suites' names, so a long one would multiply.
const LONGEST_INHERITED: usize = 1024;

pub(crate) fn parse(text: &str) -> Result<Report, Fault> {
    let mut parser = Parser {
        xml: Xml::new(text),
        notation: Notation::of(text),
        report: Report { span: 0..text.len(), ..Report::default() },
        end: Final::default(),
        suites: Vec::new(),
    };
    let mut has_root = false;
    while let Some(root) = parser.xml.child()? {
        if !matches!(root.name.as_str(), "testsuites" | "testsuite") {
            let cause =
                format!("not JUnit XML: it has <{}> in place of <testsuites> or <testsuite>", root.name);
            let fault = parser.xml.fault_at(&root, cause);
            return Err(if has_root { fault } else { fault.foreign() });
        }
        has_root = true;
        parser.suite(&root, None)?;
    }
    if !has_root {
        return Err(Fault::on_line(1, "not JUnit XML: it has no <testsuites> or <testsuite>"));
    }
    let Parser { report, mut end, .. } = parser;
    end.exit_code = (end.counts.failures() > 0).into();
    Ok(Report { end: Some(end), ..report })
}

struct Parser<'a> {
    xml: Xml<'a>,
    notation: Notation,
    report: Report,
    /// So far. Its time is when the latest test ended, had they run one after another.
    end: Final,
    /// The names of the suites around the element being read.
    suites: Vec<String>,
}

impl Parser<'_> {
    fn suite(&mut self, suite: &Element, outer_file: Option<&str>) -> Result<(), Fault> {
        self.note_start(suite);
        if self.report.suite.host.is_none() {
            self.report.suite.host = suite.get("hostname").map(str::to_owned);
        }
        let file = suite.get("file").or(suite.get("filepath")).or(outer_file);
        let file = file.filter(|file| file.len() <= LONGEST_INHERITED);
        let depth = self.suites.len();
        let name = suite.get("name").filter(|_| suite.name == "testsuite");
        self.suites.extend(name.map(|name| name.chars().take(LONGEST_INHERITED).collect()));
        while let Some(child) = self.xml.child()? {
            match child.name.as_str() {
                "testsuite" | "testsuites" => self.suite(&child, file)?,
                "testcase" => {
                    let test = self.case(&child, file)?;
                    self.add(test);
                }
                "error" | "failure" => {
                    let label = "failure outside any test".to_owned();
                    let last = self.outcome(&child, &label)?;
                    self.add(Test {
                        kind: Kind::Hook,
                        groups: self.suites.clone(),
                        label,
                        last,
                        ..Test::default()
                    });
                }
                "properties" => self.properties()?,
                _ => self.xml.skip()?,
            }
        }
        self.suites.truncate(depth);
        Ok(())
    }

    /// The run began with its earliest suite. Hermetic builds write 1970, which says nothing.
    fn note_start(&mut self, suite: &Element) {
        const SECOND_DAY_OF_1970: Timestamp = Timestamp::constant(86_400, 0);
        let Some(text) = suite.get("timestamp") else { return };
        match parse_timestamp(text) {
            Some(start) if start < SECOND_DAY_OF_1970 => {}
            Some(start) if self.report.has_own_time() && self.report.suite.start <= start => {}
            Some(start) => self.report.suite.start = start,
            None => self.warn(suite, || {
                format!(
                    "the timestamp {text:?} is not like 2024-01-31T09:30:00Z, so the file's own time is used"
                )
            }),
        }
    }

    fn properties(&mut self) -> Result<(), Fault> {
        while let Some(property) = self.xml.child()? {
            if property.get("name") == Some("seed") {
                self.report.suite.seed = property.get("value").and_then(|seed| seed.parse().ok());
            }
            self.xml.skip()?;
        }
        Ok(())
    }

    fn duration(&mut self, element: &Element) -> f64 {
        let Some(text) = element.get("time") else { return 0.0 };
        self.notation.seconds(text).unwrap_or_else(|| {
            self.warn(element, || format!("the time {text:?} is not a number of seconds, so it counts as 0"));
            0.0
        })
    }

    fn add(&mut self, mut test: Test) {
        for attempt in test.earlier.iter_mut().chain([&mut test.last]) {
            attempt.start = self.end.time;
            self.end.time += attempt.duration;
        }
        self.end.counts.add(test.last.status);
        self.end.flaky += u64::from(test.is_flaky());
        self.report.events.push(Event::TestFinished(Box::new(test)));
    }

    fn warn(&mut self, element: &Element, cause: impl FnOnce() -> String) {
        self.report.warning.get_or_insert_with(|| self.xml.fault_at(element, cause()));
    }
}
