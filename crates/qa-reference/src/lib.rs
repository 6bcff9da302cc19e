//! Reference results: the tables that tests compare with, and the new results that wait to replace them.

mod differences;
mod pending;
mod review;
mod table;

pub use differences::Difference;
pub use review::{Review, ReviewStatus, accept};
pub use table::Row;
