//! Takes a run's first loader from its start until workers can come of it.

use std::time::Instant;

use qa_tapj::WorkerId;

use super::progress::{Boot, LoadFailure};
use crate::error::Error;
use crate::plan::Mode;
use crate::process::{Death, RubyProcess};
use crate::protocol::Message;
use crate::results::exception;
use crate::session::Session;

/// After this many loaders in a row have died in their first file, the trouble is not in those files.
const MAX_FRUITLESS_BOOTS: u32 = 3;

/// A way to start a run's first loader, and to answer it until it has loaded the suite.
pub(crate) trait BootDriver {
    fn launch(&mut self, _boot: &mut Boot, session: &mut Session<'_>) -> Result<RubyProcess, Error> {
        let options = session.launcher.boot_options(session.seed);
        session.launcher.launch(WorkerId(1), options)
    }

    fn handle_message(
        &mut self,
        message: Message,
        boot: &mut Boot,
        loader: &mut RubyProcess,
        session: &mut Session<'_>,
    ) -> Result<(), Error> {
        boot.handle_message(message, loader, session)
    }

    /// Whether a loader's death may be due to how it was started, so that another is to be tried.
    fn excuses_death(&mut self) -> bool {
        false
    }
}

/// Starts a new Ruby, which boots from the beginning.
pub(crate) struct ColdBoot;

impl BootDriver for ColdBoot {}

/// Loads the suite. A file that kills the loader is an error, and another loader loads the rest.
/// There is no loader if the suite cannot be loaded at all, or the run was cancelled.
pub(crate) fn load(
    driver: &mut dyn BootDriver,
    session: &mut Session<'_>,
) -> Result<(Boot, Option<RubyProcess>), Error> {
    let mut boot = Boot::default();
    let (mut deaths, mut fruitless) = (Vec::new(), 0);
    loop {
        let mut loader = driver.launch(&mut boot, session)?;
        let step = follow(driver, &mut boot, &mut loader, session)?;
        if let Step::Done = step {
            boot.failures.append(&mut deaths);
            return Ok((boot, Some(loader)));
        }
        session.kill(&loader);
        let output = loader.channel.take_remaining_output();
        let Step::Died(death) = step else {
            session.ledger.show(output);
            return Ok((Boot::default(), None));
        };
        if driver.excuses_death() {
            boot = boot.again();
            continue;
        }
        let (failure, file) = (exception::of_death(death), boot.loading.take());
        if file.is_none() && boot.files.is_none() {
            let said = [output.stdout, output.stderr].concat();
            let message = format!("Ruby could not start: {}\n{}", failure[0].message, said.trim_end());
            return Err(Error::Installation(message));
        }
        let position = boot.files.iter().flatten().position(|listed| Some(listed) == file.as_ref());
        fruitless = if position == Some(0) { fruitless + 1 } else { 0 };
        boot.crashing_files.extend(file.clone());
        if file.is_some() || boot.failures.iter().all(|earlier| earlier.file.is_some()) {
            deaths.push(LoadFailure { file, failure, output });
        }
        if position.is_none() || fruitless == MAX_FRUITLESS_BOOTS {
            boot.failures.append(&mut deaths);
            return Ok((Boot { failures: boot.failures, ..Boot::default() }, None));
        }
        boot = boot.again();
    }
}

/// Has the loader do what must come once before workers start on `tests`. There is no loader if that failed.
pub(crate) fn prepare(
    boot: &mut Boot,
    mut loader: RubyProcess,
    mode: &Mode,
    tests: usize,
    session: &mut Session<'_>,
) -> Result<Option<RubyProcess>, Error> {
    loader.channel.send(session.launcher.prepare(mode, tests)?);
    loader.restart_clock();
    let failures = boot.failures.len();
    match follow(&mut ColdBoot, boot, &mut loader, session)? {
        Step::Done => return Ok(Some(loader)),
        Step::Died(death) if boot.failures.len() == failures => {
            let output = loader.channel.take_remaining_output();
            boot.failures.push(LoadFailure { file: None, failure: exception::of_death(death), output });
        }
        Step::Died(_) | Step::Cancelled => {}
    }
    session.kill(&loader);
    Ok(None)
}

/// How a step of the loader ended.
enum Step {
    Done,
    Died(Death),
    Cancelled,
}

fn follow(
    driver: &mut dyn BootDriver,
    boot: &mut Boot,
    loader: &mut RubyProcess,
    session: &mut Session<'_>,
) -> Result<Step, Error> {
    boot.is_ready = false;
    loop {
        session.wait(&mut [&mut loader.channel]);
        if session.is_cancelled() {
            return Ok(Step::Cancelled);
        }
        let status = loader.try_reap();
        while let Some(message) = loader.receive() {
            loader.restart_clock();
            driver.handle_message(message, boot, loader, session)?;
            if boot.is_ready {
                return Ok(Step::Done);
            }
        }
        if let Some(status) = status {
            return Ok(Step::Died(loader.explain_death(status)));
        }
        session.check_clock(loader, Instant::now(), |_| boot.activity());
    }
}
