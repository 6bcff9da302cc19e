//! The command that runs one test again.

use qa_tapj::Kind;

/// What follows `qa` on that command line. There is none for a hook, or for another tool's result.
pub fn rerun_words(framework: Option<&str>, kind: Kind, id: &str, file: Option<&str>) -> Option<String> {
    let framework = framework.filter(|name| ["rspec", "minitest", "test-unit"].contains(name))?;
    let target = match (kind, file) {
        (Kind::Hook, _) => return None,
        (Kind::Load, file) => file?.to_owned(),
        // Without its file, a test is looked for only under test/.
        (Kind::Test, Some(file)) if framework != "rspec" && !file.starts_with("test/") => {
            format!("{file}:{id}")
        }
        (Kind::Test, _) => id.to_owned(),
    };
    Some(format!("{framework} {}", shlex::try_quote(&target).ok()?))
}
