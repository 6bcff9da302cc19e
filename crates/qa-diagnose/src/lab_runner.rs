//! Boots the real suite under whatever conditions a setup asks for, within a budget.

use std::num::NonZeroU32;
use std::time::{Duration, Instant};

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use qa_command::Failure;
use qa_flaky::Setup;
use qa_report::count;
use qa_runner::{Config, Lab, ListedTest};
use qa_suite::Conditions;
use qa_tapj::{CancelReason, Test, TestKey};

use crate::classifier::{Classifier, Observations};
use crate::describe::describe_setup;
use crate::experiment::runner::{Halt, Step, TrialCounts, TrialRunner};
use crate::investigation::Investigation;
use crate::spinner::Spinner;

/// The least timeout, in seconds, if the archived run had none. It grows to ten times the run's slowest
/// test.
const LEAST_TIMEOUT: f64 = 60.0;

pub(crate) struct LabRunner<'a> {
    config: Config,
    started: Instant,
    budget: Option<Duration>,
    /// The booted suite. There is one at a time, since two would contend for its databases and ports.
    lab: Option<Booted>,
    classifier: Classifier<'a>,
    /// The tests that the suite has today.
    pub(crate) tests: IndexMap<TestKey, ListedTest>,
    pub(crate) load_errors: Vec<Test>,
    /// Remarks on what could not be tried, and why.
    pub(crate) remarks: IndexSet<String>,
    error: Option<Failure>,
}

struct Booted {
    lab: Lab,
    conditions: Conditions,
    /// Whether the suite was booted with a trial's seed, and not the archived run's.
    has_trial_seed: bool,
}

impl<'a> LabRunner<'a> {
    /// Boots the suite, which must still have the test.
    pub(crate) fn open(
        investigation: &'a Investigation,
        jobs: u32,
        budget: Option<Duration>,
    ) -> Result<Self, Failure> {
        let durations =
            investigation.records.iter().flat_map(|record| &record.tests).map(|test| test.last.duration);
        let guard = Duration::try_from_secs_f64(
            (10.0 * durations.fold(0.0, f64::max)).clamp(LEAST_TIMEOUT, 86_400.0),
        );
        let (started, mut config) = (Instant::now(), investigation.config.clone());
        config.execution.jobs = NonZeroU32::new(jobs).unwrap_or(NonZeroU32::MIN);
        config.execution.deadline = budget.map(|budget| started + budget);
        config.settings.timeout = config.settings.timeout.or(guard.ok());
        let mut classifier = Classifier {
            investigation,
            key: investigation.test.key.clone(),
            spinner: Spinner::start(budget),
            findings: Observations::default(),
        };
        classifier.spinner.say("Loading the suite");
        let lab = Lab::open(config.clone())?;
        let tests: IndexMap<_, _> = lab.tests().into_iter().map(|test| (test.key.clone(), test)).collect();
        let load_errors = lab.load_errors().to_vec();
        classifier.key = match (lab.cancel_reason(), locate(investigation, &tests)) {
            (Some(reason), _) => {
                return Err(interrupted(reason)
                    .unwrap_or_else(|| Failure::unable("the budget ran out while the suite loaded")));
            }
            (None, Some(key)) => key,
            (None, None) => return Err(missing_test(investigation, &load_errors)),
        };
        let remarks =
            load_errors.first().map(|error| format!("The suite did not load whole: {}", gist(error)));
        let lab = Some(Booted { lab, conditions: Conditions::default(), has_trial_seed: false });
        Ok(Self {
            config,
            started,
            budget,
            lab,
            classifier,
            tests,
            load_errors,
            remarks: remarks.into_iter().collect(),
            error: None,
        })
    }

    /// Returns the key that the test has today.
    pub(crate) fn key(&self) -> &TestKey {
        &self.classifier.key
    }

    pub(crate) fn findings(&self) -> &Observations {
        &self.classifier.findings
    }

    pub(crate) fn runs(&self) -> u32 {
        self.classifier.spinner.runs
    }

    pub(crate) fn seconds(&self) -> f64 {
        self.started.elapsed().as_secs_f64()
    }

    pub(crate) fn say(&mut self, doing: &str) {
        self.classifier.spinner.say(doing);
    }

    /// Returns the setup without the tests that have left the suite.
    pub(crate) fn present(&self, mut setup: Setup) -> Setup {
        for tests in [&mut setup.before, &mut setup.beside] {
            tests.retain(|key| self.tests.contains_key(key) && key != self.key());
        }
        setup
    }

    /// Returns the other tests in the test's file.
    pub(crate) fn file_mates(&self) -> Vec<TestKey> {
        let own = &self.tests[self.key()];
        let mates = self.tests.values().filter(|test| test.test_file == own.test_file && test.key != own.key);
        mates.map(|test| test.key.clone()).collect()
    }

    pub(crate) fn serial_tests(&self) -> Vec<TestKey> {
        self.lab.as_ref().map(|booted| booted.lab.serial_tests()).unwrap_or_default()
    }

    /// Ends the suite. Fails if a signal or an error ended the trials, or if the test never got an outcome.
    pub(crate) fn close(&mut self) -> Result<(), Failure> {
        self.shut_lab();
        match (self.error.take(), &self.classifier.findings.hook_error) {
            (Some(error), _) => Err(error),
            (None, _) if self.runs() > 0 => Ok(()),
            (None, Some(error)) => Err(Failure::unable(format!("the test could not run: {}", gist(error)))),
            (None, None) if self.spent() >= 1.0 => {
                Err(Failure::unable("the budget ran out before the test had run once"))
            }
            (None, None) => Err(Failure::unable("the test is skipped, so it neither passes nor fails")),
        }
    }

    pub(crate) fn clear_progress(&self) {
        self.classifier.spinner.clear();
    }

    fn shut_lab(&mut self) {
        if let Some(Booted { mut lab, .. }) = self.lab.take() {
            lab.close();
            self.error = self.error.take().or_else(|| interrupted(lab.cancel_reason()?));
        }
    }

    fn is_over(&self) -> bool {
        self.error.is_some()
            || self.spent() >= 1.0
            || self.lab.as_ref().is_some_and(|booted| booted.lab.cancel_reason().is_some())
    }

    fn boot_for(&mut self, setup: &Setup) -> Result<(), Halt> {
        let suits = |booted: &Booted| {
            booted.conditions == setup.conditions && !booted.has_trial_seed && !setup.fresh_boot
        };
        if !self.lab.as_ref().is_some_and(suits) {
            self.shut_lab();
        }
        if self.is_over() {
            return Err(Halt::Over);
        } else if self.lab.is_some() {
            return Ok(());
        }
        let mut config = self.config.clone();
        config.settings.seed = setup.seed.filter(|_| setup.fresh_boot).or(config.settings.seed);
        config.settings.conditions = setup.conditions.clone();
        let problem = match Lab::open(config) {
            Ok(lab)
                if lab.cancel_reason().is_some()
                    || lab.tests().iter().any(|test| test.key == *self.key()) =>
            {
                self.lab = Some(Booted {
                    lab,
                    conditions: setup.conditions.clone(),
                    has_trial_seed: setup.fresh_boot,
                });
                return if self.is_over() { Err(Halt::Over) } else { Ok(()) };
            }
            Ok(lab) => {
                let why = lab.load_errors().first().map_or("the test was not in it".to_owned(), gist);
                let conditions = describe_setup(&Setup::under(setup.conditions.clone()), &self.tests);
                format!("the suite did not load {conditions}: {why}")
            }
            Err(error) => error.to_string(),
        };
        if setup.conditions.are_none() {
            self.error = Some(Failure::unable(problem));
            return Err(Halt::Over);
        }
        self.remarks.insert(format!("Not tried: {problem}"));
        Err(Halt::Unavailable)
    }

    /// Runs trials like [`TrialRunner::run`], but on up to `jobs` workers, and only until a setup's counts
    /// satisfy `is_enough`.
    pub(crate) fn run_until(
        &mut self,
        setups: &[Setup],
        jobs: u32,
        is_enough: fn(TrialCounts) -> bool,
    ) -> Result<Vec<TrialCounts>, Halt> {
        let Some(first) = setups.first() else { return Ok(Vec::new()) };
        self.boot_for(first)?;
        let Some(Booted { lab, .. }) = &mut self.lab else { return Err(Halt::Over) };
        if lab.jobs() < 2 && setups.iter().any(|setup| !setup.beside.is_empty()) {
            self.remarks.insert(
                "Not tried: other tests beside it, as two workers would share a database.".to_owned(),
            );
            return Err(Halt::Unavailable);
        }
        let (mut all_counts, patience) =
            (Vec::new(), self.config.settings.timeout.unwrap_or_default() + Duration::from_secs(60));
        for batch in setups.chunk_by(|one, next| one.beside.is_empty() && next.beside.is_empty()) {
            let outcome = match batch {
                [setup] if !setup.beside.is_empty() => {
                    self.classifier.run_beside(lab, setup, patience).map(|counts| vec![counts])
                }
                _ => self.classifier.run(lab, batch, jobs, is_enough),
            };
            match outcome {
                Ok(more) => all_counts.extend(more),
                Err(error) => self.error = Some(error.into()),
            }
            if self.error.is_some() || lab.cancel_reason().is_some() {
                while all_counts.pop_if(|counts| counts.runs() == 0).is_some() {}
                break;
            }
        }
        Ok(all_counts)
    }
}

impl TrialRunner for LabRunner<'_> {
    /// Runs the trials one at a time, since two copies of a test can collide as they would in no real run.
    fn run(&mut self, setups: &[Setup]) -> Result<Vec<TrialCounts>, Halt> {
        self.run_until(setups, 1, |_| false)
    }

    fn spent(&self) -> f64 {
        self.budget.map_or(0.0, |budget| self.seconds() / budget.as_secs_f64())
    }

    fn announce(&mut self, step: Step<'_>) {
        self.say(&match step {
            Step::Trying(setup) => format!("Running it {}", describe_setup(setup, &self.tests)),
            Step::Narrowing(suspects) => format!("Narrowing down {}", count(suspects, "suspect")),
            Step::Confirming(setup) => {
                format!("Checking against a control: {}", describe_setup(setup, &self.tests))
            }
        });
    }
}

/// Finds the test in today's suite. A test whose file has moved has another key, but the same name.
fn locate(investigation: &Investigation, tests: &IndexMap<TestKey, ListedTest>) -> Option<TestKey> {
    let only = |is_it: &dyn Fn(&ListedTest) -> bool| {
        Some(tests.values().filter(|test| is_it(test)).exactly_one().ok()?.key.clone())
    };
    only(&|test| test.key == investigation.test.key)
        .or_else(|| only(&|test| test.name == investigation.test.name))
        .or_else(|| only(&|test| investigation.is_imported() && test.id == investigation.test.id))
}

fn missing_test(investigation: &Investigation, load_errors: &[Test]) -> Failure {
    let name = investigation.test.title();
    Failure::unable(match load_errors.first() {
        Some(error) => format!("\"{name}\" cannot be run, as the suite does not load: {}", gist(error)),
        None => format!("the suite no longer has a test \"{name}\"; it was renamed, removed or filtered out"),
    })
}

/// The error with which a command ends when its trials were cancelled. Its own deadline is none.
pub(crate) fn interrupted(reason: CancelReason) -> Option<Failure> {
    (reason != CancelReason::Deadline)
        .then(|| Failure { exit: reason.exit(), message: "interrupted".to_owned() })
}

fn gist(error: &Test) -> String {
    let raised = error.last.exception.clone().unwrap_or_default();
    format!("{}: {}: {}", error.id, raised.class, raised.message.trim().lines().next().unwrap_or_default())
}
