//! Pieces of the shell commands that qa prints for the user to run.

use std::env;

use qa_runner::Framework;

/// Quotes a word for a shell, if it needs quotes.
pub fn quote(word: &str) -> String {
    shlex::try_quote(word).map_or_else(|_| word.into(), Into::into)
}

/// Returns the first words of a command that runs a suite, such as `bundle exec qa rspec`.
pub fn command_prefix(framework: Framework) -> Vec<String> {
    let launcher: &[&str] =
        if env::var_os("BUNDLE_BIN_PATH").is_some() { &["bundle", "exec", "qa"] } else { &["qa"] };
    launcher.iter().copied().chain([framework.name()]).map(str::to_owned).collect()
}
