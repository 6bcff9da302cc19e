//! Reads the results that other tools wrote as qa's events.
