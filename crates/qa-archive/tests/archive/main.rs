//! Tests of the archive, against real SQLite files.

mod durability;
mod evidence;
mod round_trip;
mod sample;
mod upkeep;
