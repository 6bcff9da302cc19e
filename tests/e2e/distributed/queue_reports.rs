//! What `qa collect` shows, saves and archives, and what the nodes learn from that.

use std::collections::HashSet;

use super::build::Build;
use super::redis::PASSWORD;
use super::s3::S3;
use crate::support::{Project, wait_until};

#[test]
fn collect_makes_one_run_of_all_nodes_with_every_output() {
    let cart = r#"
        require "cart"
        RSpec.describe("Cart") { it("adds") { cue "cart"; await "till"; expect(Cart.total).to eq(3) } }
    "#;
    let till = r#"
        RSpec.describe "Till" do
          it("opens") { cue "till"; await "cart"; coins = 7; puts ENV["REDIS_URL"]; expect(coins).to eq(8) }
        end
    "#;
    let build =
        Build::of(&[cart, till]).file("lib/cart.rb", "module Cart\n  def self.total\n    3\n  end\nend\n");
    let machine = build.machine("collector");
    let collector = machine.start(
        "collect --wait 240 --archive --save-junit junit.xml --save-html page.html --save-trace trace.json \
         --save-flamegraph graph.svg --save-lcov lcov.info",
    );
    assert!(wait_until(|| build.redis.ask("exists qa:{42}:wishes") == "1"));
    let nodes = [build.node("a", ""), build.node("b", "")].map(|node| node.finish());
    let run = collector.finish();

    for node in &nodes {
        assert_eq!((node.status, node.tests.len()), (1, 1), "{}", node.output);
    }
    run.expect(1, "1 pass, 1 fail").says("coins = 7").says("redis://:[hidden]@").says("spec/2_spec.rb[1:1]");
    let workers: HashSet<_> = run.tests.iter().map(|test| test["extra"]["worker"].as_u64()).collect();
    assert_eq!(workers, HashSet::from([Some(1), Some(2)]));
    let saved =
        ["junit.xml", "page.html", "trace.json", "graph.svg", "lcov.info"].map(|name| machine.read(name));
    for (text, expected) in saved.iter().zip([r#"tests="2""#, "<html", "Till opens", "<svg", "DA:3,1"]) {
        assert!(text.contains(expected), "{expected:?} is missing from {text:.2000}");
    }

    machine.run("collect --archive").expect(1, "1 pass, 1 fail");
    assert_eq!(machine.qa("runs --format csv").exits(0).lines().len(), 2);
    let archived = machine.qa("export last");
    archived.exits(0).says("adds").says("opens");
    let printed = nodes.iter().chain([&run]).map(|run| format!("{}{:?}", run.text(), run.documents));
    for text in printed.chain(saved).chain([archived.stdout]) {
        assert!(PASSWORD.iter().all(|password| !text.contains(password)), "{text:.2000}");
    }
    for key in build.redis.ask("keys *").lines() {
        assert!(
            (1..=86_400).contains(&build.redis.ask(&format!("ttl {key}")).parse::<i64>().unwrap()),
            "{key}"
        );
    }
}

#[test]
#[ignore = "needs an S3 server, which script/test starts"]
fn the_next_build_starts_with_the_file_that_the_archive_in_s3_knows_as_the_longest() {
    let s3 = S3::open();
    let redis = super::redis::Redis::start();
    let machine = || {
        let project = Project::new()
            .file("spec/a_spec.rb", r#"RSpec.describe("A") { 3.times { |n| it("quick #{n}") {} } }"#)
            .file("spec/b_spec.rb", r#"RSpec.describe("B") { it("slow") { sleep 2 if ENV["SLOW"] } }"#);
        s3.admit(project).env("QA_ARCHIVE", &s3.address).env("QA_QUEUE", redis.url()).env("QA_JOBS", "1")
    };

    assert_ne!(
        machine().env("SLOW", "1").run("rspec --build 1").expect(0, "4 pass").tests[0].label(),
        "slow"
    );
    machine().run("collect --build 1").expect(0, "4 pass");
    assert_eq!(machine().run("rspec --build 2").expect(0, "4 pass").tests[0].label(), "slow");
    assert_eq!(s3.names().len(), 1);
}
