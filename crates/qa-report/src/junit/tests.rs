//! Reads back what `Junit` writes.

use std::collections::HashMap;

use proptest::prelude::*;
use quick_xml::events::Event as Xml;

use super::*;
use crate::printable;
use crate::samples::*;

fn written(events: &[Event]) -> String {
    let output = Capture::default();
    let mut junit = Junit::new(output.clone());
    events.iter().for_each(|event| junit.record(event).unwrap());
    output.take()
}

/// The attributes of every element of that name.
fn elements(xml: &str, name: &str) -> Vec<HashMap<String, String>> {
    let mut reader = quick_xml::Reader::from_str(xml);
    let mut found = Vec::new();
    loop {
        match reader.read_event().unwrap() {
            Xml::Start(tag) | Xml::Empty(tag) if tag.name().as_ref() == name.as_bytes() => found.push(
                (tag.attributes().map(Result::unwrap))
                    .map(|a| (String::from_utf8(a.key.0.into()).unwrap(), a.unescape_value().unwrap().into()))
                    .collect(),
            ),
            Xml::Eof => return found,
            _ => {}
        }
    }
}

#[test]
fn a_run_with_every_kind_of_result() {
    let mut tests = mixed();
    tests[1].earlier = vec![failing(2, "", "first time").last, load_error().last];
    tests.push(passing(7, HOSTILE));
    insta::assert_snapshot!(written(&run(tests)));
}

#[test]
fn minitest_cases_are_named_by_class_and_method() {
    let test = Test { groups: vec!["Shop::CartTest".into()], ..passing(1, "test_total") };
    let mut events = run(vec![test]);
    events[0] =
        Event::SuiteStarted(Box::new(Suite { framework: Some("minitest".into()), ..Default::default() }));
    let case = &elements(&written(&events), "testcase")[0];
    assert_eq!((&*case["classname"], &*case["name"]), ("Shop::CartTest", "test_total"));
}

#[test]
fn a_red_run_never_looks_green() {
    let tests = vec![passing(1, "x")];
    let errors = |end| elements(&written(&run_to(end, tests.clone())), "testsuites")[0]["errors"].clone();
    let green = end_of(&tests);
    assert_eq!(errors(green.clone()), "0");
    assert_eq!(
        errors(Final { ending: Ending::Interrupted, not_run: 3, exit_code: 130, ..green.clone() }),
        "1"
    );
    assert_eq!(errors(Final { ending: Ending::FailedFast, not_run: 3, exit_code: 1, ..green.clone() }), "1");
    assert_eq!(errors(Final { exit_code: 2, ..green }), "1");
}

#[test]
fn interleaved_files_are_gathered_after_the_spool_moves_to_disk() {
    let test = |ordinal: u32| {
        let mut test = Test { file: Some(format!("{}.rb", ordinal % 2)), ..passing(ordinal, "x") };
        test.last.stdout = "x".repeat(SPOOL_BYTES_IN_MEMORY / 5);
        test
    };
    let cases = elements(&written(&run((1..=6).map(test).collect())), "testcase");
    let lines: Vec<_> = cases.iter().map(|case| &case["line"]).collect();
    assert_eq!(lines, ["20", "40", "60", "10", "30", "50"]);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_text_is_legal_and_comes_back(text in awkward_text()) {
        let xml = written(&run(vec![made_of(&text)]));
        let legal = |c| matches!(c, '\t' | '\n' | ' '..='\u{fffd}' | '\u{10000}'..);
        prop_assert!(xml.chars().all(legal) && !xml.contains("]]>"));
        prop_assert_eq!(&elements(&xml, "testcase")[0]["name"], &printable(&text));
    }
}
