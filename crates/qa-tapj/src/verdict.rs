//! The rule that decides a run's exit status and ending.

use crate::exit::{CancelReason, Exit};
use crate::suite::{Ending, Final};

/// The facts that decide whether a run is green. A run on one machine, a node of a build and the collector
/// of a build all gather them, and the default is a complete run in which nothing failed.
#[derive(Clone, Copy, Debug, Default)]
pub struct Verdict {
    pub cancelled: Option<CancelReason>,
    /// The queue that holds the build's results is out of reach.
    pub is_lost: bool,
    /// A test, a file or a hook failed, or a test was flaky under `--fail-on-flaky`.
    pub has_failures: bool,
    /// The build is red, whatever this node saw.
    pub is_red_elsewhere: bool,
    /// Some selected test does not have exactly one result.
    pub is_incomplete: bool,
    /// The run was stopped at a failure, as the user asked.
    pub failed_fast: bool,
    /// Nothing was selected, and no shard or change explains that.
    pub found_no_tests: bool,
    /// The first failing status that an exit hook chose in a worker.
    pub worker_exit: Option<Exit>,
    /// What the framework's settings or the last exit hooks made of the status.
    pub chosen_exit: Option<Exit>,
}

impl Verdict {
    pub fn exit(&self) -> Exit {
        match (self.cancelled, self.chosen_exit) {
            (Some(reason), _) => reason.exit(),
            _ if self.is_lost => Exit::UNABLE,
            (_, Some(Exit::GREEN)) if self.ending() == Ending::FailedElsewhere => Exit::RED,
            (_, Some(chosen)) => chosen,
            _ if self.has_failures || self.is_red_elsewhere || self.is_incomplete => Exit::RED,
            _ if self.found_no_tests => Exit::NO_TESTS,
            _ => self.worker_exit.unwrap_or(Exit::GREEN),
        }
    }

    pub fn ending(&self) -> Ending {
        match self {
            Self { cancelled: Some(_), .. } => Ending::Interrupted,
            Self { is_lost: false, is_incomplete: true, failed_fast: true, .. } => Ending::FailedFast,
            Self { is_lost: true, .. } | Self { is_incomplete: true, .. } => Ending::Aborted,
            Self { is_red_elsewhere: true, has_failures: false, .. } => Ending::FailedElsewhere,
            _ => Ending::Complete,
        }
    }
}

impl Final {
    /// Whether every selected test ran and none failed, whatever status the suite's settings chose.
    pub fn is_green(&self) -> bool {
        let is_complete = self.not_run == 0 && self.ending == Ending::Complete;
        is_complete && self.counts.failures() == 0 && Exit(self.exit_code) == Exit::GREEN
    }

    pub fn found_no_tests(&self) -> bool {
        Exit(self.exit_code) == Exit::NO_TESTS && self.counts.total == 0 && self.not_run == 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_fact_has_its_status_and_ending() {
        use Ending::{Aborted, Complete, FailedElsewhere, FailedFast, Interrupted};
        let green = Verdict::default();
        let red = Verdict { has_failures: true, ..green };
        let chosen = |code| Some(Exit(code));
        for (verdict, code, ending) in [
            (green, 0, Complete),
            (red, 1, Complete),
            (Verdict { is_incomplete: true, ..green }, 1, Aborted),
            (Verdict { is_incomplete: true, failed_fast: true, ..red }, 1, FailedFast),
            (Verdict { failed_fast: true, ..red }, 1, Complete),
            (Verdict { found_no_tests: true, ..green }, 4, Complete),
            (Verdict { found_no_tests: true, ..red }, 1, Complete),
            (Verdict { worker_exit: chosen(2), ..green }, 2, Complete),
            (Verdict { worker_exit: chosen(2), ..red }, 1, Complete),
            (Verdict { chosen_exit: chosen(2), ..green }, 2, Complete),
            (Verdict { chosen_exit: chosen(0), ..red }, 0, Complete),
            (Verdict { is_red_elsewhere: true, ..green }, 1, FailedElsewhere),
            (Verdict { is_red_elsewhere: true, chosen_exit: chosen(0), ..green }, 1, FailedElsewhere),
            (Verdict { is_red_elsewhere: true, ..red }, 1, Complete),
            (Verdict { is_lost: true, chosen_exit: chosen(0), ..green }, 70, Aborted),
            (Verdict { is_lost: true, is_incomplete: true, failed_fast: true, ..red }, 70, Aborted),
            (Verdict { cancelled: Some(CancelReason::Signal(2)), is_lost: true, ..red }, 130, Interrupted),
            (
                Verdict { cancelled: Some(CancelReason::Deadline), chosen_exit: chosen(0), ..green },
                141,
                Interrupted,
            ),
        ] {
            assert_eq!((verdict.exit(), verdict.ending()), (Exit(code), ending), "{verdict:?}");
        }
    }
}
