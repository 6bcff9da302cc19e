//! With no timeout, a test that takes too long is named, and left to finish unless a collision holds it up.

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;
use std::{fs, io};

use qa_runner::Config;
use qa_suite::Settings;
use qa_tapj::{Event, Exit, Sink};

/// Lets the test go on once it has been named.
struct Watcher {
    gate: PathBuf,
    notices: Vec<String>,
}

impl Sink for Watcher {
    fn record(&mut self, event: &Event) -> io::Result<()> {
        match event {
            Event::Noted(note) if note.text.contains("dawdles") => {
                self.notices.push(note.text.clone());
                fs::write(&self.gate, "")
            }
            _ => Ok(()),
        }
    }
}

#[test]
fn a_slow_test_is_named_once() {
    let folder = tempfile::tempdir().unwrap();
    let project = folder.path().canonicalize().unwrap();
    let spec = "RSpec.describe('A') { it('dawdles') { 12_000.times { File.exist?('gate') ? break : sleep(0.01) } } }";
    fs::create_dir(project.join("spec")).unwrap();
    fs::write(project.join("spec/a_spec.rb"), spec).unwrap();

    let mut watcher = Watcher { gate: project.join("gate"), notices: Vec::new() };
    let mut config = Config::new(project, Settings::default());
    config.execution.slow_timeout = Duration::from_millis(300);
    assert_eq!(qa_runner::run(config, &mut watcher).unwrap().exit, Exit::GREEN);
    assert!(
        matches!(&watcher.notices[..], [notice] if notice.contains("--timeout")),
        "{:?}",
        watcher.notices
    );
}

#[test]
fn a_test_that_a_collision_left_waiting_runs_again_alone() {
    let folder = tempfile::tempdir().unwrap();
    let project = folder.path().canonicalize().unwrap();
    let victim = "RSpec.describe('A') do
        before(:context) { File.write('out', ''); sleep 0.01 until File.exist?('removed') }
        it('waits') { expect(12_000.times.any? { File.exist?('out') || !sleep(0.01) } || File.write('gave-up', '')).to be true }
      end";
    let culprit = "RSpec.describe('B') do
        before(:context) { sleep 0.01 until File.exist?('out'); File.delete('out'); File.write('removed', '') }
        it('passes') {}
      end";
    fs::create_dir(project.join("spec")).unwrap();
    fs::write(project.join("spec/a_spec.rb"), victim).unwrap();
    fs::write(project.join("spec/b_spec.rb"), culprit).unwrap();

    let mut watcher = Watcher { gate: project.join("gate"), notices: Vec::new() };
    let mut config = Config::new(project.clone(), Settings::default());
    (config.execution.jobs, config.execution.collisions) = (NonZeroU32::new(2).unwrap(), true);
    config.execution.slow_timeout = Duration::from_millis(300);
    assert_eq!(qa_runner::run(config, &mut watcher).unwrap().exit, Exit::GREEN);
    assert!(!project.join("gave-up").exists());
}
