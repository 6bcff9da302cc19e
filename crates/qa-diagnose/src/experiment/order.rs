//! Questions about other tests: those that run before the test, and those that run beside it.

use std::collections::HashSet;

use qa_flaky::{Rate, Setup};
use qa_tapj::TestKey;

use super::conclusion::{Contrast, Explanation};
use super::minimise::minimise;
use super::runner::{Halt, Step};
use super::significance::Sprt;
use super::state::{Answer, Experiment};
use super::trials::Goal;

/// More culprits than this are a crowd.
const MOST_CULPRITS: usize = 4;
const SEARCHES: u32 = 2;
const STAND_INS: usize = 3;
const TRIALS_BESIDE: u32 = 6;
/// About what a fresh process costs.
const SECONDS_TO_FORK: f64 = 0.02;
const MOST_RUNS_BESIDE: f64 = 24.0;
/// How many other seeds a polluter is tried with.
const OTHER_SEEDS: u32 = 12;

#[derive(Clone, PartialEq, Eq, Hash)]
enum Member {
    Library(String),
    Before(TestKey),
    Beside(TestKey),
}

/// What came of following a lead.
enum Found {
    Few(Contrast),
    Many(Contrast),
}

impl Experiment<'_> {
    pub(super) fn polluters(&mut self) -> Answer {
        let case = self.case;
        let scenes = case.failures.iter().take(2 + self.effort as usize).chain(&case.predecessors);
        self.pollution(scenes, 2 * self.effort)
    }

    pub(super) fn possible_polluters(&mut self) -> Answer {
        let guesses = if self.effort == 1 { &self.case.guesses[..] } else { &[] };
        self.pollution(guesses.iter(), 1)
    }

    fn pollution<'s>(&mut self, scenes: impl Iterator<Item = &'s Setup>, patience: u32) -> Answer {
        for scene in scenes.filter(|scene| scene.other_tests() > 0) {
            let usual = self.baseline(Goal::Reproduce);
            let seen = match self.trials.screen(scene, Goal::Reproduce, usual, patience) {
                Ok(Some(seen)) => seen,
                Ok(None) | Err(Halt::Unavailable) => continue,
                Err(halt) => return Err(halt),
            };
            let answer = match self.follow(scene, Goal::Reproduce, seen, usual)? {
                Some(Found::Few(contrast)) => self.unless_by_seed(contrast)?,
                Some(Found::Many(contrast)) => Some(Explanation::Crowded(contrast)),
                None => self.poison(scene, usual)?,
            };
            if answer.is_some() {
                return Ok(answer);
            }
        }
        Ok(None)
    }

    /// For a test that always fails alone.
    pub(super) fn prerequisites(&mut self) -> Answer {
        let case = self.case;
        for scene in case.passes.iter().chain(&case.guesses).filter(|scene| scene.other_tests() > 0) {
            let usual = self.baseline(Goal::Pass);
            let Some(seen) = self.trials.screen(scene, Goal::Pass, usual, 1)? else { continue };
            match self.follow(scene, Goal::Pass, seen, usual)? {
                Some(Found::Few(contrast)) => return Ok(Some(Explanation::Dependent(contrast))),
                Some(Found::Many(contrast)) => return Ok(Some(Explanation::Crowded(contrast))),
                None => {}
            }
            if let Some(explanation) = self.poison(scene, usual)? {
                return Ok(Some(explanation));
            }
        }
        Ok(None)
    }

    /// A test that draws from a seeded `rand` changes what the next one draws. That makes it no polluter.
    fn unless_by_seed(&mut self, contrast: Contrast) -> Answer {
        let unseeded = contrast.failing.setup.with_seed(None);
        if self.trials.repeat(&unseeded, Goal::Reproduce, OTHER_SEEDS)?.failures < OTHER_SEEDS / 3 {
            // The order is proven, so it stands if there is no time to look further.
            let by_seed = self.try_many_seeds().and_then(|()| self.seeds());
            if let Ok(Some(explanation)) = by_seed {
                return Ok(Some(explanation));
            }
        }
        Ok(Some(Explanation::Polluted(contrast)))
    }

    /// What company leaves in a file or a database changes the control too, and for good.
    fn poison(&mut self, scene: &Setup, usual: Rate) -> Answer {
        let was_passing = self.trials.draws.first().is_some_and(|(_, counts)| counts.passed > 0);
        let goal = if was_passing { Goal::Reproduce } else { Goal::Pass };
        let has_turned = usual.failures == 0
            && self.trials.repeat(&Setup::default(), goal, usual.runs.min(12))?.value() == 1.0;
        Ok(has_turned.then(|| Explanation::Poisoned(scene.clone())))
    }

    pub(crate) fn neighbours(&mut self) -> Answer {
        let (case, alone) = (self.case, self.baseline(Goal::Reproduce));
        let mut crowd = Setup {
            beside: case.neighbours.iter().map(|(key, _)| key.clone()).collect(),
            ..Setup::default()
        };
        if crowd.beside.is_empty() {
            return Ok(None);
        }
        // It should last while the neighbours go round once, but not be so long that chance alone fails it.
        let round: f64 = case.neighbours.iter().map(|(_, seconds)| seconds).sum();
        let runs = (round / (case.seconds + SECONDS_TO_FORK)).ceil().clamp(3.0, MOST_RUNS_BESIDE);
        let runs = runs.min(0.3 / alone.value()).max(1.0) as u32;
        crowd.repeats = runs - 1;
        let usual = Rate { failures: alone.failures * runs, ..alone };
        let Some(seen) = self.trials.screen(&crowd, Goal::Reproduce, usual, TRIALS_BESIDE * self.effort)?
        else {
            return Ok(None);
        };
        // Any neighbour takes some of the machine, so load gets a hearing first.
        match self.any_sign_of_load() {
            Ok(None) | Err(Halt::Unavailable) => {}
            answer => return answer,
        }
        Ok(match self.follow(&crowd, Goal::Reproduce, seen, usual)? {
            Some(Found::Few(contrast)) => Some(Explanation::Neighbour(contrast)),
            Some(Found::Many(contrast)) => Some(Explanation::Crowded(contrast)),
            None => self.poison(&crowd, usual)?,
        })
    }

    /// Narrows a lead down, and names only what then stands against a control.
    fn follow(&mut self, scene: &Setup, goal: Goal, seen: Rate, usual: Rate) -> Result<Option<Found>, Halt> {
        let nobody = with(scene, &[]);
        let is_plain = usual.failures == 0 && seen.failures == seen.runs;
        let is_plain = is_plain && self.trials.repeat(&nobody, goal, 2)?.failures == 0;
        let rates = if is_plain { Some([seen, usual]) } else { self.trials.suspect(scene, &nobody, goal)? };
        let Some([whole, none]) = rates else { return Ok(None) };
        // Neighbours meet less often when they are few, so the search may outlast the budget.
        let crowd = if scene.beside.len() > 1 { self.trials.prove(scene, &nobody, goal)? } else { None };
        match (self.search(scene, goal, Sprt::new(whole, none)), crowd) {
            (Ok(None) | Err(_), Some(contrast)) => Ok(Some(Found::Many(contrast))),
            (found, _) => found,
        }
    }

    fn search(&mut self, scene: &Setup, goal: Goal, sprt: Sprt) -> Result<Option<Found>, Halt> {
        let mut crowds = vec![scene.clone()];
        for search in 0..SEARCHES {
            let mut suspects = members(scene);
            if search == 0 && goal == Goal::Reproduce {
                suspects = self.likeliest(scene, suspects, sprt)?;
            }
            let few = minimise(suspects, |lists| {
                self.trials
                    .runner
                    .announce(Step::Narrowing(lists.iter().flatten().collect::<HashSet<_>>().len()));
                let setups: Vec<Setup> = lists.iter().map(|list| with(scene, list)).collect();
                self.trials.choose(&setups, goal, sprt)
            })?;
            if few.len() > MOST_CULPRITS {
                crowds.extend(Some(with(scene, &few)).filter(|crowd| !crowds.contains(crowd)));
            } else if let Some(contrast) = self.convict(scene, few, goal)? {
                return Ok(Some(Found::Few(contrast)));
            }
        }
        crowds.sort_by_key(Setup::other_tests);
        for crowd in &crowds {
            if let Some(contrast) = self.trials.prove(crowd, &with(scene, &[]), goal)? {
                return Ok(Some(Found::Many(contrast)));
            }
        }
        Ok(None)
    }

    /// The archive's hint, if a trial bears it out: what was there at every failure, and at no pass.
    fn likeliest(&mut self, scene: &Setup, all: Vec<Member>, sprt: Sprt) -> Result<Vec<Member>, Halt> {
        let mut hinted = all.clone();
        for (others, was_there) in [(&self.case.failures, true), (&self.case.passes, false)] {
            for other in others.iter().filter(|_| scene.beside.is_empty()) {
                let present: HashSet<Member> = members(other).into_iter().collect();
                hinted.retain(|member| present.contains(member) == was_there);
            }
        }
        let is_worth_a_trial = !hinted.is_empty() && hinted.len() * 4 <= all.len();
        let holds =
            is_worth_a_trial && self.trials.choose(&[with(scene, &hinted)], Goal::Reproduce, sprt)?.is_some();
        Ok(if holds { hinted } else { all })
    }

    /// Each member must make a difference by itself: with it, against the same company without it.
    fn convict(
        &mut self,
        scene: &Setup,
        mut accused: Vec<Member>,
        goal: Goal,
    ) -> Result<Option<Contrast>, Halt> {
        let (mut next, mut proof) = (0, None);
        while next < accused.len() {
            let mut others = accused.clone();
            others.remove(next);
            let control = self.with_a_stand_in(with(scene, &others), &accused)?;
            proof = self.trials.prove(&with(scene, &accused), &control, goal)?;
            (next, accused) = if proof.is_some() { (next + 1, accused) } else { (0, others) };
        }
        Ok(proof)
    }

    /// An idle worker is a poor control for a busy one, so a harmless test takes the neighbour's place.
    fn with_a_stand_in(&mut self, control: Setup, accused: &[Member]) -> Result<Setup, Halt> {
        let [Member::Beside(neighbour)] = accused else { return Ok(control) };
        for unrelated in self.case.controls.iter().filter(|&key| key != neighbour).take(STAND_INS) {
            let busy = Setup { beside: vec![unrelated.clone()], ..control.clone() };
            if self.trials.repeat(&busy, Goal::FailAnyhow, TRIALS_BESIDE)?.failures == 0 {
                return Ok(busy);
            }
        }
        Ok(control)
    }
}

fn members(scene: &Setup) -> Vec<Member> {
    let libraries = scene.warmup.iter().cloned().map(Member::Library);
    let before = scene.before.iter().cloned().map(Member::Before);
    libraries.chain(before).chain(scene.beside.iter().cloned().map(Member::Beside)).collect()
}

/// The scene, with only this company.
fn with(scene: &Setup, other_tests: &[Member]) -> Setup {
    let conditions = scene.conditions.clone();
    let mut setup = Setup { repeats: scene.repeats, seed: scene.seed, conditions, ..Setup::default() };
    for member in other_tests.iter().cloned() {
        match member {
            Member::Library(library) => setup.warmup.push(library),
            Member::Before(test) => setup.before.push(test),
            Member::Beside(test) => setup.beside.push(test),
        }
    }
    setup
}
