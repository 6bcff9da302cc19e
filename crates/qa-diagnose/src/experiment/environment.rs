//! The hypotheses about the test's environment: the clock, the network and the machine's load.

use indexmap::IndexSet;
use qa_flaky::Setup;
use qa_suite::Conditions;

use super::conclusion::{Contrast, Explanation};
use super::runner::{Halt, Step};
use super::state::{Answer, Experiment};
use super::trials::Goal;

const RUNS_UNDER_STRESS: u32 = 20;
/// The share of the budget for trying times and zones. Each costs a boot, which is slow in a big
/// application.
const SHARE_FOR_MOMENTS: f64 = 0.35;

impl Experiment<'_> {
    /// Tests the conditions that were imposed on the archived run, if there were any.
    pub(super) fn recorded_conditions(&mut self) -> Answer {
        let Some(Setup { conditions, .. }) = self.case.failures.first() else { return Ok(None) };
        let moment = conditions.moment();
        let mut answer = if moment.are_none() { None } else { self.moment(&moment)? };
        if answer.is_none() && conditions.offline {
            answer = self.network()?;
        }
        if answer.is_none() && conditions.stress {
            answer = self.load()?;
        }
        Ok(answer)
    }

    pub(super) fn network(&mut self) -> Answer {
        let goal = if self.case.is_network_error { Goal::FailAnyhow } else { Goal::Reproduce };
        Ok(self.against_none(Conditions::OFFLINE, goal, 2)?.map(Explanation::Network))
    }

    pub(crate) fn load(&mut self) -> Answer {
        let patience = RUNS_UNDER_STRESS * self.effort.isqrt();
        Ok(self.against_none(Conditions::STRESS, Goal::Reproduce, patience)?.map(Explanation::Load))
    }

    /// Tests the load hypothesis if the test fails even once under stress.
    pub(super) fn any_sign_of_load(&mut self) -> Answer {
        let stressed = Setup::under(Conditions::STRESS);
        self.trials.runner.announce(Step::Trying(&stressed));
        if self.trials.repeat(&stressed, Goal::Reproduce, RUNS_UNDER_STRESS)?.failures == 0 {
            return Ok(None);
        }
        Ok(self.trials.prove(&stressed, &Setup::default(), Goal::Reproduce)?.map(Explanation::Load))
    }

    fn against_none(
        &mut self,
        conditions: Conditions,
        goal: Goal,
        patience: u32,
    ) -> Result<Option<Contrast>, Halt> {
        let setup = Setup::under(conditions);
        match self.trials.screen(&setup, goal, self.baseline(goal), patience)? {
            Some(_) => self.trials.prove(&setup, &Setup::default(), goal),
            None => Ok(None),
        }
    }

    /// Tests the times and zones that trip up date code. Each either fails the test or does not, so only the
    /// first pass tries them.
    pub(super) fn awkward_moments(&mut self) -> Answer {
        let moments = if self.effort == 1 { &self.case.awkward_moments[..] } else { &[] };
        self.first_of(moments, Self::moment)
    }

    /// Tests whether a test that always fails now would pass at another time.
    pub(super) fn calm_moments(&mut self) -> Answer {
        self.first_of(&self.case.calm_moments, |experiment, moment| {
            let calm = Setup::under(moment.clone());
            if experiment.trials.screen(&calm, Goal::Pass, experiment.baseline(Goal::Pass), 1)?.is_none() {
                return Ok(None);
            }
            let present = experiment.case.calm_moments.last().filter(|_| moment.clock.is_some());
            let present = Setup::under(present.cloned().unwrap_or_default());
            Ok(experiment.trials.prove(&present, &calm, Goal::Reproduce)?.map(Explanation::Clock))
        })
    }

    fn first_of(&mut self, moments: &[Conditions], ask: fn(&mut Self, &Conditions) -> Answer) -> Answer {
        let last_share = self.trials.runner.spent() + SHARE_FOR_MOMENTS;
        for moment in moments {
            match ask(self, moment) {
                Ok(None) | Err(Halt::Unavailable) if self.trials.runner.spent() > last_share => break,
                Ok(None) | Err(Halt::Unavailable) => {}
                answer => return answer,
            }
        }
        Ok(None)
    }

    /// Tests one time and zone. The control of a faked clock is another faked clock, so that libfaketime
    /// itself is not blamed.
    fn moment(&mut self, moment: &Conditions) -> Answer {
        let (awkward, usual) = (Setup::under(moment.clone()), self.baseline(Goal::Reproduce));
        if self.trials.screen(&awkward, Goal::Reproduce, usual, 2)?.is_none() {
            return Ok(None);
        }
        for control in controls(moment, &self.case.calm_moments).into_iter().map(Setup::under) {
            if self.trials.repeat(&control, Goal::Reproduce, 3)?.failures < 3 {
                return Ok(self.trials.prove(&awkward, &control, Goal::Reproduce)?.map(Explanation::Clock));
            }
        }
        Ok(None)
    }
}

/// Returns the controls for a time and zone. Those that differ from it in one thing come first.
fn controls(moment: &Conditions, calm: &[Conditions]) -> IndexSet<Conditions> {
    let alike = || calm.iter().filter(|calm| calm.clock.is_some() == moment.clock.is_some());
    let mut other_times =
        alike().map(|calm| Conditions { timezone: moment.timezone.clone(), ..calm.clone() });
    let nearest = [other_times.next(), Some(Conditions { timezone: None, ..moment.clone() })];
    let all = nearest.into_iter().flatten().chain(other_times).chain(alike().cloned());
    all.filter(|control| control != moment && control.clock.is_some() == moment.clock.is_some()).collect()
}
