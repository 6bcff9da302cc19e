//! Reads the `require` lines with which a Ruby file begins. Running them before the file changes nothing, so
//! they can stay loaded while the rest of the file is being edited.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

const MOST_BYTES: u64 = 16 * 1024;

static REQUIRE: LazyLock<Regex> = LazyLock::new(|| {
    let name = r#"(?:"([\w./ -]+)"|'([\w./ -]+)')"#;
    Regex::new(
        &format!(r"^require(_relative)?(?:\s+{name}|\(\s*{name}\s*\))\s*(?:#.*)?$")
            .replace(r"\w", "0-9A-Za-z_"),
    )
    .expect("a valid pattern")
});

/// The spellings of `require_relative` from before Ruby had it. The first group is relative to the file itself,
/// and the others to its folder.
static REQUIRE_BY_PATH: LazyLock<Regex> = LazyLock::new(|| {
    let (name, folder) = (r#"["']([0-9A-Za-z_./ -]+)["']"#, r"(?:__dir__|File\.dirname\(__FILE__\))");
    let path =
        format!(r"{name},\s*__FILE__|{name},\s*{folder}|{folder}\s*\+\s*{}", name.replacen('(', "/(", 1));
    Regex::new(&format!(r"^require\s+File\.expand_path\((?:{path})\)\s*(?:#.*)?$")).expect("a valid pattern")
});

/// The argument to give `require` for each of the leading requires of `file`.
pub(super) fn requires(file: &Path) -> Vec<String> {
    let (Ok(opened), Ok(real)) = (File::open(file), file.canonicalize()) else { return Vec::new() };
    parse(BufReader::new(opened.take(MOST_BYTES)), &real, real == file)
}

/// `__FILE__` is the `real` path only if `is_real`.
fn parse(mut text: impl BufRead, real: &Path, is_real: bool) -> Vec<String> {
    let folder = real.parent().unwrap_or(real);
    let (mut features, mut line) = (Vec::new(), String::new());
    while text.read_line(&mut line).is_ok() && line.ends_with('\n') {
        let code = line.trim_start_matches('\u{feff}').trim();
        match REQUIRE.captures(code) {
            Some(parts) => {
                let name: String = parts.iter().skip(2).flatten().map(|name| name.as_str()).collect();
                features.push(if parts.get(1).is_some() { beside(folder, &name) } else { name });
            }
            None if code.is_empty() || code.starts_with('#') => {}
            None => {
                let Some(parts) = REQUIRE_BY_PATH.captures(code).filter(|_| is_real) else { break };
                let name: String = parts.iter().skip(1).flatten().map(|name| name.as_str()).collect();
                features.push(beside(if parts.get(1).is_some() { real } else { folder }, &name));
            }
        }
        line.clear();
    }
    features
}

/// Resolves a `require_relative` to a path without `.` or `..`, so that test files at any depth share a
/// helper.
fn beside(folder: &Path, name: &str) -> String {
    let mut path = folder.to_owned();
    for part in Path::new(name) {
        if part == ".." {
            path.pop();
        } else if part != "." {
            path.push(part);
        }
    }
    path.to_string_lossy().into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(text: &str) -> Vec<String> {
        parse(text.as_bytes(), Path::new("/shop/test/unit/a_test.rb"), true)
    }

    #[test]
    fn reads_plain_requires_up_to_the_first_other_code() {
        let text = "\u{feff}# coding: utf-8\r\n\r\nrequire 'a/b' # why\r\nrequire_relative(\"../helper\")\r\n\
                    ENV['A'] = 'b'\r\nrequire 'late'\r\n";
        assert_eq!(parsed(text), ["a/b", "/shop/test/helper"]);
    }

    #[test]
    fn reads_the_older_spellings_of_require_relative() {
        for path in
            ["'../../helper', __FILE__", "\"../helper\", __dir__", "File.dirname(__FILE__) + '/../helper'"]
        {
            assert_eq!(
                parsed(&format!("require File.expand_path({path})\n")),
                ["/shop/test/helper"],
                "{path}"
            );
        }
    }

    #[test]
    fn stops_at_whatever_may_mean_something_else() {
        for line in
            ["require 'a' if b\n", "require \"#{a}\"\n", "require 'a' \\\n", "=begin\n", "require 'a'"]
        {
            assert_eq!(parsed(&format!("require 'first'\n{line}")), ["first"], "{line}");
        }
    }
}
