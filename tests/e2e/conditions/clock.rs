//! `--clock` and `--timezone`.

use crate::support::{Project, Ruby};

const CLOCK_SPEC: &str = r#"
    require "timeout"
    LOADED = Time.now
    RSpec.describe "the clock" do
      def monotonic; Process.clock_gettime(Process::CLOCK_MONOTONIC); end

      2.times do |number|
        it "starts anew and runs on #{number}" do
          start = Time.now
          sleep 0.2
          expect(Time.now - start).to be >= 0.19
          puts start.to_f
        end
      end
      it("is there while loading") { expect(LOADED.strftime("%Y-%m %z")).to eq("2021-03 +1300") }
      it("is there for subprocesses") { expect(`date +%Y`).to eq("2021\n") }
      it("leaves files alone") { expect(File.mtime(__FILE__).year).to be > 2021 }
      it "leaves timed waits alone" do
        expect { Timeout.timeout(0.05) { sleep } }.to raise_error(Timeout::Error)
        real = monotonic
        Thread.new { sleep 0.1 }.join
        expect(monotonic - real).to be >= 0.09
      end
    end
"#;

test_on_every_ruby!(every_test_starts_at_the_time_and_real_time_goes_on);
fn every_test_starts_at_the_time_and_real_time_goes_on(ruby: &Ruby) {
    let project = Project::new().on(ruby).env("RUBYOPT", "-w").file("spec/a_spec.rb", CLOCK_SPEC);
    let run = project.run("rspec --clock '2021-03-14 12:00:00.5' --timezone pacific/auckland");
    run.expect(0, "6 pass").never_says("qa_tool");
    run.says("clock 2021-03-14 12:00:00.5").says("timezone pacific/auckland");
    assert_eq!(run.suite()["extra"]["settings"]["clock"], "2021-03-14 12:00:00.5");
    for test in run.tests.iter().filter(|test| test.label().starts_with("starts anew")) {
        // The clock was set within the test, so whatever delay there was is part of its duration.
        let late = test.output().trim().parse::<f64>().unwrap() - 1_615_676_400.5;
        let duration = test["extra"]["duration"].as_f64().unwrap();
        assert!((0.0..duration - 0.15).contains(&late), "{late} s late in {duration} s");
    }
}

#[test]
fn a_failure_after_midnight_is_reproduced_by_the_printed_command() {
    let project = Project::new().file(
        "test/a_test.rb",
        r#"
        require "minitest/autorun"
        class ATest < Minitest::Test
          def test_year; sleep 0.15; refute_equal 2100, Time.now.year; end
        end
        "#,
    );
    let plain = project.run("minitest");
    plain.expect(0, "1 pass");
    for name in ["stress", "clock", "timezone", "sandbox"] {
        assert!(plain.suite()["extra"]["settings"].get(name).is_none());
    }
    let run = project.run("minitest --clock '2099-12-31 23:59:59.9'");
    run.expect(1, "1 fail");
    project.sh(run.end()["extra"]["rerun"].as_str().unwrap()).exits(1).says("2100");
}

#[test]
fn a_time_or_zone_that_cannot_be_had_stops_the_run() {
    let project = Project::new().file("spec/a_spec.rb", r#"RSpec.describe("A") { it("runs") {} }"#);
    project.qa("rspec --clock 01/02/2024").exits(64).says("year first");
    project.qa("rspec --timezone Europe/Berlin --clock '2024-10-27 02:30'").exits(64).says("comes twice");
    project.qa("rspec --timezone 'new york'").exits(64).says("Did you mean America/New_York?");
    project.qa("rspec --timezone Mars/Olympus").exits(64).says("IANA");
    project.sh("QA_LIBFAKETIME=missing.so qa rspec --clock 12:00").exits(70).says("missing.so");
    project.sh("QA_LIBFAKETIME=spec/a_spec.rb qa rspec --clock 12:00").exits(70).says("has no effect");

    project.write("utc.rb", r#"ENV["TZ"] = "UTC""#);
    project.sh("RUBYOPT=-r./utc qa rspec --timezone Asia/Tokyo").exits(70).says("has no effect");
}
