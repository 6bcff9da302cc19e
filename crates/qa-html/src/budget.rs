//! A limit on the bytes that one part of the page may take.

use serde_json::Value;

/// The size of the largest piece that is admitted, so that no single piece uses up a budget.
const MAX_PIECE_BYTES: usize = 400_000;

pub(crate) struct ByteBudget(usize);

/// The budget of a minor part of the page, such as the notes.
impl Default for ByteBudget {
    fn default() -> Self {
        Self::megabytes(1)
    }
}

impl ByteBudget {
    pub(crate) fn megabytes(megabytes: usize) -> Self {
        Self(megabytes * 1_000_000)
    }

    /// Makes a piece and returns it, if it fits in the budget. Once the budget is spent, `make` is not
    /// called.
    pub(crate) fn admit(&mut self, make: impl FnOnce() -> Value) -> Option<Value> {
        if self.0 == 0 {
            return None;
        }
        let piece = make();
        let size = Some(crate::text::script_json(&piece).len()).filter(|&size| size <= MAX_PIECE_BYTES)?;
        let fits = size <= self.0;
        self.0 = self.0.saturating_sub(size);
        fits.then_some(piece)
    }
}
