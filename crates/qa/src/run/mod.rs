//! `qa rspec`, `qa minitest` and `qa test-unit`.

mod affected;
mod coderef;
mod collect;
mod config;
mod coverage;
mod edit_loop;
mod flags;
mod list;
mod observed;
mod output_file;
mod outputs;
mod probe_flags;
mod queue;
mod scrutiny;
mod shard;
mod watch;

use std::path::{Path, PathBuf};

pub(crate) use collect::{COLLECT_EXAMPLES, CollectFlags};
pub(crate) use config::invocation;
pub(crate) use flags::{Flags, MINITEST_EXAMPLES, RSPEC_EXAMPLES, RSpecFlags, TEST_UNIT_EXAMPLES};
pub(crate) use observed::observe;
use qa_runner::{Config, Framework};
use qa_tapj::Sink;

use self::outputs::{Outputs, Role};
use crate::exit::{Exit, Failure, Outcome};
use crate::history;

pub(crate) struct Request {
    pub(crate) framework: Framework,
    pub(crate) flags: Flags,
    pub(crate) rspec: RSpecFlags,
}

pub(crate) fn execute(
    request: Request,
    project: PathBuf,
    archive: Option<PathBuf>,
    invocation: Vec<String>,
) -> Outcome {
    let mut config = config::build(&request, project, invocation)?;
    request.flags.scrutiny.apply(&mut config, archive.as_deref())?;
    request.flags.affected.apply(&mut config, archive.as_deref(), request.flags.scrutiny.since())?;
    if request.flags.edit_loop.failed {
        edit_loop::select_failures(&mut config, archive.as_deref())?;
    }
    if request.flags.list {
        return list::execute(&config, request.flags.format);
    }
    if request.flags.edit_loop.watch {
        if request.flags.queue.resolve()?.is_some() {
            return Err(Failure::usage("--watch runs on this machine alone. Leave out --queue and --build."));
        }
        return watch::execute(&request, config, archive.as_deref());
    }
    perform(&request, config, archive.as_deref(), None)
}

/// One run. The `onlooker` hears of it first, and can stop it.
fn perform(
    request: &Request,
    mut config: Config,
    archive: Option<&Path>,
    onlooker: Option<&mut dyn Sink>,
) -> Outcome {
    let queue = request.flags.queue.resolve()?;
    match queue {
        Some(_) => queue::refuse_conflicts(&config)?,
        None => config.urgency = edit_loop::urgency(&config, archive),
    }
    let role = queue.as_ref().map_or(Role::Whole, |(address, _)| Role::Node(address));
    let mut outputs = Outputs::open(request, &config, archive, role)?;
    config.durations = archive.map(history::durations).unwrap_or_default();
    let status = match (queue, onlooker) {
        (Some((address, build)), _) => {
            let membership = outputs.membership(address, build, &request.flags);
            qa_runner::run_node(&config, membership, &mut outputs)
        }
        (None, Some(onlooker)) => qa_runner::run(&config, &mut (onlooker, &mut outputs as &mut dyn Sink)),
        (None, None) => qa_runner::run(&config, &mut outputs),
    };
    let saved = outputs.close();
    let status = Exit(status?);
    saved.map(|()| status)
}

impl From<qa_runner::Error> for Failure {
    fn from(error: qa_runner::Error) -> Self {
        match error {
            qa_runner::Error::Usage(_) => Self::usage(error),
            _ => Self::unable(error),
        }
    }
}
