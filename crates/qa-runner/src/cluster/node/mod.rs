//! A run that takes its units from a build's queue, and gives the build its results.

mod exchange;
mod holdings;
mod joining;
mod leaving;

use std::cell::RefCell;
use std::rc::Rc;

use qa_tapj::WorkerId;

use self::exchange::Exchange;
pub(crate) use self::joining::Applicant;
pub use self::joining::{Membership, run_node};
use crate::ledger::Ledger;
use crate::plan::Unit;
use crate::queue::Queue;

/// The run and its queues share it.
#[derive(Clone)]
pub(crate) struct Node(Rc<RefCell<Exchange>>);

impl Node {
    /// Sends results, and gets units for as many workers as are `free`. Returns false if the units that
    /// are `running` are no longer this node's.
    pub(crate) fn refresh(&self, free: usize, running: &[&Unit], ledger: &mut Ledger<'_>) -> bool {
        self.0.borrow_mut().refresh(free, running, ledger)
    }

    /// Units may be on their way, so an idle worker should stay.
    pub(crate) fn is_asking(&self) -> bool {
        self.0.borrow().is_asking()
    }

    pub(crate) fn must_stop(&self) -> bool {
        let exchange = self.0.borrow();
        exchange.standing.is_halted || exchange.loss.is_some()
    }

    /// The build needed nothing more when this node came.
    pub(crate) fn is_late(&self) -> bool {
        self.0.borrow().is_late
    }
}

/// One round of the build. It has the units that this node holds, and is empty only when the round is over
/// on every node, since any of them may die and leave work behind.
struct SharedQueue {
    node: Node,
    round: u32,
}

impl Queue for SharedQueue {
    fn take(&mut self, worker: WorkerId, running: &[&Unit]) -> Option<Unit> {
        self.node.0.borrow_mut().holdings.queue.take(worker, running)
    }

    fn put_back(&mut self, unit: Unit) {
        self.node.0.borrow_mut().holdings.put_back(unit);
    }

    fn needs(&self, worker: WorkerId, coming: usize, running: &[&Unit]) -> bool {
        self.node.0.borrow().holdings.queue.needs(worker, coming, running)
    }

    fn is_empty(&self) -> bool {
        let standing = &self.node.0.borrow().standing;
        standing.is_done || standing.round > self.round
    }

    fn node(&self) -> Option<Node> {
        Some(self.node.clone())
    }
}
