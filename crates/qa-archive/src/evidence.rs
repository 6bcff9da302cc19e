//! Which rounds of a run say how its tests behave when they are left alone.

use qa_tapj::Suite;
use serde_json::Value;

/// The settings with which a run is an experiment.
const IMPOSED: [&str; 5] = ["stress", "clock", "timezone", "sandbox", "replay"];

/// How many of the run's first rounds are evidence, unless all are.
pub(crate) fn rounds(suite: &Suite) -> Option<u32> {
    let has = |name: &str| match suite.settings.get(name) {
        None | Some(Value::Null | Value::Bool(false)) => false,
        Some(Value::Array(values)) => !values.is_empty(),
        Some(Value::String(text)) => !text.is_empty(),
        Some(value) => *value != 0,
    };
    if IMPOSED.into_iter().any(has) { Some(0) } else { has("vet").then_some(1) }
}
