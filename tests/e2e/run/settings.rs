//! Flags, `QA_*` variables and `qa.toml`.

use serde_json::json;

use super::samples::{fresh_sample, sample};

#[test]
fn a_flag_works_in_every_spelling() {
    let project = sample("rspec");
    for flag in ["--squash none", "--squash=none", "-squash none", "-squash=none", "--squash NONE"] {
        assert_eq!(
            project.run(&format!("rspec spec/money {flag}")).suite()["extra"]["settings"]["squash"],
            "none"
        );
    }
    for (flag, value) in [("-warmup=false", false), ("--warmup", true), ("--warmup=true", true)] {
        let run = project.run(&format!("rspec {flag} spec/money"));
        assert_eq!(run.expect(0, "1 pass").suite()["extra"]["settings"]["warmup"], value);
    }
}

#[test]
fn flags_beat_variables_which_beat_the_file() {
    let project =
        sample("rspec").file("qa.toml", "seed = 1\nretries = 1\nsquash = 'all'\nexclude = ['**/cart*']");
    let run = project.env("QA_SEED", "2").env("QA_RETRIES", "2").run("rspec --seed 3");
    let settings = &run.expect(0, "1 pass").suite()["extra"]["settings"];
    assert_eq!(json!([settings["seed"], settings["retries"], settings["squash"]]), json!([3, 2, "all"]));
}

#[test]
fn files_saved_on_windows_mean_the_same() {
    let project = sample("rspec").file("qa.toml", "\u{feff}Fail_Fast = true\r\n\r\nseed = \"7\"\r\n");
    let run = project.file(".rspec", "\u{feff}--tag slow\r\n\r\n--color\r\n").run("rspec");
    assert_eq!(run.expect(0, "1 pass").suite()["seed"], 7);
}

#[test]
fn a_wrong_setting_is_named_with_its_place() {
    let project = sample("rspec");
    for (text, message) in [
        ("jobs = 2\nsquahs = 'all'", "qa.toml:2: there is no setting `squahs`. Did you mean `squash`?"),
        ("jobs = 'many'", "qa.toml:1: invalid value 'many'"),
        ("jobs = ", "line 1"),
        ("[rspec]\njobs = 2", "no sections"),
    ] {
        project.write("qa.toml", text);
        project.qa("rspec").exits(64).says(message);
    }
    sample("rspec").env("QA_JOBS", "0").qa("rspec").exits(64).says("QA_JOBS");
}

#[test]
fn a_wrong_flag_is_refused_with_advice() {
    let project = sample("rspec");
    for (words, advice) in [
        ("rspec -retris 2", "--retries"),
        ("rspec --squash some", "file, none, all"),
        ("rspec --timeout soon", "a number of seconds"),
        ("rspec --runs 0", "--runs"),
        ("rspce", "rspec"),
        ("rspec --archive spec", "--archive=DIR"),
        ("rspec --exclude '['", "["),
    ] {
        assert_eq!(project.qa(words).exits(64).says(advice).stdout, "");
    }
}

#[test]
fn help_has_examples_and_completions_know_the_flags() {
    let project = sample("rspec");
    for framework in ["rspec", "minitest", "test-unit"] {
        project.qa(&format!("{framework} -help")).exits(0).says("Examples:").says("--squash");
    }
    project.qa("--version").exits(0).says(env!("CARGO_PKG_VERSION"));
    let complete = "source <(qa completions bash); COMP_WORDS=(qa test-unit --squ); COMP_CWORD=2
                    _qa qa --squ test-unit; echo ${COMPREPLY[*]}";
    assert_eq!(project.sh(complete).lines(), ["--squash"]);
    for shell in ["zsh", "fish"] {
        project.qa(&format!("completions {shell}")).exits(0).says("fail-fast");
    }
}

#[test]
fn qas_own_files_ignore_themselves_in_git() {
    let project = fresh_sample("rspec");
    project.sh("git init --quiet && git add .").exits(0);
    project.run("rspec");
    assert!(project.exists(".qa"));
    assert_eq!(project.sh("git ls-files --others --exclude-standard").exits(0).stdout, "");
    assert_eq!(project.outside("tmp").read_dir().unwrap().count(), 0, "qa left temporary files");
}
