//! The files that a boot has depended on, and whether they are still as they were.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::sync::Arc;

/// A path, and its stamp unless it need only exist.
pub(crate) type Told = (String, Option<String>);

#[derive(Clone)]
pub(super) struct Input {
    told: Arc<Told>,
    /// The file before which the boot had last stopped. A checkpoint there does not depend on this one.
    pub(super) stop: Option<String>,
}

impl Input {
    pub(super) fn new(told: Told, stop: Option<String>) -> Self {
        Self { told: Arc::new(told), stop }
    }
}

/// Looks at each file once, however many checkpoints have it.
#[derive(Default)]
pub(super) struct Stamps(HashMap<String, String>);

impl Stamps {
    pub(super) fn has_changed(&mut self, input: &Input) -> bool {
        let (path, then) = &*input.told;
        let now = self.0.entry(path.clone()).or_insert_with(|| stamp(path));
        then.as_ref().map_or(now.is_empty(), |then| then != now)
    }
}

/// As `watch/inputs.rb` spells it. Unlike the time of modification, that of change cannot be set back.
fn stamp(path: &str) -> String {
    let spell =
        |file: fs::Metadata| format!("{} {} {} {}", file.ino(), file.len(), file.ctime(), file.ctime_nsec());
    fs::metadata(path).map(spell).unwrap_or_default()
}
