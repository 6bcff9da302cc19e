//! Keeps workers supplied with units until each test has its result, whatever becomes of the processes.

mod deaths;
mod fork_cost;
mod hearing;
mod results;
mod sharing;
mod staffing;
mod stopping;
mod worker;

use std::collections::{HashMap, HashSet, VecDeque};
use std::time::Instant;

use qa_tapj::{NoteKind, WorkerId};

use self::worker::Worker;
use crate::boot::Boot;
use crate::mode::Mode;
use crate::process::{Peer, monotonic_microseconds};
use crate::protocol::Message;
use crate::queue::{LocalQueue, Queue};
use crate::session::Session;
use crate::warmup::Warmup;
use crate::{Error, Preload, Squash};

pub(crate) struct Work {
    /// Each round begins when the one before is over.
    pub(crate) rounds: Box<dyn ExactSizeIterator<Item = Box<dyn Queue>>>,
    pub(crate) mode: Mode,
    /// After how many failures to stop.
    pub(crate) fail_fast: Option<u64>,
    pub(crate) lends_terminal: bool,
}

/// The workers are kept apart from it, so that one can be handled while all this is changed.
struct Dispatcher<'s, 'a> {
    session: &'s mut Session<'a>,
    boot: &'s Boot,
    work: Work,
    queue: Box<dyn Queue>,
    /// The process that forks workers. If they boot by themselves, the one of them that will conclude.
    loader: Option<Peer>,
    /// The workers whose pids the loader has yet to tell, in the order in which it was asked for them.
    spawning: VecDeque<WorkerId>,
    /// Numbers that get no worker any more.
    closed: HashSet<WorkerId>,
    claims: HashMap<String, WorkerId>,
    warmup: Warmup,
    fork_cost: fork_cost::ForkCost,
    processes: u32,
    stop: Option<stopping::Stop>,
}

/// Returns the loader that is to conclude the run, if one is left, and whether the run failed fast.
/// It also does so once `is_enough` says so.
pub(crate) fn dispatch(
    mut work: Work,
    loader: Option<Peer>,
    boot: &Boot,
    session: &mut Session<'_>,
    is_enough: &mut dyn FnMut() -> bool,
) -> Result<(Option<Peer>, bool), Error> {
    session.lends_terminal = work.lends_terminal;
    let mut dispatcher = Dispatcher {
        queue: work.rounds.next().unwrap_or_else(|| Box::new(LocalQueue::default())),
        session,
        boot,
        work,
        loader,
        spawning: VecDeque::new(),
        closed: HashSet::new(),
        claims: HashMap::new(),
        warmup: Warmup::default(),
        fork_cost: fork_cost::ForkCost::default(),
        processes: 0,
        stop: None,
    };
    dispatcher.run(is_enough)?;
    let _ = std::fs::remove_file(dispatcher.halt_file());
    dispatcher.session.lends_terminal = false;
    dispatcher.advise();
    Ok((dispatcher.loader, matches!(dispatcher.stop, Some(stopping::Stop::FailedFast))))
}

impl Dispatcher<'_, '_> {
    fn run(&mut self, is_enough: &mut dyn FnMut() -> bool) -> Result<(), Error> {
        let mut workers = Vec::new();
        loop {
            self.consider_stopping(&mut workers, is_enough());
            if self.session.must_end_now() {
                self.end_now(workers);
                return Ok(());
            }
            self.trade(&mut workers);
            self.staff(&mut workers)?;
            if !workers.is_empty() || self.stands_by() {
                self.listen(&mut workers);
            } else if !self.begin_next_round() {
                return Ok(());
            }
        }
    }

    fn listen(&mut self, workers: &mut Vec<Worker>) {
        // To be woken by every line of very quick tests would cost more than they do.
        if workers.iter().all(Worker::can_go_unheard) {
            std::thread::sleep(worker::NAP);
        }
        let peers = workers.iter_mut().map(|worker| &mut worker.peer).chain(&mut self.loader);
        self.session.wait(&mut peers.map(|peer| &mut peer.channel).collect::<Vec<_>>());
        self.hear_loader(workers);
        let now = Instant::now();
        for index in (0..workers.len()).rev() {
            let worker = &mut workers[index];
            if let Some((code, signal)) = worker.peer.try_reap() {
                self.bury(index, code, signal, workers);
                continue;
            }
            self.hear(worker);
            self.session.check_clock(&mut worker.peer, now, |ledger| worker.phase.activity(ledger));
        }
    }

    fn hear_loader(&mut self, workers: &mut Vec<Worker>) {
        while let Some(message) = self.loader.as_mut().and_then(Peer::receive) {
            match message {
                Message::Spawned { pid } => {
                    let number = self.spawning.pop_front();
                    workers
                        .iter_mut()
                        .filter(|worker| Some(worker.number) == number)
                        .for_each(|worker| worker.peer.set_pid(pid));
                }
                Message::Reaped { pid, code, signal } => {
                    let is_it =
                        |worker: &Worker| worker.peer.pid().is_some_and(|known| known.as_raw() == pid);
                    if let Some(index) = workers.iter().position(is_it) {
                        self.bury(index, code, signal, workers);
                    }
                }
                _ => {}
            }
        }
        if let Some((code, signal)) = self.loader.as_mut().and_then(Peer::try_reap) {
            self.bury_loader(code, signal, workers);
        }
    }

    /// Each repetition of `--runs` has workers of its own, so no test runs twice in one process.
    fn begin_next_round(&mut self) -> bool {
        let is_done = self.stop.is_none() && self.queue.is_empty();
        let Some(queue) = is_done.then(|| self.work.rounds.next()).flatten() else { return false };
        self.queue = queue;
        self.session.ledger.round += 1;
        self.session.conditions.begin_round(self.session.ledger.round);
        true
    }

    fn advise(&mut self) {
        let (ledger, mode) = (&mut self.session.ledger, &self.work.mode);
        let is_plain =
            mode.squash == Squash::File && self.stop.is_none() && self.session.config.script.is_none();
        let run_seconds = ledger.seconds_at(monotonic_microseconds());
        if let Some(advice) = self.fork_cost.advice(run_seconds, mode.jobs).filter(|_| is_plain) {
            ledger.note(NoteKind::Info, advice);
        }
    }

    fn is_last_round(&self) -> bool {
        self.work.rounds.len() == 0
    }

    /// Repetitions try other orders, unless the user chose the seed.
    fn seed(&self) -> u64 {
        let offset = if self.session.config.seed.is_some() { 0 } else { self.session.ledger.round };
        self.boot.survey.seed.wrapping_add(offset.into())
    }

    fn boots_per_worker(&self) -> bool {
        self.work.mode.preload == Preload::PerWorker
    }
}
