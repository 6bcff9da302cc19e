//! Holds a node's events back from its own outputs until the build has taken them.

use std::cell::RefCell;
use std::io;
use std::rc::Rc;

use qa_tapj::{Event, Note, NoteKind, Sink};

/// A function that hides credentials in an event before it leaves this machine.
pub(super) type Scrub = Box<dyn Fn(&mut Event)>;

/// The events on their way from a node's ledger, by way of the build, to its sink. Clones share them.
#[derive(Clone, Default)]
pub(super) struct Relay(Rc<RefCell<Buffers>>);

#[derive(Default)]
struct Buffers {
    /// The events that wait to be sent to the build. `None` until the node has joined it.
    withheld: Option<Vec<Event>>,
    /// The events that wait for the sink.
    released: Vec<Event>,
}

impl Relay {
    /// Returns the events that have been withheld, and withholds those to come.
    pub(super) fn take_withheld(&self) -> Vec<Event> {
        self.0.borrow_mut().withheld.replace(Vec::new()).unwrap_or_default()
    }

    pub(super) fn release(&self, event: Event) {
        self.0.borrow_mut().released.push(event);
    }

    /// Shows a note on this node alone.
    pub(super) fn note(&self, kind: NoteKind, text: String) {
        self.release(Event::Noted(Note { kind, text }));
    }
}

/// The sink of a node's ledger.
pub(super) struct RelaySink<'a> {
    pub(super) relay: Relay,
    pub(super) sink: &'a mut dyn Sink,
}

impl RelaySink<'_> {
    fn flush(&mut self) -> io::Result<()> {
        let released = std::mem::take(&mut self.relay.0.borrow_mut().released);
        released.iter().map(|event| self.sink.record(event)).fold(Ok(()), Result::and)
    }
}

impl Sink for RelaySink<'_> {
    fn record(&mut self, event: &Event) -> io::Result<()> {
        let is_own = matches!(event, Event::SuiteStarted(_) | Event::SuiteFinished(_));
        if let Some(withheld) = self.relay.0.borrow_mut().withheld.as_mut().filter(|_| !is_own) {
            withheld.push(event.clone());
        } else {
            return self.flush().and(self.sink.record(event));
        }
        self.flush()
    }

    fn tick(&mut self) -> io::Result<()> {
        self.flush().and(self.sink.tick())
    }
}
