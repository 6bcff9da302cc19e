//! Every supported Ruby runs every framework.

use super::samples::SAMPLES;
use crate::support::Ruby;

#[test]
fn each_ruby_runs_each_framework_without_a_warning_of_qas() {
    for ruby in Ruby::all() {
        for sample in SAMPLES {
            let project = sample.project().on(&ruby).env("RUBYOPT", "-w");
            let version = project.sh("ruby -e 'print RUBY_VERSION'").stdout;
            let run = project.run(sample.framework);
            run.expect(1, "3 pass, 1 fail").never_says("qa_tool");
            assert_eq!(run.suite()["extra"]["environment"]["ruby"], format!("ruby {version}"));
            project.run(&format!("{} '{}'", sample.framework, sample.failing.0)).expect(1, "1 fail");
        }
    }
}
