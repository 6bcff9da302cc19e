//! A test's latest outcomes as a row of coloured symbols.

use qa_history::{INCIDENT_SYMBOL, PASS_SYMBOL, REAL_SYMBOL};
use qa_report::{CYAN, DIM, RED, Span, YELLOW};

/// Returns the symbols of the last `width` outcomes.
pub(super) fn strip(outcomes: &str, width: usize) -> impl Iterator<Item = Span> {
    outcomes[outcomes.len().saturating_sub(width)..].chars().map(mark)
}

/// Styles one symbol of a strip.
pub(super) fn mark(symbol: char) -> Span {
    match symbol {
        PASS_SYMBOL => (DIM, "·".into()),
        INCIDENT_SYMBOL => (CYAN, symbol.into()),
        REAL_SYMBOL => (YELLOW, symbol.into()),
        _ => (RED.bold(), symbol.into()),
    }
}
