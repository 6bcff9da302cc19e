//! Rewrites what the user typed in the one form that clap reads: the subcommand first, and every
//! flag long, with its value attached.

use std::path::Path;

use clap::{Arg, Command};
use qa_command::Failure;
use qa_suite::layout::{DEFAULT_FOLDER, is_rails, is_test_folder};

use super::spelling::nearest;

/// The run command that stands in until the framework is known. It has every flag of a run.
pub(super) const WIDEST_RUN: &str = qa_suite::Framework::RSpec.name();

pub(crate) struct Argv {
    subcommand: Option<String>,
    implies_framework: bool,
    /// The arguments after the subcommand, up to `--`.
    own: Vec<String>,
    passed_on: Vec<String>,
    /// The word that `--archive` took, though it may have been meant as a target.
    detached_archive: Option<String>,
}

impl Argv {
    pub(crate) fn read(mut own: Vec<String>, grammar: &Command) -> Result<Self, Failure> {
        let passed_on = own.split_off(own.iter().position(|word| word == "--").unwrap_or(own.len()));
        let mut argv = Self {
            subcommand: None,
            implies_framework: false,
            own: Vec::new(),
            passed_on,
            detached_archive: None,
        };
        let mut command = grammar.find_subcommand(WIDEST_RUN).unwrap_or(grammar);
        let mut rest = own.into_iter().peekable();
        let mut has_target = false;
        while let Some(word) = rest.next() {
            let parent = if argv.subcommand.is_none() { grammar } else { command };
            let inner = |word: &str| parent.find_subcommand(word).filter(|_| !has_target);
            if let Some(inner) = inner(&word) {
                command = inner;
                match argv.subcommand {
                    None => argv.subcommand = Some(word),
                    Some(_) => argv.own.push(word),
                }
            } else if word.len() < 2 || !word.starts_with('-') {
                // A slip for a subcommand is left for clap to name.
                let is_typo = argv.subcommand.is_none() && !has_target && is_typo(&word, grammar);
                has_target = true;
                if is_typo { argv.subcommand = Some(word) } else { argv.own.push(word) }
            } else {
                let (flag, mut value) = read_flag(&word, command, grammar)?;
                let Some((flag, name)) = flag.and_then(|flag| Some((flag, flag.get_long()?))) else {
                    argv.own.push(word);
                    continue;
                };
                if value.is_none() && name == "archive" {
                    argv.detached_archive =
                        rest.next_if(|next| !next.starts_with('-') && inner(next).is_none());
                    value = Some(argv.detached_archive.clone().unwrap_or_default());
                } else if value.is_none() && flag.get_action().takes_values() && !flag.is_require_equals_set()
                {
                    value = rest.next_if(|next| !next.starts_with("--"));
                }
                argv.own.push(value.map_or_else(|| format!("--{name}"), |value| format!("--{name}={value}")));
            }
        }
        if argv.subcommand.is_none() && !argv.own.iter().any(|word| word == "--help" || word == "--version") {
            (argv.subcommand, argv.implies_framework) = (Some(WIDEST_RUN.to_owned()), true);
        }
        Ok(argv)
    }

    pub(super) fn implies_framework(&self) -> bool {
        self.implies_framework
    }

    pub(super) fn subcommand(&self) -> &str {
        self.subcommand.as_deref().unwrap_or_default()
    }

    pub(super) fn set_subcommand(&mut self, name: &str) {
        self.subcommand = Some(name.to_owned());
    }

    /// Drops a first target `test` or `spec` that was meant as a command, as in `rails test FILE`, and says
    /// whether it did. It stays the folder if it is alone, or if the other targets are folders elsewhere.
    pub(super) fn drop_command_word(&mut self) -> bool {
        let mut targets = self.own.iter().enumerate().filter(|(_, word)| !word.starts_with('-'));
        let first = targets.next().filter(|(_, word)| self.implies_framework && is_test_folder(word));
        let Some((position, word)) = first else { return false };
        let others: Vec<&Path> =
            targets.map(|(_, other)| Path::new(other.trim_start_matches("./"))).collect();
        let is_command = !Path::new(word).is_dir()
            || others.iter().any(|other| other.starts_with(word) || !other.is_dir())
            // `bin/rails test` leaves out system tests, which the folder has.
            || (others.is_empty() && word == DEFAULT_FOLDER && is_rails(Path::new(".")));
        if is_command {
            self.own.remove(position);
        }
        is_command
    }

    pub(crate) fn add(&mut self, flags: Vec<String>) {
        self.own.extend(flags);
    }

    pub(crate) fn line(&self) -> impl Iterator<Item = &str> {
        let argv = self.subcommand.iter().chain(&self.own).chain(&self.passed_on);
        ["qa"].into_iter().chain(argv.map(String::as_str))
    }

    /// Refuses a folder of tests as the value of `--archive`. Otherwise `qa rspec --archive spec/models`
    /// would run the whole suite and archive it among the specs.
    pub(super) fn refuse_tests_as_archive(&self) -> Result<(), Failure> {
        let is_ruby = |path: &Path| path.extension().is_some_and(|extension| extension == "rb");
        let holds_tests = |word: &str| {
            word.contains(".rb")
                || walkdir::WalkDir::new(word).into_iter().flatten().any(|entry| is_ruby(entry.path()))
        };
        match self.detached_archive.as_deref().filter(|word| !word.contains("://") && holds_tests(word)) {
            None => Ok(()),
            Some(word) => Err(Failure::usage(format!(
                "--archive took {word} for its folder, but that holds tests. Put --archive after it, or write \
                 --archive=DIR."
            ))),
        }
    }
}

fn is_typo(word: &str, grammar: &Command) -> bool {
    word.chars().all(|c| c.is_ascii_alphabetic() || "-_".contains(c))
        && !is_test_folder(word)
        && !Path::new(word).exists()
        && nearest(word, grammar.get_subcommands().map(Command::get_name)).is_some()
}

/// Returns the flag that a word names, and any value in it. An unknown flag with two dashes is left to clap.
fn read_flag<'a>(
    word: &str,
    command: &'a Command,
    grammar: &'a Command,
) -> Result<(Option<&'a Arg>, Option<String>), Failure> {
    let flags = || command.get_arguments().chain(grammar.get_arguments());
    let bare = word.strip_prefix("--").unwrap_or(&word[1..]);
    let (name, value) =
        bare.split_once('=').map_or((bare, None), |(name, value)| (name, Some(value.to_owned())));
    let long = flags().find(|flag| flag.get_long() == Some(name));
    if long.is_some() || word.starts_with("--") {
        return Ok((long, value));
    }
    let short =
        |letter: &str| flags().find(|flag| flag.get_short().is_some_and(|short| short.to_string() == letter));
    if let Some(flag) = short(name) {
        return Ok((Some(flag), value));
    }
    if let (Some(folder), Some(flag)) = (bare.strip_prefix('I'), short("I")) {
        return Ok((Some(flag), Some(folder.to_owned())));
    }
    let advice = match (nearest(name, flags().filter_map(Arg::get_long)), bare.split_at_checked(1)) {
        (Some(meant), _) => format!("Did you mean --{meant}?"),
        (None, Some((letter, attached))) if short(letter).is_some() => {
            format!("Did you mean -{letter} {attached}?")
        }
        _ => "The framework's own flags go after `--`; `qa --help` lists qa's.".to_owned(),
    };
    Err(Failure::usage(format!("there is no flag {word}. {advice}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rewritten(line: &str) -> Result<String, String> {
        let argv =
            Argv::read(line.split_whitespace().map(str::to_owned).collect(), &crate::cli::grammar::build());
        argv.map(|argv| argv.line().skip(1).collect::<Vec<_>>().join(" ")).map_err(|failure| failure.message)
    }

    #[test]
    fn every_spelling_comes_to_one_form() {
        for (typed, read) in [
            ("rspec -squash=none -jobs 2 a", "rspec --squash=none --jobs=2 a"),
            ("-C app minitest -Ilib -I x -r y", "minitest --chdir=app --include=lib --include=x --require=y"),
            ("rspec -quiet false", "rspec --quiet false"),
            ("--archive flaky -days-back 3", "flaky --archive= --days-back=3"),
            ("rspec --archive here --archive -quiet", "rspec --archive=here --archive= --quiet"),
            ("rspec --filter -x -- -fd -squash", "rspec --filter=-x -- -fd -squash"),
            ("-j 2 spec/a_spec.rb flaky", "rspec --jobs=2 spec/a_spec.rb flaky"),
            ("-h", "--help"),
        ] {
            assert_eq!(rewritten(typed).as_deref(), Ok(read));
        }
    }

    #[test]
    fn a_one_dash_slip_is_an_error_and_not_a_short_flag_with_a_value() {
        assert!(rewritten("rspec -retris 2").unwrap_err().contains("Did you mean --retries?"));
        assert!(rewritten("rspec -j2").unwrap_err().contains("Did you mean -j 2?"));
    }
}
