//! A run and its history as one HTML file.
