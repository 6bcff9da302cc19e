//! What a file's path says about it, by the conventions of Ruby projects.

use std::fs;
use std::path::Path;

const SOURCE_FOLDERS: [&str; 2] = ["lib/", "app/"];
const PROSE_EXTENSIONS: [&str; 5] = ["md", "markdown", "rdoc", "adoc", "rst"];
const PROSE_NAMES: [&str; 7] =
    ["LICENSE", "LICENCE", "MIT-LICENSE", "COPYING", "README", "CHANGELOG", "NOTICE"];
const REPORT_EXTENSIONS: [&str; 9] = ["info", "lcov", "xml", "json", "jsonl", "html", "svg", "txt", "out"];
/// Anywhere else but at the top, prose may be a template, and a report may be data.
const BYSTANDERS_FOLDERS: [&str; 6] = ["doc", "docs", "guides", "changelog", ".github", "reports"];

pub(crate) fn is_ruby(path: &str) -> bool {
    path.ends_with(".rb")
}

pub(crate) fn is_source(path: &str) -> bool {
    is_ruby(path) && SOURCE_FOLDERS.iter().any(|folder| path.starts_with(folder))
}

/// A test file, a helper or a fixture.
pub(crate) fn is_among_tests(path: &str) -> bool {
    !is_source(path) && path.split('/').rev().skip(1).any(qa_suite::layout::is_test_folder)
}

pub(crate) fn is_named_as_test(path: &str) -> bool {
    let name = name(path).strip_suffix(".rb").unwrap_or_default();
    let has_prefix = ["test_", "test-", "spec_"].iter().any(|prefix| name.starts_with(prefix));
    let has_suffix = ["_spec", "_test", "-test"].iter().any(|suffix| name.ends_with(suffix));
    !is_source(path) && (has_suffix || has_prefix && !name.contains("helper"))
}

/// Prose, or a report that a tool has left. It matters only if the code names it.
pub(crate) fn is_bystander(path: &str, is_new: bool) -> bool {
    let is_report = is_new && REPORT_EXTENSIONS.contains(&stem_and_extension(path).1);
    let is_aside = path.split_once('/').is_none_or(|(folder, _)| BYSTANDERS_FOLDERS.contains(&folder));
    (is_prose(path) || is_report) && is_aside
}

pub(crate) fn is_prose(path: &str) -> bool {
    let (stem, extension) = stem_and_extension(path);
    (PROSE_EXTENSIONS.contains(&extension) || PROSE_NAMES.contains(&stem)) && !is_ruby(path)
}

/// Whether `path` lies outside the project. Maps and changes spell such a path in full.
pub(crate) fn is_outside(path: &str) -> bool {
    path.starts_with('/')
}

/// The name of what a Ruby file defines or tests: `news` for `app/models/news.rb` and for `test/news_test.rb`.
pub(crate) fn subject(path: &str) -> Option<&str> {
    let stem = name(path).strip_suffix(".rb")?;
    let without_suffix = ["_spec", "_test", "-test"].iter().find_map(|suffix| stem.strip_suffix(suffix));
    let without_prefix = || ["test_", "test-", "spec_"].iter().find_map(|prefix| stem.strip_prefix(prefix));
    Some(without_suffix.or_else(without_prefix).unwrap_or(stem))
}

fn stem_and_extension(path: &str) -> (&str, &str) {
    name(path).rsplit_once('.').unwrap_or((name(path), ""))
}

pub(crate) fn name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// The test files on the path parallel to a source file's, of those that exist.
pub fn parallel_tests(project: &Path, source: &str) -> Vec<String> {
    let Some(whole) = source.strip_suffix(".rb") else { return Vec::new() };
    let inner = SOURCE_FOLDERS.iter().find_map(|folder| whole.strip_prefix(folder));
    // A gem's tests often leave out the folder that is named after it.
    let in_gem = inner.and_then(|inner| inner.split_once('/')).filter(|(gem, rest)| {
        project.join(format!("{gem}.gemspec")).exists() && !project.join(format!("lib/{rest}.rb")).exists()
    });
    let stems = [Some(whole), inner, in_gem.map(|(_, rest)| rest)].into_iter().flatten();
    let paths = stems.flat_map(|stem| {
        let (folder, name) = stem.split_at(stem.len() - name(stem).len());
        ["spec/", "test/", "spec/unit/", "test/unit/"].into_iter().flat_map(move |root| {
            [format!("{name}_spec"), format!("{name}_test"), format!("test_{name}"), format!("spec_{name}")]
                .map(|name| format!("{root}{folder}{name}.rb"))
        })
    });
    paths.filter(|path| is_named_as_test(path) && project.join(path).is_file()).collect()
}

/// The Ruby files under `lib/` and `app/`, sorted.
pub fn sources(project: &Path) -> Vec<String> {
    let mut files: Vec<_> = SOURCE_FOLDERS.iter().flat_map(|folder| ruby_files(project, folder)).collect();
    files.sort();
    files
}

/// The files under `folder` that are named as the tests of any framework are.
pub fn test_files(project: &Path, folder: &str) -> Vec<String> {
    files(project, folder).into_iter().filter(|path| is_named_as_test(path)).collect()
}

pub(crate) fn ruby_files(project: &Path, folder: &str) -> Vec<String> {
    files(project, folder).into_iter().filter(|path| is_ruby(path)).collect()
}

/// Leaves out what is hidden, what git ignores, and what runs leave behind.
pub(crate) fn files(project: &Path, folder: &str) -> Vec<String> {
    let mut walk = ignore::WalkBuilder::new(project.join(folder));
    let entries = walk.filter_entry(|entry| entry.file_name() != "node_modules").build().flatten();
    let paths =
        entries.filter_map(|entry| Some(entry.path().strip_prefix(project).ok()?.to_str()?.to_owned()));
    paths
        .filter(|path| !qa_coderef::is_leftover(Path::new(path), false) && project.join(path).is_file())
        .collect()
}

pub fn read_source(project: &Path, path: &str) -> Option<String> {
    Some(decode(&fs::read(project.join(path)).ok()?))
}

/// Text that is not UTF-8 is read a byte at a time, so that different bytes stay different.
pub(crate) fn decode(bytes: &[u8]) -> String {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let text =
        str::from_utf8(bytes).map_or_else(|_| bytes.iter().copied().map(char::from).collect(), str::to_owned);
    if text.contains('\r') { text.replace("\r\n", "\n") } else { text }
}

/// The lines that have `word` as a whole word, and are not comments.
pub(crate) fn mentions<'a>(source: &'a str, word: &'a str) -> impl Iterator<Item = (u32, &'a str)> {
    let is_letter = |letter: char| letter.is_alphanumeric() || letter == '_';
    let is_whole = move |text: &str, at: usize| {
        let runs_in = word.starts_with(is_letter) && text[..at].ends_with(is_letter);
        let runs_on = word.ends_with(is_letter) && text[at + word.len()..].starts_with(is_letter);
        !runs_in && !runs_on
    };
    let source = if source.contains(word) { source } else { "" };
    let code = (1..)
        .zip(source.lines())
        .filter(|(_, text)| text.trim_start().strip_prefix('#').is_none_or(|rest| rest.starts_with('{')));
    code.filter(move |(_, text)| text.match_indices(word).any(|(at, _)| is_whole(text, at)))
}
