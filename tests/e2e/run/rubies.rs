//! Every supported Ruby runs every framework.

use super::samples::{SAMPLES, fresh_sample};
use crate::support::Ruby;

test_on_every_ruby!(each_framework_runs_without_a_warning_of_qas);
fn each_framework_runs_without_a_warning_of_qas(ruby: &Ruby) {
    for sample in SAMPLES {
        let project = fresh_sample(sample.framework).on(ruby).env("RUBYOPT", "-w");
        let version = project.sh("ruby -e 'print RUBY_VERSION'").stdout;
        let run = project.run(sample.framework);
        run.expect(1, "3 pass, 1 fail").never_says("qa_tool");
        assert_eq!(run.suite()["extra"]["environment"]["ruby"], format!("ruby {version}"));
        project.run(&format!("{} '{}'", sample.framework, sample.failing.0)).expect(1, "1 fail");
    }
}
