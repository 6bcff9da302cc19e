//! Which tests run which lines, and which tests a change affects.
