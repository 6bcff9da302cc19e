//! Tests of detection, scores and statistics.

mod detection;
mod properties;
mod scores;
mod sketch;
