//! A number of bytes that one part of the page may take.

use serde_json::Value;

/// No single piece may use up an allowance.
const LARGEST_PIECE: usize = 400_000;

pub(crate) struct Allowance(usize);

impl Allowance {
    pub(crate) fn megabytes(megabytes: usize) -> Self {
        Self(megabytes * 1_000_000)
    }

    /// The piece, if there is room for it. Once the room has run out, pieces are no longer even made.
    pub(crate) fn admit(&mut self, make: impl FnOnce() -> Value) -> Option<Value> {
        let piece = (self.0 > 0).then(make)?;
        let size = Some(crate::document::embedded(&piece).len()).filter(|&size| size <= LARGEST_PIECE)?;
        let fits = size <= self.0;
        self.0 = self.0.saturating_sub(size);
        fits.then_some(piece)
    }
}
