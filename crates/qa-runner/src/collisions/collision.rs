//! A set of test files that must not run beside each other, and what to tell the user of it.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::usage::is_within;

/// How many files a note names, and how many a suggested setting does.
const FILES_IN_A_NOTE: usize = 3;
const FILES_IN_A_SETTING: usize = 12;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Collision {
    /// A path, relative to the project if it lies within it, or the name of a port or a server.
    pub(super) resource: String,
    /// A single file collided with itself, when its tests were spread over workers.
    pub(super) files: BTreeSet<String>,
}

impl Collision {
    /// Adds this collision to `known`, joined with those over the same resource or a folder around or in it.
    pub(super) fn merge_into(mut self, known: &mut Vec<Self>) {
        let is_related = |a: &str, b: &str| a == b || is_within(a, b) || is_within(b, a);
        while let Some(index) = known.iter().position(|other| is_related(&other.resource, &self.resource)) {
            let other = known.remove(index);
            self.files.extend(other.files);
            if other.resource.len() < self.resource.len() {
                self.resource = other.resource;
            }
        }
        known.push(self);
    }

    /// Such as `a_spec.rb and b_spec.rb collided over tmp/export`.
    pub(super) fn describe(&self) -> String {
        let mut names: Vec<String> = self.files.iter().cloned().collect();
        if names.len() > FILES_IN_A_NOTE {
            let others = names.split_off(FILES_IN_A_NOTE - 1).len();
            names.push(format!("{others} other files"));
        }
        let last = names.pop().unwrap_or_default();
        let who = if names.is_empty() {
            format!("the tests of {last}")
        } else {
            format!("{} and {last}", names.join(", "))
        };
        format!("{who} collided over {}", self.resource)
    }

    /// How a suite lets files that share a server run side by side. qa cannot choose a database for it, since
    /// someone's data may be there.
    pub(super) fn advice(&self) -> &'static str {
        if self.resource.starts_with("Redis database ") {
            " To run them side by side, give each worker a Redis database that is free, as with \
             `db: ENV[\"TEST_ENV_NUMBER\"].to_i`."
        } else if self.resource.starts_with("the server at ") {
            " To run them side by side, put ENV[\"TEST_ENV_NUMBER\"] in the server's port or namespace."
        } else {
            ""
        }
    }
}

/// The line for `qa.toml` that keeps `globs` and adds the files of `collisions`.
pub(super) fn serial_setting(globs: &[String], collisions: &[Collision]) -> String {
    let mut files: BTreeSet<String> =
        collisions.iter().flat_map(|collision| &collision.files).map(|file| globset::escape(file)).collect();
    if files.len() > FILES_IN_A_SETTING {
        let folder =
            |file: String| file.rsplit_once('/').map_or(file.clone(), |(folder, _)| format!("{folder}/*"));
        files = files.into_iter().map(folder).collect();
    }
    let all = globs.iter().chain(files.iter().filter(|file| !globs.contains(file)));
    let quoted: Vec<String> = all.map(|glob| serde_json::Value::from(glob.as_str()).to_string()).collect();
    format!("serial = [{}]", quoted.join(", "))
}

#[cfg(test)]
impl Collision {
    pub(super) fn of(resource: &str, files: &str) -> Self {
        Self { resource: resource.to_owned(), files: files.split(' ').map(str::to_owned).collect() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn collisions_in_one_folder_are_one_and_others_stay_separate() {
        let mut known = Vec::new();
        for (resource, files) in
            [("box/a", "a b"), ("box2", "e"), ("box/b", "c d"), ("box", "a c"), ("port", "a e")]
        {
            Collision::of(resource, files).merge_into(&mut known);
        }
        assert_eq!(
            known.iter().map(Collision::describe).collect::<Vec<_>>(),
            [
                "the tests of e collided over box2",
                "a, b and 2 other files collided over box",
                "a and e collided over port"
            ]
        );
    }

    #[test]
    fn the_setting_keeps_the_users_globs_and_stays_short() {
        let setting = |files: &str| serial_setting(&["x/**".to_owned()], &[Collision::of("box", files)]);
        assert_eq!(setting("s/b.rb s/\"a*.rb"), r#"serial = ["x/**", "s/\"a[*].rb", "s/b.rb"]"#);
        let many: Vec<String> = (0..20).map(|number| format!("s/{}/{number}.rb", number % 2)).collect();
        assert_eq!(setting(&many.join(" ")), r#"serial = ["x/**", "s/0/*", "s/1/*"]"#);
    }
}
