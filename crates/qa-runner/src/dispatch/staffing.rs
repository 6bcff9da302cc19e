//! Starts workers while there is work for them, hands out units, and lets idle workers go.

use qa_tapj::WorkerId;

use super::Dispatcher;
use super::worker::{Job, Phase, Worker};
use crate::Error;
use crate::mode::Isolation;
use crate::plan::Unit;
use crate::process::{self, Peer};
use crate::protocol::Command;

impl Dispatcher<'_, '_> {
    pub(super) fn staff(&mut self, workers: &mut Vec<Worker>) -> Result<(), Error> {
        for index in (0..workers.len()).rev() {
            match workers[index].phase {
                Phase::Idle => self.occupy(index, workers),
                Phase::Stopped => self.see_off(index, workers),
                _ => {}
            }
        }
        while let Some(number) = self.vacancy(workers) {
            let worker = self.hire(number)?;
            workers.push(worker);
        }
        // A worker is on parallel_tests' list of pids before it is told to start.
        if workers.iter().any(|worker| matches!(worker.phase, Phase::Forked)) {
            self.list_pids(workers);
            workers
                .iter_mut()
                .filter(|worker| matches!(worker.phase, Phase::Forked))
                .for_each(|worker| self.start(worker));
        }
        Ok(())
    }

    fn vacancy(&self, workers: &[Worker]) -> Option<WorkerId> {
        if self.stop.is_some() || workers.len() >= self.work.mode.jobs as usize {
            return None;
        }
        let coming = workers.iter().filter(|worker| worker.phase.is_coming() && !worker.retiring).count();
        let is_free = |number: &WorkerId| {
            !self.closed.contains(number) && workers.iter().all(|worker| worker.number != *number)
        };
        let running = running(workers);
        (1..=self.work.mode.jobs)
            .map(WorkerId)
            .filter(is_free)
            .find(|number| self.queue.needs(*number, coming, &running))
    }

    fn hire(&mut self, number: WorkerId) -> Result<Worker, Error> {
        if self.boots_per_worker() {
            // The first loader booted as worker 1, and has not worked yet.
            let unused = self.loader.take_if(|_| self.processes == 0 && number == WorkerId(1));
            return Ok(match unused {
                Some(loader) => Worker::new(number, loader, Phase::Forked),
                None => {
                    let peer = process::launch(self.session, number, Some(self.boot.survey.seed))?;
                    Worker::new(number, peer, Phase::Booting(Box::new(self.boot.again())))
                }
            });
        }
        let config = self.session.config;
        let channel = self.session.scratch.open_channel().map_err(Error::system("make pipes"))?;
        let command = Command::new("spawn")
            .field("channel", channel.path().display())
            .flag("capture", config.capture && !self.work.lends_terminal)
            .flag("attached", self.work.lends_terminal);
        if let Some(loader) = &mut self.loader {
            loader.channel.send(command);
        }
        self.spawning.push_back(number);
        Ok(Worker::new(number, Peer::awaited(channel), Phase::Forking))
    }

    fn start(&mut self, worker: &mut Worker) {
        let (config, mode) = (self.session.config, &self.work.mode);
        let environment = self.session.numbering.environment(worker.number, mode.jobs);
        // With --debug the loader had qa's standard streams from the start.
        let terminal_group = (self.work.lends_terminal && !config.debug).then(nix::unistd::getpgrp);
        worker.peer.channel.send(
            Command::new("work")
                .field("number", worker.number.0)
                .field("seed", self.seed())
                .list("env", environment.iter().map(|(name, value)| format!("{name}={value}")))
                .list("terminal_group", terminal_group)
                .list("leave_terminal", (!self.work.lends_terminal).then_some(nix::libc::TIOCNOTTY))
                .flag("warmup", config.warmup && config.script.is_none())
                .flag("suite_hooks_in_children", mode.isolation == Isolation::ChildWithSuiteHooks),
        );
        worker.peer.restart_clock();
        worker.phase = Phase::Starting;
    }

    fn occupy(&mut self, index: usize, workers: &mut [Worker]) {
        let worker = &workers[index];
        let is_used = worker.process.is_some();
        let is_spent = is_used && self.work.mode.isolation == Isolation::FreshWorker;
        let willing =
            self.stop.is_none() && !worker.retiring && !is_spent && !self.closed.contains(&worker.number);
        let unit = willing.then(|| self.queue.take(worker.number, &running(workers))).flatten();
        let worker = &mut workers[index];
        worker.peer.restart_clock();
        match unit {
            Some(unit) if !(unit.retry && is_used) => self.assign(worker, unit),
            None if willing && self.queue.node().is_some_and(|node| node.is_asking()) => {}
            unit => {
                if let Some(retry) = unit {
                    self.queue.put_back(retry);
                }
                worker.peer.channel.send(Command::new("finish"));
                worker.phase = Phase::Stopping;
            }
        }
    }

    fn assign(&mut self, worker: &mut Worker, unit: Unit) {
        let forks = self.work.mode.isolation.forks();
        // For the last unit there is nothing to gain: its child may as well load what it needs.
        let warms = forks && unit.script.is_none() && !self.queue.is_empty();
        worker.warmup =
            if warms { self.warmup.after(worker.warmup.end) } else { worker.warmup.end..worker.warmup.end };
        worker.unrecorded_warmup.extend(self.warmup.entries(worker.warmup.clone()).cloned());
        let stops_at_once = self.work.fail_fast == Some(1)
            && self.session.config.retries == 0
            && self.session.config.quarantine.is_empty();
        worker.peer.channel.send(
            Command::new("run")
                .numbers("tests", &unit.tests)
                .flag("fork", forks)
                .list("seed", unit.script.as_ref().map(|script| script.seed))
                .list("preload", unit.script.iter().flat_map(|script| &script.warmup))
                .list("warmup", self.warmup.entries(worker.warmup.clone()))
                .list("halt_file", self.work.fail_fast.map(|_| self.halt_file().display().to_string()))
                .flag("halts_at_failure", stops_at_once),
        );
        worker.phase = Phase::Busy(Job::new(unit, forks));
    }

    /// Of the workers that booted by themselves, the first to run out of work stays to conclude the run.
    fn see_off(&mut self, index: usize, workers: &mut Vec<Worker>) {
        // A node cannot know which of its workers is the last.
        let is_drained = self.queue.is_empty() || (self.queue.node().is_some() && self.processes > 0);
        let is_over = self.stop.is_some() || (is_drained && self.is_last_round());
        if is_over && self.loader.is_none() {
            let worker = workers.remove(index);
            self.claims.retain(|_, holder| *holder != worker.number);
            self.loader = Some(worker.peer);
        } else {
            let worker = &mut workers[index];
            worker.peer.channel.send(Command::new("depart").field("status", 0));
            worker.peer.restart_clock();
            worker.phase = Phase::Leaving;
        }
        self.list_pids(workers);
    }

    pub(super) fn list_pids(&self, workers: &[Worker]) {
        let working =
            workers.iter().filter(|worker| !matches!(worker.phase, Phase::Leaving | Phase::Stopped));
        // Only a suite that waits on the list would miss it, and then its timeout says where.
        let _ = self.session.numbering.list_pids(working.filter_map(|worker| worker.peer.pid()));
    }
}

pub(super) fn running(workers: &[Worker]) -> Vec<&Unit> {
    let jobs = workers.iter().filter_map(|worker| match &worker.phase {
        Phase::Busy(job) => Some(&job.unit),
        _ => None,
    });
    jobs.collect()
}
