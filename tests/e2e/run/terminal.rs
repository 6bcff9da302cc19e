//! qa in a real terminal, which tmux provides.

use super::samples::{await_file, specs};
use crate::support::{Project, wait_until};

const DEBUGS: &str = "it('stops') do\nanswer = 6 * 7\nbinding.irb\nend\nit('passes') {}";

struct Terminal {
    project: Project,
}

impl Terminal {
    fn open(project: Project, command: &str) -> Self {
        let terminal = Self { project: project.env("SHELL", "/bin/sh") };
        terminal.tmux(&["new-session", "-d", "-x", "100", "-y", "60", "sh"]);
        terminal.enter(&format!("{command}; echo status=$?"));
        terminal
    }

    fn tmux(&self, words: &[&str]) -> String {
        let mut tmux = self.project.command("tmux");
        tmux.args(["-u", "-f", "/dev/null", "-S"]).arg(self.project.outside("tmux")).args(words);
        self.project.spawn(&mut tmux).wait().stdout
    }

    fn enter(&self, line: &str) {
        self.tmux(&["send-keys", line, "Enter"]);
    }

    /// Waits until the screen shows all the texts, and returns it.
    #[track_caller]
    fn shows(&self, texts: &[&str]) -> String {
        let mut screen = String::new();
        let has_all = |screen: &str| texts.iter().all(|text| screen.contains(text));
        let is_over = |screen: &str| screen.lines().any(|line| line.starts_with("status="));
        let in_time = wait_until(|| {
            screen = self.tmux(&["capture-pane", "-p", "-J", "-S", "-"]);
            has_all(&screen) || is_over(&screen)
        });
        assert!(in_time && has_all(&screen), "{texts:?} never came:\n{screen}");
        screen
    }

    fn is_coloured(&self) -> bool {
        let screen = self.tmux(&["capture-pane", "-p", "-e"]);
        (31..=36).chain(41..=46).any(|colour| screen.contains(&format!("\u{1b}[{colour}m")))
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.tmux(&["kill-server"]);
    }
}

#[test]
fn failures_and_running_tests_show_live_and_the_bar_is_gone_at_the_end() {
    let waits = |name: &str| format!("it('waits for {name}') {{ {} }}", await_file("go"));
    let first = format!("it('fails') {{ raise 'seen early' }}\n{}", waits("Ada"));
    let terminal = Terminal::open(specs(&[&first, &waits("Bob")]), "qa --jobs 2");
    terminal.shows(&["seen early", "waits for Ada", "waits for Bob", "1/3"]);
    terminal.project.write("go", "");
    assert!(!terminal.shows(&["2 passed", "status=1"]).contains("1/3"));
    assert!(terminal.is_coloured());
}

#[test]
fn no_color_is_honoured_and_a_test_cannot_clear_the_screen() {
    let project = specs(&[r#"it('fails') { puts "\e[H\e[2J\e[3J\e[31mred"; raise }"#, "it('passes') {}"]);
    let terminal = Terminal::open(project, "NO_COLOR=1 qa");
    terminal.shows(&["NO_COLOR=1 qa", "red", "status=1"]);
    assert!(!terminal.is_coloured());
}

#[test]
fn ctrl_c_gives_a_partial_report() {
    let terminal = Terminal::open(specs(&["it('waits for ever') { sleep }\nit('is not run') {}"]), "qa");
    terminal.shows(&["waits for ever"]);
    terminal.tmux(&["send-keys", "C-c"]);
    terminal.shows(&["2 not run"]);
}

#[test]
fn debug_and_a_lone_test_get_the_terminal() {
    for (command, totals) in [("qa --debug", "2 passed"), ("qa spec/a_spec.rb:2", "1 passed")] {
        let project = specs(&[DEBUGS]).file(".irbrc", "IRB.conf[:USE_MULTILINE] = false");
        let terminal = Terminal::open(project, command);
        terminal.shows(&["irb("]);
        terminal.enter("answer * 1001");
        terminal.shows(&["42042"]);
        terminal.enter("exit");
        terminal.shows(&[totals, "status=0"]);
    }
}

#[test]
fn a_kept_boot_lends_the_terminal_and_passes_on_ctrl_c() {
    for arguments in ["--debug", "spec/a_spec.rb:2"] {
        let project = specs(&[DEBUGS]).file(".irbrc", "IRB.conf[:USE_MULTILINE] = false");
        let command = format!("qa --keep-boot {arguments}");
        let terminal = Terminal::open(project, &format!("{command} && clear && echo again && {command}"));
        terminal.shows(&["no boot is kept", "irb("]);
        terminal.enter("exit");
        assert!(!terminal.shows(&["again\n", "irb("]).contains("changed"));
        terminal.enter("puts answer * 1001; sleep");
        terminal.shows(&["42042"]);
        terminal.tmux(&["send-keys", "C-c"]);
        terminal.shows(&["IRB::Abort"]);
        terminal.enter("exit");
        terminal.shows(&["passed", "status=0"]);
    }
}

#[test]
fn a_prompt_among_several_tests_does_not_hang() {
    Terminal::open(specs(&[DEBUGS]), "qa").shows(&["2 passed", "status=0"]);
}
