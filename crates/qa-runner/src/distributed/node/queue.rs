//! A build's queue as the dispatcher of one node sees it.

use std::cell::RefCell;
use std::rc::Rc;

use qa_tapj::WorkerId;

use super::client::NodeClient;
use crate::plan::{Queue, Unit};
use crate::results::Ledger;

/// The queue of one round of the build. It has the units that this node holds, and is empty only when the
/// round is over on every node, since any node may die and leave work behind.
pub(super) struct SharedQueue {
    pub(super) client: Rc<RefCell<NodeClient>>,
    pub(super) round: u32,
}

impl Queue for SharedQueue {
    fn take(&mut self, worker: WorkerId, running: &[&Unit]) -> Option<Unit> {
        self.client.borrow_mut().leases.queue.take(worker, running)
    }

    fn put_back(&mut self, unit: Unit) {
        self.client.borrow_mut().leases.put_back(unit);
    }

    fn needs(&self, worker: WorkerId, coming: usize, running: &[&Unit]) -> bool {
        self.client.borrow().leases.queue.needs(worker, coming, running)
    }

    fn is_empty(&self) -> bool {
        let build_status = &self.client.borrow().build_status;
        build_status.is_done || build_status.round > self.round
    }

    fn is_shared(&self) -> bool {
        true
    }

    fn sync(&mut self, free: usize, running: &[&Unit], ledger: &mut Ledger<'_>) -> bool {
        self.client.borrow_mut().sync(free, running, ledger)
    }

    fn is_pending(&self) -> bool {
        self.client.borrow().is_pending()
    }
}
