//! Shows on standard error how far a long job has got.

use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::message::tell;

/// How long a job runs before its bar appears.
const DELAY: Duration = Duration::from_millis(300);
/// How often a line is printed when standard error is a log, which has no bar.
const LOG_INTERVAL: Duration = Duration::from_secs(3);

pub struct JobProgress {
    doing: &'static str,
    bar: ProgressBar,
    since: Instant,
}

impl JobProgress {
    pub fn new(doing: &'static str) -> Self {
        let style = ProgressStyle::with_template("{prefix} {bar:24.cyan/dim} {pos}/{len}, {eta} left");
        let style = style.expect("the template is sound").progress_chars("━╸─");
        let bar = ProgressBar::no_length()
            .with_style(style)
            .with_prefix(doing)
            .with_finish(ProgressFinish::AndClear);
        Self { doing, bar, since: Instant::now() }
    }

    pub fn report(&mut self, done: usize, total: usize) {
        if self.bar.is_hidden() && self.since.elapsed() >= LOG_INTERVAL {
            tell(format_args!("{}: {done} of {total}", self.doing));
            self.since = Instant::now();
        } else if self.since.elapsed() >= DELAY {
            self.bar.set_length(total as u64);
            self.bar.set_position(done as u64);
        }
    }
}
