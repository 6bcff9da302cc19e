//! Starts Ruby.

use std::io::{self, ErrorKind};
use std::os::unix::process::CommandExt;
use std::process::{self, Stdio};

use nix::unistd::Pid;
use qa_tapj::WorkerId;

use super::{Peer, tuning};
use crate::protocol::Command;
use crate::session::Session;
use crate::{Config, Error};

/// Starts a loader with the environment of worker `number`, and tells it to boot.
pub(crate) fn launch(session: &mut Session<'_>, number: WorkerId, seed: Option<u64>) -> Result<Peer, Error> {
    let mut peer = spawn(session, number)?;
    peer.channel.send(boot_command(session, peer.pid(), seed));
    Ok(peer)
}

/// Starts the first loader, and tells it to stop wherever its boot could be kept.
pub(crate) fn launch_to_keep(session: &mut Session<'_>) -> Result<Peer, Error> {
    let mut peer = spawn(session, WorkerId(1))?;
    peer.channel.send(boot_command(session, peer.pid(), session.config.seed).flag("keep", true));
    Ok(peer)
}

fn spawn(session: &mut Session<'_>, number: WorkerId) -> Result<Peer, Error> {
    let config = session.config;
    let channel = session.scratch.open_channel().map_err(Error::system("make pipes"))?;

    let mut ruby = process::Command::new("ruby");
    ruby.arg(session.scratch.script("main"))
        .arg(channel.path())
        .args(session.compiler.arguments())
        .current_dir(&config.project);
    ruby.envs(session.numbering.environment(number, config.jobs.get()))
        .envs(tuning::gc_settings(config).iter().copied());
    // A test that prints its environment must not show a password, nor one that runs qa join the build.
    ruby.env_remove("QA_QUEUE").env_remove("QA_BUILD");
    if !config.debug {
        // Out of the terminal's group, so that Ctrl-C reaches qa alone.
        ruby.stdin(Stdio::null()).process_group(0);
    }
    if is_captured(config) {
        let writer = |name| channel.writer(name).map_err(Error::system("make pipes"));
        ruby.stdout(writer("stdout")?).stderr(writer("stderr")?);
    } else if config.stdout_is_taken {
        ruby.stdout(io::stderr());
    }
    session.conditions.impose(&mut ruby);
    let process = ruby.spawn().map_err(|error| match error.kind() {
        ErrorKind::NotFound => Error::Installation(
            "there is no `ruby` on PATH. Install Ruby, or activate it with your version manager.".to_owned(),
        ),
        _ => Error::system("start `ruby`")(error),
    })?;

    let peer = Peer::launched(channel, process);
    peer.pid().inspect(|pid| session.guardian.watch(*pid));
    Ok(peer)
}

pub(crate) fn boot_command(session: &mut Session<'_>, loader: Option<Pid>, seed: Option<u64>) -> Command {
    let config = session.config;
    let boot = session.conditions.brief(session.probes.brief(Command::new("boot")), loader);
    boot.field("framework", config.framework.name())
        .field("folder", session.scratch.path().display())
        .field("marker", session.scratch.marker())
        .flag("capture", is_captured(config))
        .flag("warmup", config.warmup)
        .flag("databases", config.warmup && config.databases)
        .flag("first", !session.ledger.has_started)
        .list("unset", tuning::gc_settings(config).iter().map(|(name, _)| name))
        .list("seed", seed)
        .list("load_path", session.targets.load_path(config))
        .list("requires", &config.requires)
        .list("arguments", &config.framework_arguments)
        .list("paths", session.targets.framework_paths())
        .list("journal", config.standby.iter().map(|standby| standby.journal_path().display().to_string()))
}

fn is_captured(config: &Config) -> bool {
    config.capture && !config.debug
}
