//! Drives the built qa in throw-away Ruby projects. Both test binaries include this module.
//!
//! ```ignore
//! let project = Project::new().file("spec/a_spec.rb", r#"RSpec.describe("A") { it("runs") {} }"#);
//! project.run("rspec --jobs 2").expect(0, "1 pass");
//! ```

#![allow(dead_code, unused_imports, reason = "each test binary uses its own part of this")]

mod background;
mod output;
mod project;
mod ruby;
mod run;

pub(crate) use background::{Background, wait_until};
pub(crate) use output::Output;
pub(crate) use project::{Project, QA, repository};
pub(crate) use ruby::Ruby;
pub(crate) use run::{Run, Test};
