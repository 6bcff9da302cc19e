//! Imposed conditions, quarantine and vetting, through the built qa.

mod clock;
mod quarantine;
mod sandbox;
mod stress;
#[path = "../support/mod.rs"]
mod support;
mod vet;
