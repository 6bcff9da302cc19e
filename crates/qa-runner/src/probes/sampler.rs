//! Looks at every busy test process at short intervals. One that is running is asked for its stack. One
//! that waits is left alone, since a signal would cut its wait short, and the time is noted here.

use std::collections::HashMap;
use std::io;
use std::path::Path;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use qa_tapj::probe::{Activity, Probe, Sample, Spent};
use qa_tapj::{Event, NoteKind};

use super::journal::{Journal, Pid, Record, Stage};
use super::os::{State, Watched};
use crate::ledger::Ledger;

pub(super) const INTERVAL: Duration = Duration::from_millis(10);

pub(super) struct Sampler {
    seen: Receiver<Seen>,
    /// Dropping the sender ends the thread.
    thread: Option<(Sender<()>, JoinHandle<()>)>,
    has_seen_a_test: bool,
}

struct Seen {
    stage: Stage,
    detail: String,
    spent: Spent,
    microseconds: u64,
}

impl Sampler {
    pub(super) fn start(folder: &Path) -> io::Result<Self> {
        let ((sender, seen), (stop, stopped)) = (mpsc::channel(), mpsc::channel());
        let watcher =
            Watcher { journal: Journal::create(&folder.join("samples"))?, processes: HashMap::new(), sender };
        let thread =
            thread::Builder::new().name("sampler".to_owned()).spawn(move || watcher.run(&stopped))?;
        Ok(Self { seen, thread: Some((stop, thread)), has_seen_a_test: false })
    }

    pub(super) fn collect(&mut self, ledger: &mut Ledger<'_>) {
        for Seen { stage, detail, spent, microseconds } in self.seen.try_iter() {
            let activity = match (stage, super::test_index(&detail, ledger)) {
                (Stage::Boot, _) => Activity::Boot,
                (Stage::Load, _) => Activity::Load { file: detail },
                (Stage::Test, Some(test)) => {
                    self.has_seen_a_test = true;
                    let entry = ledger.catalog.get(test);
                    Activity::Test { file: entry.listing.home.clone(), name: entry.name() }
                }
                _ => Activity::Hooks,
            };
            ledger.emit(Event::Probed(Probe::Sampled(Sample { activity, spent, microseconds })));
        }
    }

    pub(super) fn finish(&mut self, ledger: &mut Ledger<'_>) {
        if let Some((stop, thread)) = self.thread.take() {
            drop(stop);
            thread.join().expect("the sampler panicked");
        }
        self.collect(ledger);
        if !self.has_seen_a_test {
            let text = format!(
                "the tests were too short for a sample, which is taken every {} ms, so the profile shows \
                 none of them. --runs N repeats them.",
                INTERVAL.as_millis()
            );
            ledger.note(NoteKind::Warning, text);
        }
    }
}

struct Watcher {
    journal: Journal,
    processes: HashMap<Pid, Process>,
    sender: Sender<Seen>,
}

struct Process {
    watched: Watched,
    stage: Stage,
    detail: String,
}

impl Process {
    fn seen(&self, spent: Spent, microseconds: u64) -> Seen {
        Seen { stage: self.stage, detail: self.detail.clone(), spent, microseconds }
    }
}

impl Watcher {
    fn run(mut self, stopped: &Receiver<()>) {
        let mut last = Instant::now();
        // The intervals vary, so that they cannot fall in step with a loop in a test.
        while stopped.recv_timeout(INTERVAL.mul_f64(0.5 + fastrand::f64())) == Err(RecvTimeoutError::Timeout)
        {
            self.catch_up();
            let now = Instant::now();
            self.look((now - last).as_micros() as u64);
            last = now;
        }
        self.catch_up();
    }

    fn catch_up(&mut self) {
        while let Some(record) = self.journal.read() {
            match record {
                Record::Stage(pid, _, _, stage, detail) => {
                    let watched =
                        self.processes.remove(&pid).map_or_else(|| Watched::new(pid), |known| known.watched);
                    self.processes.insert(pid, Process { watched, stage, detail });
                }
                Record::Gone(_, _, pid) => drop(self.processes.remove(&pid)),
                Record::Sample(pid, microseconds, stack) => {
                    if let Some(process) = self.processes.get(&pid) {
                        let _ = self.sender.send(process.seen(Spent::Running(stack), microseconds));
                    }
                }
                _ => {}
            }
        }
    }

    fn look(&self, microseconds: u64) {
        for (&pid, process) in self.processes.iter().filter(|(_, process)| process.stage != Stage::Idle) {
            let spent = match process.watched.state() {
                State::Running => {
                    let _ = kill(nix::unistd::Pid::from_raw(pid), Signal::SIGURG);
                    continue;
                }
                State::Gone => continue,
                State::InOtherThreads => Spent::InOtherThreads,
                State::Waiting => Spent::Waiting,
            };
            let _ = self.sender.send(process.seen(spent, microseconds));
        }
    }
}
