//! Reports the files that did not load. A helper that many of them require is one error, not one for each.

use indexmap::IndexMap;

use super::progress::{Boot, LoadFailure};
use crate::results::{AttemptReport, Ledger};

pub(crate) fn report_load_errors(boot: &mut Boot, ledger: &mut Ledger<'_>) {
    let mut by_culprit: IndexMap<String, (String, LoadFailure, usize)> = IndexMap::new();
    for failure in std::mem::take(&mut boot.failures) {
        let Some(file) = failure.file.clone() else {
            ledger.hook_error("the set-up of the run", AttemptReport::error(failure.failure, failure.output));
            continue;
        };
        let culprit = helper_at_fault(&failure, &file).unwrap_or(&file).to_owned();
        let others = &mut by_culprit.entry(culprit.clone()).or_insert((file.clone(), failure, 0)).2;
        *others += usize::from(culprit != file);
    }
    for (culprit, (file, failure, others)) in by_culprit {
        let label = match others {
            0 | 1 => culprit.clone(),
            _ => format!("{culprit}, which {others} test files need"),
        };
        if boot.is_test_file(&file) {
            ledger.unloaded.push(file.clone());
        }
        ledger.load_error(&file, &culprit, label, AttemptReport::error(failure.failure, failure.output));
    }
}

/// The outermost other file of the project that was being loaded, or that did not parse. Loading it
/// again may fail differently, since half of it has run, so the exceptions themselves are not compared.
fn helper_at_fault<'a>(failure: &'a LoadFailure, file: &str) -> Option<&'a String> {
    let frames = failure.failure.first()?.frames.iter().rev();
    let mut loading =
        frames.filter(|frame| ["<top (required)>", "<main>", ""].contains(&frame.method.as_str()));
    loading.find(|frame| !frame.library && frame.file != file).map(|frame| &frame.file)
}
