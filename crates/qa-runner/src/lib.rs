//! Finds, plans and dispatches tests, and supervises the processes that run them.
