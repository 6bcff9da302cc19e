//! Takes from the names of classes, files and methods whatever differs between machines, processes
//! and versions of Ruby.

use std::sync::LazyLock;

use qa_tapj::Frame;
use regex::Regex;

/// Compiles a regular expression that is written in qa's source.
pub fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

/// Object addresses, Tempfile's unique part, and the numbers in classes that the JVM generates.
static UNIQUE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"0x[0-9a-f]{6,}|[0-9]{8}-[0-9]+-[0-9a-z]+|\$\$[0-9a-f]{6,}|\$(Proxy|MockitoMock\$)?[0-9]+")
});

pub(super) fn class(name: &str) -> String {
    UNIQUE.replace_all(name.trim(), "").into_owned()
}

/// Normalises a file's path. The project's files keep their path, and any other keeps only its name, since a
/// library's folders depend on its version and on who installed it.
pub(super) fn file(path: &str, library: bool) -> String {
    let path = path.replace('\\', "/");
    let kept = if library || is_outside(&path) { base_name(&path) } else { path.trim_start_matches("./") };
    UNIQUE.replace_all(kept, "").into_owned()
}

fn is_outside(path: &str) -> bool {
    path.starts_with('/') || path.starts_with("../") || path.contains(":/")
}

fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub(super) fn method(label: &str) -> String {
    /// `block (2 levels) in`, `rescue in`, and the owner that Ruby prints from 3.4 on.
    static WORDING: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?x)^ ((block(\ \([0-9]+\ levels\))?|rescue|ensure)\ in\ )*
                    (([A-Z][^\ \#.:]*|\#<[^\ ]*>)(::[^\ \#.:]+)*[\#.])?",
        )
    });
    /// Action View's and Tilt's compiled templates, whose names hold a path, a hash or an object id.
    static TEMPLATE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^_.*__[0-9]+_+[0-9]+$|^__tilt_[0-9]+$"));
    static SPEC_COUNTER: LazyLock<Regex> = LazyLock::new(|| pattern(r"^test_[0-9]{4}_"));

    let name = WORDING.replace(label.trim(), "");
    if matches!(&*name, "<main>" | "<top (required)>" | "<compiled>") {
        return "<top>".to_owned();
    }
    if TEMPLATE.is_match(&name) {
        return "<template>".to_owned();
    }
    let name = SPEC_COUNTER.replace(&name, "test_");
    let mut name = UNIQUE.replace_all(&name, "").into_owned();
    if name.starts_with('_') {
        // Libraries number the helpers that they generate, as in `_callback_before_17`.
        name.retain(|character| !character.is_ascii_digit());
    }
    name
}

/// Returns whether a frame only passes a call along. Such frames vary with the Ruby and the way that it was
/// booted.
pub(super) fn is_machinery(frame: &Frame) -> bool {
    const RELAYS: [&str; 5] = [
        "/forwardable.rb",
        "/kernel_require.rb",
        "/bundled_gems.rb",
        "/zeitwerk/kernel.rb",
        "/core_ext/kernel.rb",
    ];
    let file = frame.file.as_str();
    file.starts_with("<internal:")
        || file.starts_with("(eval")
        || is_timeout_guard(frame)
        || frame.library && (file.contains("/bootsnap/") || RELAYS.iter().any(|relay| file.ends_with(relay)))
}

pub(super) fn is_timeout_guard(frame: &Frame) -> bool {
    frame.library && frame.file.ends_with("/timeout.rb")
}
