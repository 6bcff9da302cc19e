//! The flags of one run, drawn at random.

use fastrand::Rng;

use super::suite::{Framework, Suite};

#[derive(Default)]
pub(super) struct Selection {
    pub(super) failed: bool,
    pub(super) only_failures: bool,
    pub(super) changed: bool,
    /// Which of two shards.
    pub(super) shard: Option<u32>,
    pub(super) target: Option<usize>,
    pub(super) exclude: Option<usize>,
    pub(super) filter: Option<&'static str>,
    pub(super) slow: bool,
    pub(super) dry_run: bool,
    pub(super) fail_fast: bool,
    pub(super) coverage: bool,
    /// The signal that qa gets, and the name of the test during which it does.
    pub(super) signal: Option<(&'static str, String)>,
}

impl Selection {
    pub(super) fn draw(random: &mut Rng, suite: &Suite) -> Self {
        let (is_rspec, files) = (suite.framework == Framework::RSpec, suite.files.len());
        let mut selection = Self::default();
        match random.u8(..10) {
            0..=3 => selection.failed = true,
            4..=5 => selection.changed = true,
            6 => selection.only_failures = is_rspec,
            _ => selection.coverage = random.bool(),
        }
        while random.u8(..5) < 2 {
            match random.u8(..12) {
                0..=2 => selection.shard = Some(random.u32(1..=2)),
                3 => selection.target = Some(random.usize(..files)),
                4 => selection.exclude = Some(random.usize(..files)),
                5 => selection.filter = random.choice(["1", "2", "typo"]),
                6 => selection.slow = is_rspec && !selection.only_failures,
                7 => selection.dry_run = is_rspec,
                8 => selection.fail_fast = true,
                9 => selection.changed = true,
                10 => selection.coverage = true,
                _ => {
                    let names = suite.tests.values().map(|test| test.name.clone());
                    selection.signal = random.choice(["INT", "KILL"]).zip(random.choice(names));
                }
            }
        }
        selection
    }

    /// Whether the flags leave the file to be loaded.
    pub(super) fn has_file(&self, file: usize) -> bool {
        self.target.is_none_or(|target| target == file) && self.exclude != Some(file)
    }

    /// Whether targets or filters narrow the run, so that it may find no test.
    pub(super) fn is_narrowed(&self) -> bool {
        let has_filter = self.filter.is_some() || self.slow || self.dry_run;
        has_filter || self.target.or(self.exclude).is_some()
    }

    pub(super) fn words(&self, suite: &Suite) -> String {
        let switches = [
            (self.failed, "--failed"),
            (self.only_failures, "--only-failures"),
            (self.changed, "--changed"),
            (self.slow, "--tag slow"),
            (self.fail_fast, "--fail-fast"),
            (self.coverage, "--coverage"),
        ];
        let switches = switches.into_iter().filter(|(is_on, _)| *is_on).map(|(_, flag)| flag.to_owned());
        let valued = [
            self.shard.map(|shard| format!("--shard {shard}/2")),
            self.exclude.map(|file| format!("--exclude {}", suite.path(file))),
            self.filter.map(|text| format!("--filter 'test_n*{text}'")),
            self.target.map(|file| suite.path(file)),
            self.dry_run.then(|| "-- --dry-run".to_owned()),
        ];
        switches.chain(valued.into_iter().flatten()).collect::<Vec<_>>().join(" ")
    }
}
