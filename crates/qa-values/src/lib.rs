//! The input values that Ruby methods tell apart.
