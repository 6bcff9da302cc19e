//! The order in which hypotheses are tested, and when to stop.

use qa_flaky::Setup;

use super::case::Case;
use super::conclusion::{Conclusion, Explanation};
use super::runner::{Halt, TrialCounts, TrialRunner};
use super::state::{Answer, Experiment};
use super::trials::Trials;

/// The factor by which the effort grows from one pass to the next.
const ESCALATION: u32 = 4;
/// The fewest failures alone from which the cause can be called random.
const FEWEST_RANDOM_FAILURES: u32 = 3;

/// Finds the cause of a failure. `seed` decides the seeds of trials, and their order within a comparison.
pub fn find_cause(case: &Case, runner: &mut dyn TrialRunner, seed: u64) -> Conclusion {
    let mut experiment = Experiment { case, trials: Trials::new(runner, seed), effort: 1 };
    let outcome = experiment.explain();
    let tried = experiment.trials.into_log();
    let has_appeared = tried.iter().any(|(_, counts)| counts.reproduced > 0);
    let unexplained = if has_appeared { Explanation::Inconclusive } else { Explanation::NotReproduced };
    Conclusion {
        was_cut_short: outcome.is_err(),
        explanation: outcome.ok().flatten().unwrap_or(unexplained),
        tried,
    }
}

impl Experiment<'_> {
    fn explain(&mut self) -> Answer {
        loop {
            if let Some(explanation) = self.make_a_pass()? {
                return Ok(Some(explanation));
            }
            let alone = self.trials.counts(&Setup::default());
            let is_thorough = alone.runs() >= self.case.runs;
            if alone.runs() == 0 {
                return Ok(None);
            } else if alone.passed == 0 && (self.effort > 1 || !self.trials.has_passed()) {
                return Ok(Some(Explanation::Broken));
            } else if alone.passed > 0 && alone.reproduced >= FEWEST_RANDOM_FAILURES {
                return Ok(Some(Explanation::Random));
            } else if alone.passed > 0 && (is_thorough || self.effort >= self.case.runs) {
                return Ok(None);
            }
            self.effort *= ESCALATION;
        }
    }

    fn make_a_pass(&mut self) -> Answer {
        let alone = self.run_alone()?;
        let hypotheses: &[fn(&mut Self) -> Answer] = match alone {
            _ if alone.runs() == 0 => &[],
            TrialCounts { passed: 0, reproduced: 0, .. } => &[Self::polluters],
            TrialCounts { passed: 0, .. } => &[Self::prerequisites, Self::other_boots, Self::calm_moments],
            _ => &[
                Self::seeds,
                Self::recorded_conditions,
                Self::polluters,
                Self::neighbours,
                Self::network,
                Self::awkward_moments,
                Self::load,
                Self::possible_polluters,
                Self::other_boots,
            ],
        };
        for hypothesis in hypotheses {
            match hypothesis(self) {
                Ok(None) | Err(Halt::Unavailable) => {}
                answer => return answer,
            }
        }
        Ok(None)
    }
}
