//! The loop that waits for input and decides what to run next.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use nix::sys::signal::Signal;
use qa_command::{Exit, Failure, Outcome, tell};
use qa_runner::{BootCache, Config, RunStatus};
use qa_select::affected_by_files;
use qa_tapj::{CancelReason, Kind, Sink};

use crate::failing::{self, FailingTests};
use crate::inputs::WatchInputs;
use crate::keys::{self, Key};
use crate::saves::Batch;
use crate::sink::WatchSink;

const MOST_NAMED: usize = 3;

/// What a run is to cover.
#[derive(Clone, PartialEq)]
enum Scope {
    /// What the command line selects, with any `--failed` or `--changed`.
    Typed,
    All,
    Failures,
    Saved(Vec<PathBuf>),
}

/// A function that makes one run from the cache and reports it. The sink must get each event first.
pub type RunSuite<'a> = &'a dyn Fn(Config, &mut BootCache, &mut dyn Sink) -> Result<RunStatus, Failure>;

struct WatchLoop<'a> {
    run_suite: RunSuite<'a>,
    typed: Config,
    archive: Option<&'a Path>,
    cache: BootCache,
    inputs: WatchInputs,
    failing: FailingTests,
    /// The saves whose run has not finished.
    pending_saves: BTreeSet<PathBuf>,
    /// An interrupted run of the whole selection. It starts again once the tests that a save affects have
    /// passed.
    interrupted: Option<Scope>,
}

/// Runs the suite as `typed` selects it, and then what each save affects, until the user quits.
pub fn watch(typed: Config, archive: Option<&Path>, keeps_boot: bool, run_suite: RunSuite<'_>) -> Outcome {
    let cache = BootCache::new(keeps_boot.then(|| typed.project.clone()))?;
    let inputs = WatchInputs::open(&typed.project, cache.access_log())?;
    let mut watch = WatchLoop {
        run_suite,
        failing: FailingTests::new(typed.selection.failures.as_deref()),
        typed,
        archive,
        cache,
        inputs,
        pending_saves: BTreeSet::new(),
        interrupted: None,
    };
    // A mistake on the command line is not one that a save could mend.
    watch.run(Scope::Typed, &watch.typed.clone())?;
    let mut run_ended = Instant::now();
    watch.prompt();
    loop {
        if watch.inputs.has_input() || !watch.may_go_on() {
            watch.inputs.wait(run_ended, &mut watch.cache)?;
        }
        match (watch.inputs.cancelled, watch.inputs.key) {
            (Some(reason), _) => return Ok(reason.exit()),
            (None, Some(Key::Quit)) => return Ok(Exit::GREEN),
            _ => {}
        }
        if let Some((scope, config)) = watch.next_run() {
            watch.run(scope, &config).unwrap_or_else(|failure| tell(failure.message));
            run_ended = Instant::now();
            watch.prompt();
        }
    }
}

impl WatchLoop<'_> {
    fn may_go_on(&self) -> bool {
        !self.pending_saves.is_empty()
            || (self.interrupted.is_some() && !self.failing.has_failed_in_latest_run())
    }

    /// Decides the next run. It returns `None` if the input calls for no run.
    fn next_run(&mut self) -> Option<(Scope, Config)> {
        let (batch, key) = (self.inputs.saves.take(), self.inputs.key.take());
        self.pending_saves.extend(batch.files.iter().cloned());
        let scope = match key {
            Some(Key::All | Key::Reboot) => Scope::All,
            _ if !self.pending_saves.is_empty() => Scope::Saved(self.pending_saves.iter().cloned().collect()),
            Some(_) => Scope::Failures,
            None => self.interrupted.clone().filter(|_| self.may_go_on())?,
        };
        let config = self.configure(&scope);
        say(match (&scope, &config) {
            (Scope::Failures, None) => "Nothing is failing.".to_owned(),
            (Scope::Saved(files), None) => format!("{} changed, which affects no test.", name(files)),
            (Scope::Saved(files), _) => format!("{} changed.", name(files)),
            (Scope::Failures, _) => "Running the failures.".to_owned(),
            _ if key.is_none() => "Starting again the run that was cut short.".to_owned(),
            _ => "Running all.".to_owned(),
        });
        self.forget_boots(&batch, key, config.is_some());
        if config.is_none() {
            self.pending_saves.clear();
            self.prompt();
        }
        Some((scope, config?))
    }

    fn configure(&self, scope: &Scope) -> Option<Config> {
        let mut config = self.typed.clone();
        if *scope != Scope::Typed {
            (config.selection.failures, config.selection.affected) = (None, None);
        }
        match scope {
            Scope::Typed | Scope::All => {}
            Scope::Failures => config.selection.failures = Some(Arc::new(self.failing.open()?)),
            Scope::Saved(files) => {
                let selection = affected_by_files(&config, self.archive, files);
                config.selection.affected =
                    Some(Arc::new(Some(selection).filter(|selection| !selection.is_empty())?));
            }
        }
        Some(config)
    }

    /// Drops the cached boots that a batch of saves may have made stale. Each boot checks the files that
    /// Ruby loaded and read for it; this handles the other changes.
    fn forget_boots(&mut self, batch: &Batch, key: Option<Key>, affects_tests: bool) {
        if key == Some(Key::Reboot) || (affects_tests && !batch.files.iter().all(|file| is_for_ruby(file))) {
            self.cache.clear();
        } else if batch.adds_or_removes && (affects_tests || batch.files.iter().any(|file| is_for_ruby(file)))
        {
            self.cache.clear_listings();
        }
        if batch.files.iter().any(|file| file == Path::new("qa.toml")) {
            tell("warning: the new qa.toml holds only once you start qa again");
        }
    }

    fn run(&mut self, scope: Scope, config: &Config) -> Result<(), Failure> {
        self.failing.begin_run();
        let mut watch_sink = WatchSink::new(&mut self.inputs, &mut self.failing, config.output.debug);
        let outcome = (self.run_suite)(config.clone(), &mut self.cache, &mut watch_sink);
        let seen = watch_sink.finish()?;
        // At a debugger's prompt Ctrl-C is the debugger's.
        let mut signals = self.cache.signals().into_iter();
        let signal = signals.find(|signal| !(seen.lent_terminal && *signal == Signal::SIGINT as i32));
        let cancelled = outcome.as_ref().ok().and_then(|status| status.cancelled);
        let was_cut_short = cancelled == Some(CancelReason::Superseded);
        self.inputs.cancelled = signal.map(CancelReason::Signal).or(cancelled.filter(|_| !was_cut_short));
        if matches!(scope, Scope::Typed | Scope::All) {
            self.interrupted = was_cut_short.then(|| scope.clone());
        }
        if !was_cut_short && scope != Scope::Failures {
            self.pending_saves.clear();
        }
        match &scope {
            _ if !seen.was_complete => {}
            Scope::Saved(files) => self.failing.settle(|failed| failing::is_covered_by(failed, files)),
            Scope::All => self.failing.settle(|_| true),
            Scope::Typed | Scope::Failures => self.failing.settle(|failed| failed.kind != Kind::Test),
        }
        outcome.map(drop)
    }

    fn prompt(&self) {
        if self.inputs.has_input() || self.may_go_on() {
            return;
        }
        let failing = match self.failing.elsewhere() {
            0 => String::new(),
            1 => " 1 earlier failure has not run again.".to_owned(),
            count => format!(" {count} earlier failures have not run again."),
        };
        let keys = self.inputs.keys.source().map(|_| format!("  {}", keys::LEGEND)).unwrap_or_default();
        say(format!("Watching for changes.{failing}{keys}"));
    }
}

/// Returns whether a boot could have read the file only through Ruby's own methods. An extension may read
/// any other file, as Bootsnap reads YAML, and a schema reaches a boot by way of the database.
fn is_for_ruby(file: &Path) -> bool {
    let is_view = file.starts_with("app/views");
    is_view || (file.extension().is_some_and(|kind| kind == "rb") && !file.iter().any(|part| part == "db"))
}

fn say(text: String) {
    let style = anstyle::AnsiColor::Cyan.on_default();
    let _ = writeln!(
        qa_report::SafeWriter::styled(std::io::stderr()),
        "\n{style}{}{style:#}",
        qa_report::one_line(&text)
    );
}

fn name(files: &[PathBuf]) -> String {
    let names: Vec<String> = files.iter().take(MOST_NAMED).map(|file| file.display().to_string()).collect();
    match files.len().saturating_sub(MOST_NAMED) {
        0 => names.join(", "),
        more => format!("{} and {more} more", names.join(", ")),
    }
}
