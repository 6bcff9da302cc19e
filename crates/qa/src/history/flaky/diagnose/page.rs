//! A diagnosis in the terminal.

use qa_flaky::Cause;

use super::Report;
use crate::history::flaky::Survey;
use crate::history::flaky::study::{self, Choice, Study, Workbench};
use crate::history::view::{BOLD, CYAN, DIM, PLAIN, Page, RED, YELLOW, count, location, seconds};
use crate::history::{quote, suggest};

pub(super) fn page(
    report: &Report,
    study: &Study,
    bench: &Workbench,
    survey: &Survey,
    choice: &Choice,
) -> Page {
    let (mut page, diagnosis) = (Page::new(), report.diagnosis);
    let colour = match diagnosis.cause {
        Cause::Broken => RED,
        Cause::Inconclusive | Cause::NotReproduced => CYAN,
        _ => YELLOW,
    };
    study::heading(&mut page, colour, &diagnosis.cause.to_string(), report.test);
    page.paragraph(2, PLAIN, &diagnosis.summary);

    section(&mut page, "Failure", String::new());
    let source = study.way.source.as_ref().unwrap_or(&study.way.message);
    page.line([(RED, format!("  {}", study.way.class)), (PLAIN, format!("  {source}"))]);
    if !diagnosis.culprits.is_empty() {
        section(&mut page, if diagnosis.culprits.len() == 1 { "Culprit" } else { "Culprits" }, String::new());
    }
    for culprit in &diagnosis.culprits {
        let test = bench.tests.values().find(|test| test.id.as_str() == culprit);
        page.long_line([(YELLOW.bold(), format!("  {}", test.map_or(culprit, |test| &test.name)))]);
        if let Some(test) = test {
            page.paragraph(
                2,
                DIM,
                &format!("{culprit} · {}", location(Some(&test.file), test.line).unwrap_or_default()),
            );
        }
    }
    section(
        &mut page,
        "Evidence",
        format!(" · how often it failed, from {} in {}", count(report.runs, "run"), seconds(report.seconds)),
    );
    study::chart(&mut page, &diagnosis.evidence);
    for remark in &report.remarks {
        page.gap();
        page.paragraph(2, DIM, remark);
    }

    section(&mut page, if diagnosis.recipe.is_some() { "Cure" } else { "Next" }, String::new());
    let (advice, setting) = diagnosis.cure.split_once("\n\n").unzip();
    page.paragraph(2, PLAIN, advice.unwrap_or(&diagnosis.cure));
    if let Some(setting) = setting {
        page.long_line([(CYAN, format!("    {setting}"))]);
    }
    if let Some(command) = &diagnosis.command {
        page.next("See it fail:", command.clone());
        page.next("Once it is fixed, prove it:", study.suggest(survey, choice, "verify"));
    } else if !study.is_foreign() {
        let replay =
            format!("replay {} --test {}", study.records[0].run.number, quote(study.test.id.as_str()));
        page.next("Replay the process in which it failed:", suggest(survey.folder, &replay));
    }
    page
}

fn section(page: &mut Page, title: &str, aside: String) {
    page.gap();
    page.line([(BOLD, title.to_owned()), (DIM, aside)]);
}
