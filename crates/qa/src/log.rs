//! `QA_LOG`: a log on standard error of what qa decides, and of what it and its workers say to each other.

use std::{env, io};

use qa_command::Failure;
use qa_report::SafeWriter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::{self, time};
use tracing_subscriber::prelude::*;

/// Starts the log if `QA_LOG` asks for it, with a level or with levels for modules.
pub(crate) fn start() -> Result<(), Failure> {
    let Some(wanted) = env::var("QA_LOG").ok().filter(|wanted| !wanted.trim().is_empty()) else {
        return Ok(());
    };
    // A bare word that is no level would pass for the name of a module, and log nothing.
    let filter = wanted.trim().parse::<Targets>().ok();
    let filter = filter.filter(|filter| filter.default_level().is_some() || wanted.contains('='));
    let filter = filter.ok_or_else(|| {
        Failure::usage(format!(
            "QA_LOG is {wanted}, but must be `debug`, `off`, or such as `qa_runner::run=debug`"
        ))
    })?;
    let lines = fmt::layer().with_writer(|| SafeWriter::text(io::stderr())).with_timer(time::uptime());
    tracing_subscriber::registry().with(lines).with(filter).init();
    Ok(())
}
