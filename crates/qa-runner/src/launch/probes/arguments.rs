//! Asks the test processes which kinds of argument some methods are called with.

use std::path::Path;
use std::{fs, io};

use qa_tapj::Event;
use qa_tapj::probe::Probe;

use super::log::{Collector, ProbeLog, Record};
use crate::protocol::{Command, ObservedParameter, files};
use crate::results::Ledger;

pub(super) struct Arguments(ProbeLog);

impl Arguments {
    pub(super) fn start(parameters: &[ObservedParameter], scratch: &Path) -> io::Result<Self> {
        let lines = parameters.iter().map(|parameter| Command::Observe(parameter.clone()).to_line());
        fs::write(scratch.join(files::OBSERVED_PARAMETERS), lines.collect::<String>())?;
        ProbeLog::create(&scratch.join(files::ARGUMENTS_LOG)).map(Self)
    }
}

impl Collector for Arguments {
    fn collect(&mut self, ledger: &mut Ledger<'_>) {
        while let Some(record) = self.0.read() {
            if let Record::Passed(_, parameter, slot) = record {
                ledger.emit(Event::Probed(Probe::Argument { parameter, slot }));
            }
        }
    }
}
