//! Chrome traces, read as plain JSON.

use nix::sys::signal::Signal;
use serde_json::Value;

use crate::support::{Project, Ruby};

struct Trace(Vec<Value>);

fn span(slice: &Value) -> (u64, u64) {
    let start = slice["ts"].as_u64().unwrap();
    (start, start + slice["dur"].as_u64().unwrap())
}

impl Trace {
    /// Checks that slices nest, and that each has a named lane.
    fn read(project: &Project) -> Self {
        let document: Value = serde_json::from_str(&project.read("trace.json")).unwrap();
        let events = document["traceEvents"].as_array().unwrap();
        let mut slices: Vec<_> = events.iter().filter(|event| event["ph"] == "X").cloned().collect();
        slices.sort_by_key(|slice| (slice["tid"].as_u64(), span(slice).0, u64::MAX - span(slice).1));
        for row in slices.chunk_by(|one, next| one["tid"] == next["tid"]) {
            assert!(
                events.iter().any(|event| event["name"] == "process_name" && event["pid"] == row[0]["pid"])
            );
            let mut ends: Vec<u64> = Vec::new();
            for (start, end) in row.iter().map(span) {
                ends.retain(|outer| *outer > start);
                assert!(ends.iter().all(|outer| end <= *outer), "the slice at {start} does not nest");
                ends.push(end);
            }
        }
        Self(slices)
    }

    #[track_caller]
    fn find(&self, category: &str, text: &str) -> &Value {
        let named =
            |slice: &&Value| slice["cat"] == category && slice["name"].as_str().unwrap().contains(text);
        self.0.iter().find(named).unwrap_or_else(|| panic!("no {category} slice with {text:?}"))
    }

    /// The names of the slices of a category that begin during a test, in its lane.
    fn during(&self, test: &str, category: &str) -> Vec<&str> {
        let test = self.find("test", test);
        let (start, end) = span(test);
        let inside = |slice: &&Value| slice["pid"] == test["pid"] && (start..=end).contains(&span(slice).0);
        let found = self.0.iter().filter(inside).filter(|slice| slice["cat"] == category);
        found.map(|slice| slice["name"].as_str().unwrap()).collect()
    }
}

test_on_every_ruby!(a_test_holds_what_it_did);
fn a_test_holds_what_it_did(ruby: &Ruby) {
    let project = Project::fixture("probes/trace").on(ruby);
    let run = project.run("rspec spec/core_spec.rb --save-trace trace.json");
    run.expect(1, "6 pass, 1 fail");
    let trace = Trace::read(&project);

    trace.find("boot", "boot");
    trace.find("load", "spec/core_spec.rb");
    trace.find("hook", "before spec/core_spec.rb:4");
    assert_eq!(trace.find("test", r#"Core <script>&"]]>"#)["args"]["status"], "fail");
    assert_eq!(trace.find("test", "Core is expected to eq 1")["args"]["status"], "pass");
    assert_eq!(trace.during("requires", "require"), ["spec/support/late"]);
    assert!(trace.during("collects", "gc").contains(&"major GC"));
    assert_eq!(trace.during("starts threads", "thread"), ["Thread spec/core_spec.rb:8"; 2]);
    let programs = trace.during("runs programs", "subprocess");
    for program in ["true one", "echo two", "echo three", "wait for true four"] {
        assert!(programs.contains(&program), "{programs:?}");
    }
    let calls = trace.during("calls a server", "http");
    assert!(
        matches!(calls[..], [call] if call.starts_with("GET http://127.0.0.1:") && call.ends_with("/status"))
    );

    // The trace and the results are on one clock.
    let result = &run.test("collects")["extra"];
    let [start, duration] = ["start", "duration"].map(|key| result[key].as_f64().unwrap() * 1e6);
    assert!((start - 2.0..start + duration).contains(&(span(trace.find("test", "collects")).0 as f64)));
}

#[test]
fn queries_and_notifications_survive_a_crash() {
    for squash in ["file", "all"] {
        let project = Project::fixture("probes/trace");
        project
            .run(&format!("rspec --jobs 2 --squash {squash} --save-trace trace.json"))
            .expect(1, "8 pass, 1 fail, 1 error");
        let trace = Trace::read(&project);
        assert!(trace.during("queries", "sql").contains(&"SELECT 42"));
        assert!(trace.during("queries", "notification").contains(&"import.shop"));
        assert_eq!(trace.during("crashes", "notification"), ["doomed.shop"]);
        assert_eq!(trace.find("test", "crashes")["args"]["status"], "error");
    }
}

test_on_every_ruby!(every_framework_has_its_hooks);
fn every_framework_has_its_hooks(ruby: &Ruby) {
    let project = Project::fixture("probes/locals").on(ruby);
    for words in ["minitest", "test-unit unit"] {
        project.run(&format!("{words} --save-trace trace.json")).expect(1, "1 fail, 6 error");
        assert_eq!(Trace::read(&project).during("test_assertion", "hook"), ["setup", "teardown"]);
    }
}

#[test]
fn the_file_is_whole_after_ctrl_c() {
    let spec = r#"RSpec.describe("A") { it("hangs") { File.write("ready", "yes"); sleep } }"#;
    let project = Project::new().file("spec/a_spec.rb", spec);
    let mut run = project.start("rspec --save-trace trace.json --save-flamegraph f.svg");
    run.wait_for_file("ready");
    run.signal_group(Signal::SIGINT);
    run.finish().exits(130);
    Trace::read(&project).find("test", "A hangs");
    assert!(project.read("f.svg").trim_end().ends_with("</svg>"));
}
