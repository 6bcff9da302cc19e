//! What to run, and how.

use std::collections::HashMap;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use qa_coverage::Selection;
use qa_tapj::TestKey;

use crate::{Conditions, Failed, ProbeSettings, Quarantined, Shard, Standby, Trial, Urgency, Vet};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Framework {
    RSpec,
    Minitest,
    TestUnit,
}

impl Framework {
    pub fn name(self) -> &'static str {
        match self {
            Self::RSpec => "rspec",
            Self::Minitest => "minitest",
            Self::TestUnit => "test-unit",
        }
    }
}

/// How many tests share a process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Squash {
    None,
    File,
    All,
}

impl Squash {
    pub fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::File => "file",
            Self::All => "all",
        }
    }
}

/// Whether workers are forks of one boot, or each boots by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Preload {
    Once,
    PerWorker,
}

impl Preload {
    pub fn name(self) -> &'static str {
        match self {
            Self::Once => "once",
            Self::PerWorker => "per-worker",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Config {
    pub framework: Framework,
    /// Absolute, with no symbolic links.
    pub project: PathBuf,
    /// Folders, files, globs, `file:line` and test ids; none means the framework's default.
    pub targets: Vec<String>,
    pub exclude: Vec<String>,
    pub filter: Option<String>,
    /// If given, only these of the selected tests run.
    pub affected: Option<Arc<Selection>>,
    /// Only these run, of the selected tests.
    pub failures: Option<Vec<Failed>>,
    pub shard: Option<Shard>,
    pub load_path: Vec<String>,
    pub requires: Vec<String>,
    pub framework_arguments: Vec<String>,
    pub jobs: NonZeroU32,
    /// Unless the user chose, the suite decides.
    pub squash: Option<Squash>,
    pub preload: Option<Preload>,
    pub seed: Option<u64>,
    pub runs: NonZeroU32,
    pub retries: u32,
    pub fail_on_flaky: bool,
    pub fail_fast: bool,
    pub warmup: bool,
    /// Each worker gets its own copy of the suite's databases.
    pub databases: bool,
    pub probes: ProbeSettings,
    pub conditions: Conditions,
    /// Neither applies to a script or in a lab, which must show what really happens.
    pub quarantine: Vec<Quarantined>,
    pub vet: Option<Vet>,
    /// Exactly what to run, of the selected tests, instead of a plan.
    pub script: Option<Vec<Trial>>,
    pub serial: Vec<String>,
    pub capture: bool,
    /// Tests get qa's standard input and output.
    pub debug: bool,
    /// qa is in a terminal, which a lone test may have.
    pub terminal: bool,
    /// Standard output carries data, so uncaptured output must go to standard error.
    pub stdout_is_taken: bool,
    pub timeout: Option<Duration>,
    /// With no timeout, whatever takes longer than this is named.
    pub patience: Duration,
    /// Seconds, from history. They only order the work.
    pub durations: HashMap<TestKey, f64>,
    /// What starts first, whatever its duration.
    pub urgency: Option<Urgency>,
    /// Where boots are kept from one run to the next.
    pub standby: Option<Standby>,
    /// How a command that reruns failures begins, and the framework's flags with which it ends.
    pub invocation: Vec<String>,
    pub arguments_to_repeat: Vec<String>,
}

impl Config {
    /// How workers must boot, unless that is left to the suite. A sandbox is made as Ruby starts.
    pub(crate) fn required_preload(&self) -> Option<Preload> {
        if self.conditions.isolate_network { Some(Preload::PerWorker) } else { self.preload }
    }

    pub fn new(framework: Framework, project: PathBuf) -> Self {
        Self {
            framework,
            project,
            targets: Vec::new(),
            exclude: Vec::new(),
            filter: None,
            affected: None,
            failures: None,
            shard: None,
            load_path: Vec::new(),
            requires: Vec::new(),
            framework_arguments: Vec::new(),
            jobs: NonZeroU32::MIN,
            squash: None,
            preload: None,
            seed: None,
            runs: NonZeroU32::MIN,
            retries: 0,
            fail_on_flaky: false,
            fail_fast: false,
            warmup: true,
            databases: true,
            probes: ProbeSettings::default(),
            conditions: Conditions::default(),
            quarantine: Vec::new(),
            vet: None,
            script: None,
            serial: Vec::new(),
            capture: true,
            debug: false,
            terminal: false,
            stdout_is_taken: false,
            timeout: None,
            patience: Duration::from_secs(60),
            durations: HashMap::new(),
            urgency: None,
            standby: None,
            invocation: vec!["qa".to_owned(), framework.name().to_owned()],
            arguments_to_repeat: Vec::new(),
        }
    }
}
