//! The wording that every report shares: numbers, times, and what became of a test or a run.

use qa_tapj::{Attempt, Ending, Exception, Final, Kind, Relation, Status, Test};

const NO_TESTS_FOUND: u8 = 4;

/// `12,345`
pub(crate) fn number(value: u64) -> String {
    match value {
        0..1000 => value.to_string(),
        _ => format!("{},{:03}", number(value / 1000), value % 1000),
    }
}

/// `1 test`, `2 tests`
pub(crate) fn count(value: u64, noun: &str) -> String {
    format!("{} {noun}{}", number(value), if value == 1 { "" } else { "s" })
}

/// A measured time.
pub(crate) fn duration(seconds: f64) -> String {
    match seconds {
        ..0.001 => "<1ms".to_owned(),
        ..0.9995 => format!("{:.0}ms", seconds * 1000.0),
        ..59.95 => format!("{seconds:.1}s"),
        _ => clock(seconds.round() as u64),
    }
}

/// A time that is counting up or down.
pub(crate) fn clock(seconds: u64) -> String {
    match seconds {
        0..60 => format!("{seconds}s"),
        60..3600 => format!("{}m {:02}s", seconds / 60, seconds % 60),
        _ => format!("{}h {:02}m", seconds / 3600, seconds / 60 % 60),
    }
}

pub fn title(test: &Test) -> String {
    let name = Some(test.name()).filter(|name| !name.is_empty()).unwrap_or_else(|| test.id.to_string());
    match test.kind {
        Kind::Test => name,
        Kind::Load => format!("{} did not load", test.file.as_deref().unwrap_or(&name)),
        Kind::Hook => format!("Outside any test: {name}"),
    }
}

pub(crate) fn location(file: Option<&str>, line: Option<u32>) -> Option<String> {
    file.map(|file| line.map_or_else(|| file.to_owned(), |line| format!("{file}:{line}")))
}

/// The message without the blank lines around it. Its first line keeps its indentation.
pub fn message(exception: &Exception) -> &str {
    exception.message.trim_start_matches(['\r', '\n']).trim_end_matches(['\r', '\n'])
}

/// What went wrong. The class of a failed assertion tells nothing, so it is left out.
pub fn complaint(attempt: &Attempt) -> String {
    match &attempt.exception {
        Some(exception) if attempt.status == Status::Fail && !message(exception).is_empty() => {
            message(exception).to_owned()
        }
        Some(exception) => class_and_message(exception),
        None => "failed with no message".to_owned(),
    }
}

pub(crate) fn class_and_message(exception: &Exception) -> String {
    match (exception.class.as_str(), message(exception)) {
        (only, "") | ("", only) => only.to_owned(),
        (class, message) => format!("{class}: {message}"),
    }
}

pub(crate) fn relation(relation: Relation) -> &'static str {
    match relation {
        Relation::Cause => "Caused by:",
        Relation::Also => "Also failed:",
        Relation::Thread => "Another thread:",
    }
}

pub fn is_green(end: &Final) -> bool {
    end.exit_code == 0 && end.counts.failures() == 0 && end.not_run == 0 && end.ending == Ending::Complete
}

pub(crate) fn found_no_tests(end: &Final) -> bool {
    end.exit_code == NO_TESTS_FOUND && end.counts.total == 0 && end.not_run == 0
}

/// What the results alone do not tell: why the run was cut short, or is red though nothing failed.
pub fn caveat(end: &Final) -> Option<String> {
    let cut_short = |why: &str| match end.not_run {
        0 => format!("{why}."),
        not_run => format!("{why}: {} did not run.", count(not_run, "test")),
    };
    let status = end.exit_code;
    Some(match end.ending {
        Ending::Interrupted => cut_short("The run was interrupted"),
        Ending::Aborted => cut_short("The suite could not go on"),
        Ending::FailedElsewhere => {
            "The build failed on another node. `qa collect` shows all of it.".to_owned()
        }
        Ending::FailedFast => cut_short("Stopped early by --fail-fast"),
        Ending::Complete if end.not_run > 0 => cut_short("The run is incomplete"),
        Ending::Complete if status == 0 || end.counts.failures() > 0 => return None,
        Ending::Complete if found_no_tests(end) => {
            "No tests were found. Check the paths and filters; --list shows what they select.".to_owned()
        }
        Ending::Complete if end.flaky > 0 && status == 1 => format!(
            "The exit status is 1: {} passed only on a retry (--fail-on-flaky), or an exit hook failed.",
            count(end.flaky, "test")
        ),
        Ending::Complete => format!(
            "No test failed, but the exit status is {status}. An exit hook can set it, as SimpleCov does \
             below its minimum coverage."
        ),
    })
}
