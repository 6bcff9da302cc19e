//! The files that a boot has depended on, and whether they are still as they were.

use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;

use qa_coderef::FileStamp;
use serde::{Deserialize, Serialize};

use crate::protocol::InputStamp;

#[derive(Clone, Deserialize, Serialize)]
pub(super) struct Input {
    stamp: Rc<InputStamp>,
    /// The file before which the boot had last stopped. A checkpoint there does not depend on this input.
    pub(super) stop: Option<String>,
}

impl Input {
    pub(super) fn new(stamp: InputStamp, stop: Option<String>) -> Self {
        Self { stamp: Rc::new(stamp), stop }
    }

    /// The path, as the user is to read it.
    pub(super) fn name(&self, project: &Path) -> String {
        let path = Path::new(&self.stamp.0);
        path.strip_prefix(project).unwrap_or(path).display().to_string()
    }
}

/// A cache of current file stamps, so that each file is read once however many checkpoints depend on it.
#[derive(Default)]
pub(super) struct Stamps(HashMap<String, String>);

impl Stamps {
    pub(super) fn has_changed(&mut self, input: &Input) -> bool {
        let (path, then) = &*input.stamp;
        let now = self.0.entry(path.clone()).or_insert_with(|| {
            FileStamp::read(path.as_ref()).map(|stamp| stamp.to_string()).unwrap_or_default()
        });
        then.as_ref().map_or(now.is_empty(), |then| then != now)
    }
}
