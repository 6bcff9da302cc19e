//! Tests of detection, scores and statistics.

mod detection;
mod diagnosis;
mod properties;
mod scores;
mod sketch;
