//! `--watch`: runs the suite, and then again whatever each save affects.

mod failing;
mod keys;
mod onlooker;
mod saves;
mod senses;
mod tree;

use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use nix::sys::signal::Signal;
use qa_runner::Config;

use self::failing::Failing;
use self::keys::Key;
use self::onlooker::Onlooker;
use self::saves::Batch;
use self::senses::Senses;
use super::{Request, affected};
use crate::exit::{self, Exit, Failure, Outcome};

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

struct Watch<'a> {
    request: &'a Request,
    typed: Config,
    archive: Option<&'a Path>,
    senses: Senses,
    failing: Failing,
    /// The saves whose run has not come to its end.
    unsettled: BTreeSet<PathBuf>,
    /// A run of everything that was cut short. It starts again once what a save affects has passed.
    owed: Option<Scope>,
}

pub(super) fn execute(request: &Request, mut typed: Config, archive: Option<&Path>) -> Outcome {
    let senses = Senses::open(&typed.project)?;
    typed.standby = Some(senses.standby.clone());
    let mut watch = Watch {
        request,
        typed,
        archive,
        senses,
        failing: Failing::default(),
        unsettled: BTreeSet::new(),
        owed: None,
    };
    // A mistake on the command line is not one that a save could mend.
    watch.run(Scope::Typed, &watch.typed.clone())?;
    let mut run_ended = Instant::now();
    watch.prompt();
    loop {
        if watch.senses.have_news() || !watch.may_go_on() {
            watch.senses.wait(run_ended)?;
        }
        match (watch.senses.signal, watch.senses.key) {
            (Some(signal), _) => return Ok(Exit(128 + signal as u8)),
            (None, Some(Key::Quit)) => return Ok(Exit::GREEN),
            _ => {}
        }
        if let Some((scope, config)) = watch.next_run() {
            watch.run(scope, &config).unwrap_or_else(|failure| exit::tell(failure.message));
            run_ended = Instant::now();
            watch.prompt();
        }
    }
}

impl Watch<'_> {
    fn may_go_on(&self) -> bool {
        !self.unsettled.is_empty() || (self.owed.is_some() && !self.failing.has_failed_in_latest_run())
    }

    /// None if the news calls for no run.
    fn next_run(&mut self) -> Option<(Scope, Config)> {
        let (batch, key) = (self.senses.saves.take(), self.senses.key.take());
        self.unsettled.extend(batch.files.iter().cloned());
        let scope = match key {
            Some(Key::All | Key::Reboot) => Scope::All,
            _ if !self.unsettled.is_empty() => Scope::Saved(self.unsettled.iter().cloned().collect()),
            Some(_) => Scope::Failures,
            None => self.owed.clone().filter(|_| self.may_go_on())?,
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
            self.unsettled.clear();
            self.prompt();
        }
        Some((scope, config?))
    }

    fn configure(&self, scope: &Scope) -> Option<Config> {
        let mut config = self.typed.clone();
        if *scope != Scope::Typed {
            (config.failures, config.affected) = (None, None);
        }
        match scope {
            Scope::Typed | Scope::All => {}
            Scope::Failures => {
                config.failures = Some(Some(self.failing.all()).filter(|all| !all.is_empty())?)
            }
            Scope::Saved(files) => {
                let selection = affected::by_files(&config, self.archive, files);
                config.affected = Some(Arc::new(Some(selection).filter(|selection| !selection.is_empty())?));
            }
        }
        Some(config)
    }

    /// Each kept boot knows the files that Ruby loaded and read for it. These are the changes beyond that.
    fn forget_boots(&self, batch: &Batch, key: Option<Key>, affects_tests: bool) {
        if key == Some(Key::Reboot) || (affects_tests && !batch.files.iter().all(|file| is_for_ruby(file))) {
            self.senses.standby.forget();
        } else if batch.adds_or_removes && (affects_tests || batch.files.iter().any(|file| is_for_ruby(file)))
        {
            self.senses.standby.forget_listings();
        }
        if batch.files.iter().any(|file| file == Path::new("qa.toml")) {
            exit::tell("warning: the new qa.toml holds only once you start qa again");
        }
    }

    fn run(&mut self, scope: Scope, config: &Config) -> Result<(), Failure> {
        self.failing.begin_run();
        let mut onlooker = Onlooker::new(&mut self.senses, &mut self.failing, config.debug);
        let outcome = super::perform(self.request, config.clone(), self.archive, Some(&mut onlooker));
        let seen = onlooker.finish()?;
        // At a debugger's prompt Ctrl-C is the debugger's.
        let signal = self
            .senses
            .standby
            .signals()
            .into_iter()
            .find(|signal| !(seen.lent_terminal && *signal == Signal::SIGINT as i32));
        let lost_reader = (seen.was_interrupted && !seen.was_cut_short).then_some(Signal::SIGPIPE as i32);
        self.senses.signal = signal.or(lost_reader);
        if matches!(scope, Scope::Typed | Scope::All) {
            self.owed = seen.was_cut_short.then(|| scope.clone());
        }
        if !seen.was_cut_short && scope != Scope::Failures {
            self.unsettled.clear();
        }
        match &scope {
            _ if !seen.was_complete => {}
            Scope::Saved(files) => self.failing.settle(|failed| failing::is_covered_by(failed, files)),
            _ => self.failing.settle(|_| true),
        }
        outcome.map(drop)
    }

    fn prompt(&self) {
        if self.senses.have_news() || self.may_go_on() {
            return;
        }
        let failing = match self.failing.elsewhere() {
            0 => String::new(),
            1 => " 1 earlier failure has not run again.".to_owned(),
            count => format!(" {count} earlier failures have not run again."),
        };
        let keys = self.senses.keys.source().map(|_| format!("  {}", keys::LEGEND)).unwrap_or_default();
        say(format!("Watching for changes.{failing}{keys}"));
    }
}

/// Whether a boot could have used the file only through Ruby's own methods. An extension may read any
/// other, as Bootsnap reads YAML, and a schema reaches a boot by way of the database.
fn is_for_ruby(file: &Path) -> bool {
    let is_view = file.starts_with("app/views");
    is_view || (file.extension().is_some_and(|kind| kind == "rb") && !file.iter().any(|part| part == "db"))
}

fn say(text: String) {
    let style = anstyle::AnsiColor::Cyan.on_default();
    let _ = writeln!(anstream::stderr(), "\n{style}{}{style:#}", qa_report::one_line(&text));
}

fn name(files: &[PathBuf]) -> String {
    let names: Vec<String> = files.iter().take(MOST_NAMED).map(|file| file.display().to_string()).collect();
    match files.len().saturating_sub(MOST_NAMED) {
        0 => names.join(", "),
        more => format!("{} and {more} more", names.join(", ")),
    }
}
