//! Runs trials in a booted suite, and judges each result of the test under study.

use std::collections::HashSet;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use qa_flaky::experiment::{Setup, Tally};
use qa_runner::{Lab, Sighting, Trial};
use qa_tapj::{Attempt, Kind, Status, Test, TestKey, WorkerId};

use super::Study;
use super::spinner::Spinner;

const OWN_WORKER: WorkerId = WorkerId(1);
const OTHER_WORKER: WorkerId = WorkerId(2);

pub(super) struct Judge<'a> {
    pub(super) study: &'a Study,
    pub(super) key: TestKey,
    pub(super) spinner: Spinner,
    pub(super) findings: Findings,
}

#[derive(Default)]
pub(crate) struct Findings {
    pub(crate) reproduced: Option<Test>,
    pub(crate) other_failure: Option<Test>,
    pub(super) hook_error: Option<Test>,
    /// The tests that ran ahead of it in the latest trial.
    pub(crate) ahead: HashSet<TestKey>,
}

impl Judge<'_> {
    fn trial(&self, setup: &Setup) -> Trial {
        let tests = setup.before.iter().chain([&self.key]).cloned().collect();
        Trial {
            tests,
            seed: setup.seed.unwrap_or_default(),
            warmup: setup.warmup.clone(),
            ..Trial::default()
        }
    }

    pub(super) fn run(
        &mut self,
        lab: &mut Lab,
        setups: &[Setup],
        jobs: u32,
        is_enough: fn(Tally) -> bool,
    ) -> Result<Vec<Tally>, qa_runner::Error> {
        let owners: Vec<usize> =
            (0..setups.len()).flat_map(|index| vec![index; setups[index].repeats as usize + 1]).collect();
        let trials: Vec<Trial> = owners.iter().map(|&index| self.trial(&setups[index])).collect();
        let (mut tallies, mut ahead) = (vec![Tally::default(); setups.len()], HashSet::new());
        lab.run(&trials, jobs, |sighting| {
            let Some(test) = self.result(&sighting) else { return ControlFlow::Continue(()) };
            let round = test.round as usize;
            if test.key != self.key {
                ahead.extend((round + 1 == trials.len()).then(|| test.key.clone()));
                return ControlFlow::Continue(());
            }
            self.findings.ahead.clone_from(&ahead);
            tallies[owners[round]] += self.judge(test);
            if is_enough(tallies[owners[round]]) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        Ok(tallies)
    }

    /// Both workers go round and round, and only the runs that begin once the neighbours have are counted.
    pub(super) fn run_beside(
        &mut self,
        lab: &mut Lab,
        setup: &Setup,
        patience: Duration,
    ) -> Result<Tally, qa_runner::Error> {
        let own = Trial { worker: Some(OWN_WORKER), ..self.trial(setup) };
        let neighbours = Trial {
            tests: setup.beside.clone(),
            worker: Some(OTHER_WORKER),
            warmup: Vec::new(),
            ..own.clone()
        };
        let (mut tally, mut left, mut since) = (Tally::default(), setup.repeats + 1, Instant::now());
        let (mut has_company, mut counts) = (false, false);
        lab.cycle(&[own, neighbours], |sighting| {
            match (self.result(&sighting), sighting) {
                (_, Sighting::Start(OTHER_WORKER)) => has_company = true,
                (_, Sighting::Start(_)) => counts = has_company,
                (Some(test), _) if test.key == self.key && counts && left > 0 => {
                    tally += self.judge(test);
                    (left, since) = (left - 1, Instant::now());
                }
                _ => {}
            }
            if left == 0 || since.elapsed() > patience {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        })?;
        Ok(tally)
    }

    fn result<'t>(&mut self, sighting: &Sighting<'t>) -> Option<&'t Test> {
        self.spinner.tick();
        match *sighting {
            Sighting::Result(test) if test.kind == Kind::Test => return Some(test),
            Sighting::Result(error) => self.findings.hook_error = Some(error.clone()),
            Sighting::Start(_) | Sighting::Tick => {}
        }
        None
    }

    /// By its first attempt, in case the suite retries by itself.
    fn judge(&mut self, test: &Test) -> Tally {
        let first = test.attempts().next().unwrap_or(&test.last);
        let (mut tally, shown) = (Tally::default(), || {
            Some(Test { last: first.clone(), earlier: Vec::new(), round: 0, ..test.clone() })
        });
        match first.status {
            Status::Omit | Status::Todo => return tally,
            Status::Pass => tally.passed = 1,
            _ if self.study.matches(first) => (tally.reproduced, self.findings.reproduced) = (1, shown()),
            _ => (tally.failed_otherwise, self.findings.other_failure) = (1, shown()),
        }
        self.spinner.count_a_run();
        tally
    }
}

impl Study {
    pub(in crate::history::flaky) fn matches(&self, attempt: &Attempt) -> bool {
        let place = |attempt: &Attempt| attempt.exception.as_ref().and_then(|raised| raised.line);
        let is_alike = || {
            let has_class = attempt.exception.as_ref().is_some_and(|raised| raised.class == self.way.class);
            attempt.fingerprint.is_some()
                && place(&self.failure).map_or(has_class, |line| place(attempt) == Some(line))
        };
        attempt.fingerprint.as_ref() == Some(&self.way.digest) || (self.is_foreign() && is_alike())
    }
}
