//! Decides how a suite is run, so that forking never changes what it means.

use qa_suite::{Preload, Settings, Squash};

use crate::protocol::SuiteInfo;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Mode {
    pub(crate) jobs: u32,
    pub(crate) squash: Squash,
    pub(crate) preload: Preload,
    pub(crate) isolation: Isolation,
}

/// Where a unit of tests runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Isolation {
    /// In the worker, after those before it.
    Shared,
    Child,
    /// In a child that also runs the suite hooks, so that they see what its tests did.
    ChildWithSuiteHooks,
    /// In a worker of its own, since a child would lose something.
    FreshWorker,
}

impl Isolation {
    pub(crate) fn forks(self) -> bool {
        matches!(self, Self::Child | Self::ChildWithSuiteHooks)
    }
}

impl Mode {
    /// Also returns the reasons for anything that the user did not ask for.
    pub(crate) fn decide(settings: &Settings, info: &SuiteInfo, wanted_jobs: u32) -> (Self, Vec<String>) {
        let squash = settings.squash.unwrap_or(Squash::File);
        let isolation = if squash == Squash::All { Isolation::Shared } else { Isolation::Child };
        let preload = settings.required_preload().unwrap_or(Preload::Once);
        let mut mode = Self { jobs: wanted_jobs, squash, preload, isolation };
        let mut reasons = Vec::new();

        if let (Some(hazard), None | Some(Preload::PerWorker)) =
            (&info.fork_hazard, settings.required_preload())
        {
            mode.preload = Preload::PerWorker;
            let outcome = mode.stop_forking(settings).unwrap_or_default();
            reasons.push(format!(
                "the suite {hazard}, which a fork would lose, so each worker boots by itself{outcome}"
            ));
        } else if let (Some(variable), None, 2..) =
            (&info.reads_number, settings.required_preload(), mode.jobs)
        {
            mode.preload = Preload::PerWorker;
            reasons.push(format!("the suite reads {variable}, so each worker boots by itself"));
        }
        if let (Some(hook), Isolation::Child) = (&info.after_suite_hook, mode.isolation) {
            if settings.squash.is_none() {
                (mode.squash, mode.isolation) = (Squash::All, Isolation::Shared);
                reasons.push(format!(
                    "{hook} must see what the tests did, so workers run them with no forks (--squash all)"
                ));
            } else {
                mode.isolation = Isolation::ChildWithSuiteHooks;
            }
        }
        if let (Some(cost), Isolation::Child, None) = (&info.costly_start, mode.isolation, settings.squash) {
            (mode.squash, mode.isolation) = (Squash::All, Isolation::Shared);
            reasons.push(format!(
                "each file would {cost} again, so workers run the tests with no forks (--squash all)"
            ));
        }
        let numbered = info.reads_number.is_some() && mode.preload == Preload::PerWorker;
        if let (Some(database), false, 2..) = (&info.shared_database, numbered, mode.jobs) {
            mode.jobs = 1;
            reasons.push(one_job_for(database));
        }
        (mode, reasons)
    }

    /// Gives up children. Returns the end of a sentence that says what comes instead, if there were any.
    pub(crate) fn stop_forking(&mut self, settings: &Settings) -> Option<&'static str> {
        if !self.isolation.forks() {
            return None;
        }
        if settings.squash.is_some() {
            self.isolation = Isolation::FreshWorker;
            return Some(", and a new worker stands in for each child");
        }
        (self.squash, self.isolation) = (Squash::All, Isolation::Shared);
        Some(" and runs its tests with no forks (--squash all)")
    }
}

pub(crate) fn one_job_for(database: &str) -> String {
    format!(
        "workers would share the database {database}, so the run uses one job. \
         qa copies a test database that is configured while the suite loads, unless --databases or \
         --warmup is false; any other needs ENV[\"TEST_ENV_NUMBER\"] in its name."
    )
}

#[cfg(test)]
mod tests {
    use Isolation::{Child, ChildWithSuiteHooks, FreshWorker, Shared};
    use Preload::{Once, PerWorker};
    use Squash::{All, File};

    use super::*;

    #[test]
    fn what_the_suite_holds_decides_what_the_user_left_open() {
        let it = || Some("it".to_owned());
        let plain = SuiteInfo::default;
        let hazard = || SuiteInfo { fork_hazard: it(), ..plain() };
        let hook = || SuiteInfo { after_suite_hook: it(), ..plain() };
        let database = || SuiteInfo { shared_database: it(), ..plain() };
        // The suite, the user's choices, the mode for two jobs, and how many reasons are given.
        for (info, (squash, preload), expected, reasons) in [
            (plain(), (None, None), (2, File, Once, Child), 0),
            (plain(), (Some(All), None), (2, All, Once, Shared), 0),
            (hazard(), (None, None), (2, All, PerWorker, Shared), 1),
            (hazard(), (Some(File), None), (2, File, PerWorker, FreshWorker), 1),
            (hazard(), (None, Some(Once)), (2, File, Once, Child), 0),
            (hook(), (None, None), (2, All, Once, Shared), 1),
            (hook(), (Some(File), None), (2, File, Once, ChildWithSuiteHooks), 0),
            (SuiteInfo { costly_start: it(), ..plain() }, (None, None), (2, All, Once, Shared), 1),
            (SuiteInfo { reads_number: it(), ..plain() }, (None, None), (2, File, PerWorker, Child), 1),
            (database(), (None, None), (1, File, Once, Child), 1),
            (SuiteInfo { reads_number: it(), ..database() }, (None, None), (2, File, PerWorker, Child), 1),
        ] {
            let (mode, given) = Mode::decide(&Settings { squash, preload, ..Settings::default() }, &info, 2);
            assert_eq!(
                ((mode.jobs, mode.squash, mode.preload, mode.isolation), given.len()),
                (expected, reasons),
                "{info:?}"
            );
        }
    }
}
