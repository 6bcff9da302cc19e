//! TAP-J that qa did not write.

use qa_tapj::{Event, Reader, Test};

fn tests(stream: &str) -> Vec<Test> {
    let tests = Reader::new(stream.as_bytes()).filter_map(|event| match event.unwrap() {
        Event::TestFinished(test) => Some(*test),
        _ => None,
    });
    tests.collect()
}

fn error(stream: &str) -> String {
    Reader::new(stream.as_bytes()).find_map(Result::err).expect("an error").to_string()
}

const PLAIN: &str = r#"{"type":"suite","start":"2011-10-10 12:00:00","count":2,"seed":"7","rev":4}
{"type":"case","label":"Cart"}
{"type":"case","label":"total","level":1}
{"type":"test","status":"pass","label":"adds","time":1.5,"extra":{"id":7}}
{"type":"tally","counts":{"total":1}}
{"type":"test","status":"fail","label":"rounds","time":2,"exception":{"message":"no","line":9,"snippet":"a\nb\nc"}}
{"type":"final","time":2}
"#;

#[test]
fn the_specification_counts_time_from_the_start() {
    let tests = tests(PLAIN);
    assert_eq!(tests[1].name(), "Cart total rounds");
    assert_eq!((tests[1].last.start, tests[1].last.duration), (1.5, 0.5));
    assert_eq!(tests[1].last.exception.as_ref().unwrap().snippet.as_ref().unwrap().first_line, 8);
}

#[test]
fn a_bom_crlf_and_blank_lines_change_nothing() {
    assert_eq!(tests(&format!("\u{feff}{}", PLAIN.replace('\n', "\r\n\r\n"))), tests(PLAIN));
}

#[test]
fn the_go_tool_gives_durations_and_frames() {
    let exception =
        r#"{"class":"KeyError","message":"no","snippets":{"lib/a.rb":{"3":"def m","4":"  h.fetch(k)"}},
        "backtrace":[{"file":"/g/pg.rb","line":1,"method":"exec","user":false},
        {"file":"lib/a.rb","line":4,"method":"m","variables":{"k":":a"},"user":true},
        {"file":"/g/minitest.rb","line":9,"internal":true}]}"#
            .replace('\n', "");
    let tests = tests(&format!(
        r#"{{"type":"suite","start":"2016-01-02 03:04:05","coderef":"r1","label":"unit"}}
        {{"type":"note","qa:type":"test:begin"}}
        {{"type":"test","status":"pass","label":"a","time":1.5}}
        {{"type":"trace","trace":{{}}}}
        {{"type":"test","status":"error","label":"b","filter":"T#b","time":2,"exception":{exception}}}"#
    ));
    assert_eq!((tests[1].id.as_str(), tests[1].last.start, tests[1].last.duration), ("T#b", 1.5, 2.0));
    let exception = tests[1].last.exception.as_ref().unwrap();
    assert_eq!(exception.backtrace, ["/g/pg.rb:1:in 'exec'", "lib/a.rb:4:in 'm'"]);
    assert_eq!(
        (exception.file.as_deref(), exception.source.as_deref()),
        (Some("lib/a.rb"), Some("h.fetch(k)"))
    );
    assert_eq!(exception.frames[1].locals["k"], ":a");
}

#[test]
fn errors_name_the_line_and_the_cause() {
    let wrong_status = error(&PLAIN.replace("\"fail\"", "\"bad\""));
    assert!(wrong_status.starts_with("line 6: in the test, status: unknown variant `bad`"), "{wrong_status}");
    assert!(error("{\"type\":\"suite\"}\nok 1\n").starts_with("line 2: TAP-J has one JSON object a line"));
    assert!(error("{\"type\":\"test\"}\n").starts_with("line 1: a \"test\" document must stand between"));
    assert_eq!(error(&PLAIN.replace("tally", "tset")), "line 5: TAP-J has no document of type \"tset\"");
    assert!(error(&"[".repeat(100_000)).contains("recursion limit"));
    let deep = "{\"type\":\"case\",\"level\":999}\n".repeat(300);
    assert!(
        error(&format!("{{\"type\":\"suite\"}}\n{deep}")).starts_with("line 258: cases are nested deeper")
    );
}
