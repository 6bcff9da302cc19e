//! Setups and their outcomes, as people read them.

use anstyle::Style;
use indexmap::IndexMap;
use qa_flaky::experiment::{Setup, Tally};
use qa_flaky::{Evidence, Side};
use qa_runner::Listed;
use qa_tapj::TestKey;

use crate::history::Named;
use crate::history::view::{BOLD, DIM, GREEN, PLAIN, Page, RED, count};

const BAR_WIDTH: u32 = 12;

/// Such as `alone`, or `after spec/a_spec.rb[1:2], under stress`.
pub(crate) fn describe(setup: &Setup, tests: &IndexMap<TestKey, Listed>) -> String {
    let some = |word: &str, keys: &[TestKey]| {
        let ids: Option<Vec<&str>> = keys.iter().map(|key| Some(tests.get(key)?.id.as_str())).collect();
        let ids = ids.filter(|ids| ids.len() <= 2).map(|ids| ids.join(" and "));
        (!keys.is_empty()).then(|| format!("{word} {}", ids.unwrap_or_else(|| count(keys.len(), "test"))))
    };
    let conditions = &setup.conditions;
    let moment = [
        conditions.clock.as_ref().map(|time| format!("at {time}")),
        conditions.timezone.as_ref().map(|zone| format!("in {zone}")),
    ];
    let moment = moment.into_iter().flatten().collect::<Vec<_>>().join(" ");
    let parts = [
        (setup.company() == 0 && conditions.are_none()).then(|| "alone".to_owned()),
        some("after", &setup.before),
        some("beside", &setup.beside),
        match &setup.warmup[..] {
            [] => None,
            [library] if setup.before.len() <= 2 => {
                Some(format!("with {} loaded", library.rsplit('/').next().unwrap_or(library)))
            }
            _ => Some("with its warm-up".to_owned()),
        },
        conditions.stress.then(|| "under stress".to_owned()),
        conditions.offline.then(|| "with no network".to_owned()),
        Some(moment).filter(|moment| !moment.is_empty()),
        setup.fresh_boot.then(|| "in a new boot".to_owned()),
        setup.seed.map(|seed| format!("seed {seed}")),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

pub(crate) fn evidence(experiment: String, tally: Tally) -> Evidence {
    let experiment = match tally.failed_otherwise {
        0 => experiment,
        others => format!("{experiment} ({others} failed another way)"),
    };
    Evidence { experiment, failures: tally.reproduced, runs: tally.runs(), side: None }
}

pub(crate) fn heading(page: &mut Page, colour: Style, verdict: &str, test: &Named) {
    let badge = (colour.bold().invert(), format!(" {} ", verdict.to_uppercase().replace('-', " ")));
    page.line([badge, (BOLD, format!(" {}", test.title()))]);
    let names = [Some(test.id.to_string()), test.location()];
    page.paragraph(2, DIM, &names.into_iter().flatten().collect::<Vec<_>>().join(" · "));
    page.gap();
}

/// A bar of failures for each experiment. The comparison that decides stands out from the rest.
pub(crate) fn chart(page: &mut Page, rows: &[Evidence]) {
    let width = |figure: fn(&Evidence) -> u32| {
        rows.iter().map(|row| figure(row).to_string().len()).max().unwrap_or(0)
    };
    let (failures_width, runs_width) = (width(|row| row.failures), width(|row| row.runs));
    for Evidence { experiment, failures, runs, side } in rows {
        let filled = (u64::from(*failures) * u64::from(BAR_WIDTH)).div_ceil(u64::from(*runs).max(1)) as u32;
        let filled = filled.min(BAR_WIDTH - u32::from(failures < runs));
        let style = if side.is_some() { BOLD } else { PLAIN };
        let role = match side {
            Some(Side::Cause) => (RED, "  ← cause"),
            Some(Side::Control) => (GREEN, "  ← control"),
            None => (PLAIN, ""),
        };
        page.long_line([
            (RED, format!("  {}", "■".repeat(filled as usize))),
            (DIM, "·".repeat((BAR_WIDTH - filled) as usize)),
            (style, format!("  {failures:>failures_width$} of {runs:<runs_width$}  {experiment}")),
            (role.0, role.1.to_owned()),
        ]);
    }
}
