//! Puts the outcome of the experiments into words: the cause, the evidence and the cure.

use indexmap::IndexMap;
use itertools::Itertools;
use jiff::{Timestamp, Zoned};
use qa_flaky::{Cause, Diagnosis, Evidence, Rate, Recipe, Setup, Side};
use qa_report::{count, percent};

use crate::describe::{describe_setup, evidence_row};
use crate::experiment::conclusion::{Conclusion, Contrast, Explanation};
use crate::experiment::moments;
use crate::experiment::runner::TrialCounts;
use crate::investigation::Investigation;
use crate::lab_runner::LabRunner;

pub(super) fn to_diagnosis(
    conclusion: &Conclusion,
    investigation: &Investigation,
    runner: &LabRunner,
) -> Diagnosis {
    use Explanation::*;
    let explanation = &conclusion.explanation;
    let contrast = match explanation {
        Polluted(it) | Dependent(it) | Crowded(it) | Neighbour(it) | Seed(it) | Clock(it) | Load(it)
        | Network(it) => Some(it),
        Poisoned(_) | Random | Broken | Inconclusive | NotReproduced => None,
    };
    let culprits = match explanation {
        Polluted(contrast) | Neighbour(contrast) => contrast.failing.setup.clone(),
        Dependent(contrast) => contrast.passing.setup.clone(),
        _ => Setup::default(),
    };
    let ids = culprits.before.iter().chain(&culprits.beside).map(|key| runner.tests[key].id.to_string());
    let failing = match (explanation, contrast) {
        // It has failed alone with every seed.
        (Dependent(it), _) => Some(Recipe { setup: it.failing.setup.with_seed(None), ..it.failing }),
        (_, Some(it)) => Some(it.failing.clone()),
        (_, None) => alone(conclusion),
    };
    let (cause, summary, cure) = summarize(
        conclusion,
        failing.as_ref().map(|arm| arm.rate).unwrap_or_default(),
        investigation,
        runner,
    );
    Diagnosis {
        cause,
        summary,
        culprits: ids.chain(culprits.warmup.iter().cloned()).collect(),
        evidence: evidence(conclusion, contrast, investigation, runner),
        command: None,
        cure,
        fingerprint: investigation.mode.digest.clone(),
        when: Timestamp::now(),
        recipe: failing,
    }
}

/// Returns the setup and rate with which the test fails alone, if that is the explanation.
fn alone(conclusion: &Conclusion) -> Option<Recipe> {
    let is_alone = |setup: &Setup| *setup == Setup { fresh_boot: setup.fresh_boot, ..Setup::default() };
    let mut tried = conclusion.tried.iter().filter(|(setup, _)| is_alone(setup));
    let ((setup, counts), failures) = match conclusion.explanation {
        Explanation::Random => tried
            .find(|(_, counts)| counts.reproduced > 0 && counts.passed > 0)
            .map(|it| (it, it.1.reproduced))?,
        Explanation::Broken => tried.next().map(|it| (it, it.1.failures()))?,
        _ => return None,
    };
    Some(Recipe { setup: setup.clone(), rate: Rate { failures, runs: counts.runs() } })
}

/// Returns the cause, a summary and the cure.
fn summarize(
    conclusion: &Conclusion,
    rate: Rate,
    investigation: &Investigation,
    runner: &LabRunner,
) -> (Cause, String, String) {
    let how = |setup: &Setup| describe_setup(setup, &runner.tests);
    let other_tests = |setup: &Setup| how(&setup.with_seed(None));
    let fails = match rate {
        _ if rate.failures == rate.runs => "It fails".to_owned(),
        _ => format!("It fails {}% of the time", percent(rate.value())),
    };
    let (cause, summary, cure) = match &conclusion.explanation {
        Explanation::Polluted(Contrast { failing: Recipe { setup, .. }, .. }) if setup.before.is_empty() => (
            Cause::Order,
            format!(
                "{fails} {}. Another file's tests load that, and the warm-up carries it over.",
                other_tests(setup)
            ),
            "Make the test hold with the library loaded, as it will be in any run of the whole suite in one process. \
             Require it in the helper, so that every run is alike.",
        ),
        Explanation::Polluted(contrast) => (
            Cause::Order,
            format!(
                "{fails} when it runs {}, and {} otherwise.",
                other_tests(&contrast.failing.setup),
                if contrast.passing.rate.failures == 0 { "not" } else { "less often" }
            ),
            "Find what the culprit changes and does not put back: a global, a constant, a class's variable or cache, \
             ENV, a stub, a file or a row. Restore it in an after hook or teardown, or have this test set what it needs.",
        ),
        Explanation::Dependent(contrast) => (
            Cause::Order,
            format!("It fails alone, and passes only {}.", other_tests(&contrast.passing.setup)),
            "It relies on something that the other leaves behind: a require, a row or a global. Set that up in this \
             test or its hooks.",
        ),
        Explanation::Crowded(Contrast { failing: Recipe { setup, .. }, .. }) if !setup.beside.is_empty() => {
            let summary = format!(
                "{fails} while it runs {} on another worker, but no few of them could be singled out.",
                other_tests(setup)
            );
            return (Cause::Neighbour, summary, keep_apart(setup, runner));
        }
        Explanation::Crowded(Contrast { failing, passing }) => {
            let (fate, setup) = if failing.setup.other_tests() > 0 {
                (fails.as_str(), &failing.setup)
            } else {
                ("It passes only", &passing.setup)
            };
            (
                Cause::Order,
                format!("{fate} {}, but no few of them could be singled out.", other_tests(setup)),
                "Look for something that many tests add to or share: a counter, a cache, a table, a folder or open files.",
            )
        }
        Explanation::Poisoned(setup) => (
            Cause::Order,
            format!(
                "Once it had run {}, its outcome changed for good, even alone in a new process.",
                other_tests(setup)
            ),
            "One of those tests leaves something outside its process, such as a file or a row. Remove that, and make \
             the test that writes it clean up.",
        ),
        Explanation::Neighbour(contrast) => {
            let setup = &contrast.failing.setup;
            let cure = keep_apart(setup, runner);
            return (
                Cause::Neighbour,
                format!("{fails} while it runs {} on another worker.", other_tests(setup)),
                cure,
            );
        }
        Explanation::Seed(Contrast { failing, passing }) => (
            Cause::Seed,
            format!(
                "Alone, it always fails with seed {}, and passes with seed {}.",
                failing.setup.seed.unwrap_or(0),
                passing.setup.seed.unwrap_or(0)
            ),
            "It uses random data that it cannot always handle: rand, sample, shuffle or Faker. The failure's locals show \
             which. Mend the code for that value, or give the test fixed data.",
        ),
        Explanation::Clock(Contrast { failing, passing }) => {
            let awkward = moments::awkward(Zoned::now().date(), investigation.seconds());
            let why = awkward
                .iter()
                .find(|(moment, _)| *moment == failing.setup.conditions)
                .map(|(_, why)| format!(" ({why})"));
            let when = |setup: &Setup| {
                if setup.conditions.are_none() { "in this machine's zone".to_owned() } else { how(setup) }
            };
            (
                Cause::Clock,
                format!(
                    "{fails} {}{}, and passes {}.",
                    when(&failing.setup),
                    why.unwrap_or_default(),
                    when(&passing.setup)
                ),
                "Freeze the time in the test (travel_to, Timecop), read the clock once, and name the zone. If the code is \
                 wrong at that time, so is it in production.",
            )
        }
        Explanation::Load(_) => (
            Cause::Load,
            format!("{fails} when it is starved of CPU, as on a busy build machine."),
            "It races against the clock, with a sleep, a timeout or a measured duration. Wait for the event itself \
             instead (Thread#join, Queue#pop, a polling matcher), with a generous limit.",
        ),
        Explanation::Network(_) => (
            Cause::Network,
            format!("{fails} when it cannot connect to any server that it did not start itself."),
            "Stub the connection (WebMock, VCR), or have the test start a server of its own on loopback. The command \
             below reports where it tried to connect.",
        ),
        Explanation::Random => (
            Cause::Random,
            format!("{fails}, whatever its company, seed, clock, load and network."),
            "Look for chance that the seed does not govern: SecureRandom or Random.new, a race between threads, a query \
             with no ORDER BY, or the order of a folder's files.",
        ),
        Explanation::Broken => (
            Cause::Broken,
            match runner.findings().reproduced {
                Some(_) => "It fails every time, whatever is varied.".to_owned(),
                None => "It fails every time, though not as it did in the archive.".to_owned(),
            },
            "It is not flaky here and now. Mend the test or the code. If it passes elsewhere, look for a service that \
             is down, or for what an earlier run left in a file or the database.",
        ),
        Explanation::Inconclusive => (
            Cause::Inconclusive,
            format!(
                "The failure came back{}, but no cause stood against its control.",
                lead(conclusion).map(|setup| format!(", most of all {}", how(setup))).unwrap_or_default()
            ),
            "The evidence shows where it came back. More runs may settle it: raise --budget and --runs.",
        ),
        Explanation::NotReproduced => {
            let alone = conclusion.tried.first().map_or(0, |(_, counts)| counts.passed);
            let ruled_out = format!(
                " Alone, it fails less than {}% of the time, with 99% confidence.",
                percent(Rate::ruled_out_by(alone))
            );
            (
                Cause::NotReproduced,
                format!(
                    "The failure never came back in {}.{}",
                    count(runner.runs(), "run"),
                    if alone > 0 { &ruled_out } else { "" }
                ),
                "It may be fixed already, or hang on something that only the machine where it failed has. Diagnose it \
                 there, or raise --runs and --budget.",
            )
        }
    };
    (cause, summary, cure.to_owned())
}

fn lead(conclusion: &Conclusion) -> Option<&Setup> {
    conclusion.tried.iter().max_by_key(|(_, counts)| counts.reproduced).map(|(setup, _)| setup)
}

/// Returns the cure for tests that collide on different workers. It ends with a line for qa.toml.
fn keep_apart(setup: &Setup, runner: &LabRunner) -> String {
    let files = setup.beside.iter().chain([runner.key()]).map(|key| &runner.tests[key].test_file);
    // JSON's strings are TOML's too.
    let serial = files.unique().map(|file| serde_json::json!(file)).join(", ");
    format!(
        "They share a file, a port or a table. Give each its own, with Dir.mktmpdir, port 0 or \
                 ENV[\"TEST_ENV_NUMBER\"]. Or keep their files apart, in qa.toml:\n\nserial = [{serial}]"
    )
}

/// Returns the rows of evidence: the archive's rate, the setups that were tried, and last the deciding
/// comparison.
fn evidence(
    conclusion: &Conclusion,
    contrast: Option<&Contrast>,
    investigation: &Investigation,
    runner: &LabRunner,
) -> Vec<Evidence> {
    let row = |experiment: String, rate: Rate, side| Evidence {
        experiment,
        failures: rate.failures,
        runs: rate.runs,
        side,
    };
    let arms = contrast.iter().flat_map(|it| [(&it.failing, Side::Cause), (&it.passing, Side::Control)]);
    let has_always_failed = conclusion.tried.first().is_some_and(|(_, alone)| alone.passed == 0);
    let mut tried = IndexMap::<String, TrialCounts>::new();
    for (setup, counts) in
        conclusion.tried.iter().filter(|(setup, _)| arms.clone().all(|(arm, _)| arm.setup != *setup))
    {
        let is_notable =
            counts.reproduced == counts.runs() || counts.passed == counts.runs() && has_always_failed;
        let name = match setup {
            Setup { beside, seed: Some(_), .. } if setup.other_tests() > beside.len() && !is_notable => {
                "after other tests, as in a run".to_owned()
            }
            Setup { before, seed: None, .. } if !before.is_empty() => {
                format!("{}, other seeds", describe_setup(setup, &runner.tests))
            }
            _ if setup.other_tests() > 0 => describe_setup(setup, &runner.tests),
            _ if !setup.conditions.moment().are_none() => "at other times and in other zones".to_owned(),
            Setup { seed: Some(_), .. } => "alone, with fixed seeds".to_owned(),
            _ => describe_setup(setup, &runner.tests),
        };
        *tried.entry(name).or_default() += *counts;
    }
    let archived = investigation.rate.map(|rate| row("in the archive".to_owned(), rate, None));
    let tried = tried.into_iter().map(|(name, counts)| evidence_row(name, counts));
    let decisive =
        arms.map(|(arm, side)| row(describe_setup(&arm.setup, &runner.tests), arm.rate, Some(side)));
    archived.into_iter().chain(tried).chain(decisive).collect()
}
