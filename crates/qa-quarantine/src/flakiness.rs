//! What the archive says of a quarantined test: its fingerprints, its rate, and its clean runs since it last
//! failed.

use itertools::Itertools;
use qa_archive::{Archive, FingerprintInfo};
use qa_command::Failure;
use qa_flaky::{Classification, FailureKind, History, Mark, Rate, TestNumber};
use qa_history::{FailedTest, FlakyAnalysis};

use crate::entry::QuarantineEntry;

pub(crate) struct Flakiness {
    pub(crate) rate: Rate,
    pub(crate) fingerprints: Vec<FingerprintInfo>,
    /// Whether the test both passed and failed on the same code.
    pub(crate) is_proven: bool,
}

impl Flakiness {
    /// Works out a test's rate and flaky fingerprints. Failures that may be real are left out. For a test
    /// not known to be flaky, only the latest failure mode counts.
    pub(crate) fn of(target: &FailedTest, analysis: &FlakyAnalysis) -> Result<Self, Failure> {
        let mut modes = target.modes();
        let finding = target.ranked.map(|(_, finding)| finding);
        let rate = match finding.map(|finding| (finding, finding.verdict)) {
            Some((finding, Classification::Flaky)) => finding.rate,
            Some((finding, Classification::BrokenFlake { before })) => {
                modes.retain(|mode| {
let is_flaky = |mark: &Mark| matches!(mark, Mark::Failed(failure, FailureKind::Flaky) if failure.cause == mode.cause);
finding.recent.iter().any(is_flaky)
});
                before
            }
            Some((_, Classification::Broken)) | None => {
                modes.truncate(1);
                let failures = target
                    .failures
                    .iter()
                    .filter(|failed| failed.is_evidence && failed.cause == modes[0].cause);
                let history = analysis.archive.history(&Default::default())?;
                history.rate(target.number, (failures.count() as u32).max(1))
            }
        };
        let fingerprints =
            modes.iter().map(|mode| analysis.archive.fingerprint_info(mode.cause)).try_collect()?;
        Ok(Self {
            rate,
            fingerprints,
            is_proven: finding.is_some_and(|finding| finding.verdict == Classification::Flaky),
        })
    }
}

/// Sets each entry's count of clean runs in a row. It looks at no more than the latest `rounds`, if that is
/// given.
pub fn count_clean_runs(
    entries: &mut [QuarantineEntry],
    archive: &Archive,
    rounds: Option<usize>,
) -> Result<(), Failure> {
    let history = archive.history(&qa_archive::RunFilter { rounds, ..Default::default() })?;
    for QuarantineEntry { test, .. } in entries {
        test.clean_runs = archive.number(&test.key)?.map_or(0, |number| clean_runs(&history, number));
    }
    Ok(())
}

fn clean_runs(history: &History, test: TestNumber) -> u32 {
    let newest_first = history.rounds().rev();
    let clean = newest_first.take_while(|round| round.failures.iter().all(|failure| failure.test != test));
    clean.filter(|round| round.passed.contains(test)).count() as u32
}
