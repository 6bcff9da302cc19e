//! A test in quarantine, and the limits that its failure rate sets.

use jiff::civil::Date;
use qa_flaky::Rate;
use qa_tapj::{Attempt, Test, TestId, TestKey};

/// The probability below which a streak of failures is taken for a real break.
const FALSE_ALARM: f64 = 0.001;
/// The fewest attempts that a quarantined test gets, however rarely it fails, since failures come in bursts.
const FEWEST_ATTEMPTS: u32 = 3;
const MOST_ATTEMPTS: u32 = 20;

/// A test in quarantine.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct QuarantinedTest {
    pub key: TestKey,
    pub id: TestId,
    pub file: Option<String>,
    /// The known failures, each as a fingerprint or the start of one.
    pub fingerprints: Vec<String>,
    pub rate: Rate,
    /// The last day of the quarantine, if that day is past.
    pub expired: Option<Date>,
    /// How many archived runs the test has passed since it last failed.
    pub clean_runs: u32,
}

impl QuarantinedTest {
    /// How many failures in a row are too many to be bad luck.
    pub fn attempts(&self) -> u32 {
        let mut streaks = FEWEST_ATTEMPTS..MOST_ATTEMPTS;
        streaks.find(|&streak| self.rate.chance_of_streak(streak) < FALSE_ALARM).unwrap_or(MOST_ATTEMPTS)
    }

    /// How many clean runs show with 99% confidence that the test has stopped failing at its rate, if it has
    /// a rate.
    pub fn runs_to_release(&self) -> Option<u32> {
        // Whatever is flaky can pass, even if no pass is on record.
        Rate { runs: self.rate.runs.max(self.rate.failures + 1), ..self.rate }.runs_to_reproduce()
    }

    pub fn has_earned_release(&self) -> bool {
        self.runs_to_release().is_some_and(|needed| self.clean_runs >= needed)
    }

    pub(crate) fn knows(&self, failure: &Attempt) -> bool {
        let Some(fingerprint) = &failure.fingerprint else { return false };
        self.fingerprints.iter().any(|known| fingerprint.as_str().starts_with(known))
    }

    /// Whether the test has failed, and only in known ways.
    pub(crate) fn explains(&self, result: &Test) -> bool {
        result.failures().next().is_some() && result.failures().all(|failure| self.knows(failure))
    }

    pub(crate) fn release_command(&self) -> String {
        format!("`qa flaky quarantine --release {}`", self.key)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn entry(failures: u32, runs: u32) -> QuarantinedTest {
        QuarantinedTest { rate: Rate { failures, runs }, ..QuarantinedTest::default() }
    }

    /// The table in `docs/reference/flaky.md`.
    #[test]
    fn the_rate_decides_the_attempts_and_the_runs_to_release() {
        let rates = [(1, 100), (5, 100), (1, 10), (10, 40), (50, 100), (1, 2)];
        let numbers = rates.map(|(failures, runs)| entry(failures, runs));
        let numbers = numbers.map(|entry| (entry.attempts(), entry.runs_to_release().unwrap()));
        assert_eq!(numbers, [(3, 459), (3, 90), (6, 44), (6, 17), (11, 7), (20, 7)]);
        assert_eq!(entry(0, 0).runs_to_release(), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_flake_that_keeps_its_rate_seldom_raises_an_alarm(runs in 2..5000_u32, share in 0.0..0.7) {
            let entry = entry((f64::from(runs) * share) as u32, runs);
            prop_assert!(entry.rate.value().powf(entry.attempts().into()) < FALSE_ALARM);
        }
    }
}
