//! The steps of a node's run: those of any run, with the build's queue in place of its own.

use std::cell::RefCell;
use std::rc::Rc;
use std::thread;

use qa_coderef::Snapshot;
use qa_redis::BuildClient;
use qa_tapj::{Sink, Suite, TestKey};

use super::join::{NodeOptions, PendingNode};
use super::leave::leave;
use super::queue::SharedQueue;
use super::relay::{Relay, RelaySink};
use crate::boot::ColdBoot;
use crate::config::Config;
use crate::distributed::common::{POLL_INTERVAL, requestable_probes};
use crate::error::Error;
use crate::plan::Queue;
use crate::run::{Run, RunStatus};
use crate::session::Session;

/// Runs this machine's share of a build, and returns the outcome of the build as far as this node knows it.
pub fn run_node(mut config: Config, options: NodeOptions, sink: &mut dyn Sink) -> Result<RunStatus, Error> {
    let mut server = BuildClient::new(options.address.clone(), options.build.clone());
    // The probes are read before the boot, which takes long, and which sets them up.
    let requested = loop {
        match server.requested_probes()? {
            Some(requested) => break requested,
            None => thread::sleep(POLL_INTERVAL),
        }
    };
    server.set_timeouts(options.lease);
    config.output.terminal = false;
    for (name, is_on) in requestable_probes(&mut config.output.probes) {
        *is_on |= requested.iter().any(|probe| probe == name);
    }
    let take = || Snapshot::take(&config.project, &options.outputs, None);
    let snapshot = options.coderef.is_none().then(take).transpose().map_err(|error| {
        Error::Usage(format!("cannot tell whether this node has the same code as the others: {error}"))
    })?;

    let relay = Relay::default();
    let mut session = Session::open(config, RelaySink { relay: relay.clone(), sink })?;
    // The seed is derived from the build's id, since the nodes boot before they join.
    let digest = TestKey::derive::<&str>("", &[], options.build.as_str(), 0);
    session.seed = session.seed.or(u64::from_str_radix(&digest.as_str()[..4], 16).ok());
    let mut run = Run::load(session, &mut ColdBoot)?;
    let Some(client) = (PendingNode { options, server, snapshot }).join(&mut run, relay)? else {
        return run.run_to_end();
    };

    let (planned, is_late) = (run.plan.results, client.is_late);
    let client = Rc::new(RefCell::new(client));
    let (rounds, shared) = (if is_late { 0 } else { run.plan.work.rounds.len() as u32 }, Rc::clone(&client));
    let queue =
        move |round| -> Box<dyn Queue> { Box::new(SharedQueue { client: Rc::clone(&shared), round }) };
    run.plan.work.rounds = Box::new((0..rounds).map(queue));
    if planned > 0 && !is_late {
        run.suite.prepare(&run.plan.work.mode)?;
    }
    let description = Suite { planned: None, ..run.describe() };
    let (suite, _) = run.dispatch(description, &mut || client.borrow().must_stop())?;
    Ok(leave(&mut client.borrow_mut(), suite, planned))
}
