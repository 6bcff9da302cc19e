//! Groups of fingerprints that may share a cause.

use std::hash::{DefaultHasher, Hash, Hasher};

/// A group of fingerprints that one outage could explain. They differ because each test meets the outage on
/// its own stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Family(u64);

impl Family {
    pub fn of(digest: &str, class: &str, message: &str) -> Self {
        let name = class.rsplit([':', '.']).next().unwrap_or(class);
        let mut hasher = DefaultHasher::new();
        if ["Assert", "Expectation", "ComparisonFailure"].iter().any(|word| class.contains(word)) {
            // Unrelated assertions share their class and often their message.
            digest.hash(&mut hasher);
        } else if ["", "RuntimeError", "StandardError", "Error", "Exception", "failure", "error"]
            .contains(&name)
        {
            (class, message.replace(|character: char| character.is_ascii_digit(), "")).hash(&mut hasher);
        } else {
            class.hash(&mut hasher);
        }
        Self(hasher.finish())
    }
}
