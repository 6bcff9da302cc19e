//! The command line: its grammar, and which command it asks for.

mod archive_place;
mod settings;
mod words;

use std::env;
use std::path::{Path, PathBuf};

use clap::builder::BoolishValueParser;
use clap::{Arg, ArgAction, ArgMatches, CommandFactory, FromArgMatches};
use qa_runner::Framework;

use self::archive_place::ArchivePlace;
use self::words::Words;
use crate::exit::{self, Exit, Failure, Outcome};
use crate::{accept, history, run, s3, values};

const EXAMPLES: &str = "\
Examples:
  qa                              Run the project's suite, whichever framework it uses
  qa rspec spec/models            Run a folder on every core
  qa minitest test/a_test.rb:12   Run the test at a line
  qa rspec --retries 2            Tell flaky tests from broken ones
  qa flaky                        List the flaky tests of the last week

Long flags work with one dash or two. A run's flags can also be set as QA_* variables or in qa.toml.";

/// Runs RSpec, Minitest and test-unit suites in parallel, and finds their flaky tests.
#[derive(clap::Parser)]
#[command(name = "qa", version, after_help = EXAMPLES, max_term_width = 110, args_override_self = true)]
struct Cli {
    /// Work in this folder, as if qa had been started there
    #[arg(short = 'C', long, global = true, value_name = "DIR", help_heading = "Project")]
    chdir: Option<PathBuf>,
    /// Where outcomes are archived: a folder or s3://BUCKET/PREFIX; `--archive=false` records nothing [default: .qa]
    #[arg(long, global = true, value_name = "DIR", help_heading = "Project")]
    archive: Option<ArchivePlace>,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    #[command(flatten)]
    Run(Box<Run>),
    /// Show a build that runs on many machines, save its reports, and archive it as one run
    #[command(after_help = run::COLLECT_EXAMPLES)]
    Collect(Box<run::CollectFlags>),
    #[command(flatten)]
    History(history::Command),
    Values(values::Values),
    Accept(accept::Accept),
    /// Print a script that completes qa's commands and flags in a shell
    #[command(
        after_help = "Examples:\n  source <(qa completions bash)\n  qa completions zsh > \"${fpath[1]}/_qa\""
    )]
    Completions {
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
}

#[derive(clap::Subcommand)]
enum Run {
    /// Run an RSpec suite
    #[command(after_help = run::RSPEC_EXAMPLES)]
    Rspec {
        #[command(flatten)]
        flags: run::Flags,
        #[command(flatten)]
        rspec: run::RSpecFlags,
    },
    /// Run a Minitest suite
    #[command(after_help = run::MINITEST_EXAMPLES)]
    Minitest(run::Flags),
    /// Run a test-unit suite
    #[command(after_help = run::TEST_UNIT_EXAMPLES)]
    TestUnit(run::Flags),
}

impl Run {
    fn into_request(self) -> run::Request {
        let (framework, flags, rspec) = match self {
            Self::Rspec { flags, rspec } => (Framework::RSpec, flags, rspec),
            Self::Minitest(flags) => (Framework::Minitest, flags, run::RSpecFlags::default()),
            Self::TestUnit(flags) => (Framework::TestUnit, flags, run::RSpecFlags::default()),
        };
        run::Request { framework, flags, rspec }
    }
}

pub(crate) fn execute() -> Outcome {
    // `git bisect run` would take any other status for a verdict on the commit.
    let is_bisecting = env::args_os().skip_while(|word| word != "flaky").any(|word| word == "repro");
    interpret().map_err(|failure| if is_bisecting { Failure { exit: Exit(125), ..failure } } else { failure })
}

fn interpret() -> Outcome {
    let grammar = grammar();
    let arguments = env::args_os().skip(1).map(|word| word.into_string()).collect::<Result<Vec<_>, _>>();
    let arguments =
        arguments.map_err(|word| Failure::usage(format!("{} is not valid UTF-8", word.display())))?;
    let mut words = Words::read(arguments, &grammar)?;
    let (typed, matches) = parse(&grammar, &words)?;
    if let Some(folder) = &typed.chdir {
        env::set_current_dir(folder)
            .map_err(|error| Failure::usage(format!("cannot work in {}: {error}", folder.display())))?;
    }
    let project = env::current_dir()
        .map_err(|error| Failure::unable(format!("cannot find the working folder: {error}")))?;
    words.refuse_tests_as_archive()?;
    if let Some((command, matches)) =
        grammar.find_subcommand("collect").zip(matches.subcommand_matches("collect"))
    {
        run::CollectFlags::refuse_those_of_nodes(command, matches)?;
    }
    let typed_run = match typed.command {
        Command::Run(run) => Some(run.into_request()),
        _ => None,
    };
    if let Some(request) = typed_run.as_ref().filter(|_| words.implies_framework()) {
        words.set_subcommand(qa_runner::detect_framework(&project, &request.flags.targets)?.name());
    }
    words.add(settings::gather(&grammar, words.subcommand(), &matches)?);

    let (cli, _) = parse(&grammar, &words)?;
    let (archive, shared) = cli.archive.unwrap_or_default().resolve()?;
    let need = match &cli.command {
        Command::Completions { .. } | Command::Values(_) | Command::Accept(_) => None,
        Command::History(command) => Some(command.need()),
        _ => Some(s3::Need::Timings),
    };
    let execute = || match cli.command {
        Command::Run(run) => {
            let mut request = run.into_request();
            request.imply_changed(typed_run.as_ref());
            let invocation = run::invocation(request.framework, typed.chdir, typed_run.as_ref());
            run::execute(request, project, archive, invocation)
        }
        Command::Collect(collect) => collect.execute(project, archive),
        Command::History(command) => command.execute(&archive.ok_or_else(|| {
            Failure::usage(
                "this command needs an archive, but it is turned off. Name one with --archive=DIR.",
            )
        })?),
        Command::Values(values) => {
            values.execute(project.clone(), |words| inner_run(&grammar, words, &project))
        }
        Command::Accept(accept) => accept.execute(),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut grammar.clone(), "qa", &mut script);
            exit::print(|out| out.write_all(&script)).map(|()| Exit::GREEN)
        }
    };
    match shared.zip(need) {
        Some((shared, need)) => shared.around(need, execute),
        None => execute(),
    }
}

/// The run that another command makes, from the words that would follow `qa` and the project's settings.
fn inner_run(grammar: &clap::Command, words: Vec<String>, project: &Path) -> Result<run::Request, Failure> {
    let read = |words: &Words| match parse(grammar, words)? {
        (Cli { command: Command::Run(run), .. }, matches) => Ok((run.into_request(), matches)),
        _ => Err(Failure::usage(format!(
            "`qa {}` runs no suite. Try rspec, minitest or test-unit.",
            words.subcommand()
        ))),
    };
    let mut words = Words::read(words, grammar)?;
    let (typed, matches) = read(&words)?;
    if words.implies_framework() {
        words.set_subcommand(qa_runner::detect_framework(project, &typed.flags.targets)?.name());
    }
    words.add(settings::gather(grammar, words.subcommand(), &matches)?);
    Ok(read(&words)?.0)
}

fn grammar() -> clap::Command {
    let mut grammar = with_boolean_values(Cli::command())
        .mut_subcommand("collect", |collect| collect.mut_args(run::CollectFlags::present));
    grammar.build();
    grammar
}

/// Every switch also takes `=true` or `=false`, so that a flag can overrule a setting either way.
fn with_boolean_values(command: clap::Command) -> clap::Command {
    let switch = |flag: Arg| match flag.get_action() {
        ArgAction::SetTrue => {
            let default =
                flag.get_default_values().first().map_or("false".into(), |value| value.to_os_string());
            let flag = flag.action(ArgAction::Set).num_args(0..=1).require_equals(true).value_name("BOOL");
            let flag = flag.value_parser(BoolishValueParser::new()).hide_possible_values(true);
            flag.default_missing_value("true").hide_default_value(default == "false").default_value(default)
        }
        _ => flag,
    };
    command.mut_args(switch).mut_subcommands(with_boolean_values)
}

/// Help and the version end the program here.
fn parse(grammar: &clap::Command, words: &Words) -> Result<(Cli, ArgMatches), Failure> {
    let matches = grammar.clone().try_get_matches_from(words.line());
    matches.and_then(|matches| Ok((Cli::from_arg_matches(&matches)?, matches))).map_err(|error| {
        if !error.use_stderr() {
            error.exit();
        }
        Failure::usage(error.to_string().trim_start_matches("error: ").trim_end())
    })
}

/// The candidate that `word` is most likely a slip for.
fn nearest<'a>(word: &str, candidates: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let scored = candidates.map(|candidate| (strsim::jaro_winkler(word, candidate), candidate));
    scored
        .filter(|(score, _)| *score > 0.8)
        .max_by(|left, right| left.0.total_cmp(&right.0))
        .map(|(_, name)| name)
}
