//! `qa rspec`, `qa minitest` and `qa test-unit`.

mod list;

use std::path::PathBuf;

use qa_command::{Exit, Failure, Outcome};
use qa_history::{ArchiveLocation, recent_durations};
use qa_runner::Config;
use qa_select::{select_failures, urgency};
use qa_tapj::Sink;
use qa_watch::watch;

use crate::run::config;
use crate::run::flags::queue;
use crate::run::outputs::Outputs;
use crate::run::request::RunRequest;
use crate::run::role::RunRole;

pub(crate) fn run_suite(
    request: RunRequest,
    project: PathBuf,
    location: Option<&ArchiveLocation>,
    invocation: Vec<String>,
) -> Outcome {
    let archive = location.map(|location| location.folder.as_path());
    let mut config = config::build(&request, project, invocation)?;
    request.flags.flakiness.apply(&mut config, archive)?;
    request.flags.affected.apply(&mut config, archive, request.flags.flakiness.since())?;
    if request.flags.edit_loop.failed {
        select_failures(&mut config, archive)?;
    }
    if request.flags.list {
        return list::execute(&config, request.flags.format);
    }
    if request.flags.edit_loop.watch {
        if request.flags.queue.resolve()?.is_some() {
            return Err(Failure::usage("--watch runs on this machine alone. Leave out --queue and --build."));
        }
        return watch(config, archive, &|config, sink| perform(&request, config, location, Some(sink)));
    }
    perform(&request, config, location, None)
}

/// Makes one run. `watch_sink` gets each event before the outputs do, and can stop the run.
fn perform(
    request: &RunRequest,
    mut config: Config,
    location: Option<&ArchiveLocation>,
    watch_sink: Option<&mut dyn Sink>,
) -> Outcome {
    let archive = location.map(|location| location.folder.as_path());
    let queue = request.flags.queue.resolve()?;
    match queue {
        Some(_) => queue::refuse_conflicts(&config)?,
        None => config.urgency = urgency(&config, archive),
    }
    let role = queue.as_ref().map_or(RunRole::Whole, |(address, _)| RunRole::Node(address));
    let mut outputs = Outputs::open(request, &config, location, role)?;
    config.durations = archive.map(recent_durations).unwrap_or_default();
    let status = match (queue, watch_sink) {
        (Some((address, build)), _) => {
            let membership = outputs.membership(address, build, &request.flags);
            qa_runner::run_node(&config, membership, &mut outputs)
        }
        (None, Some(watch_sink)) => qa_runner::run(&config, &mut (watch_sink, &mut outputs as &mut dyn Sink)),
        (None, None) => qa_runner::run(&config, &mut outputs),
    };
    let saved = outputs.close();
    let status = Exit(status?);
    saved.map(|()| status)
}
