//! Very many tests, and very many failures.

use qa_tapj::{Final, Status};

use super::browser::{Browser, END, ENTER, ESCAPE};
use super::sample::{page, test};
use crate::support::Project;

#[test]
fn fifty_thousand_tests_make_few_elements_and_each_can_be_reached() {
    let (project, browser) = (Project::new(), Browser::start());
    let page = page(&project, (0..50_000).map(|number| test(number, Status::Pass)), Some(Final::default()));
    assert!(page.metadata().unwrap().len() < 50_000 * 150);
    browser.open(&page, "").shows(".totals", "50,000 passed");
    browser.press(END).shows(".row[aria-selected=true]", "example 49999 says");
    assert!(browser.evaluate("document.querySelectorAll('*').length").as_u64().unwrap() < 1000);

    browser.press("/says [1:31337]");
    assert_eq!(browser.texts(".row .label"), ["behaves as example 31337 says"]);
    browser.press(ESCAPE).press(ENTER).press("2").shows(".tiles", "8 workers");
    // The third lane begins with the third test. Zooming in on it leaves it alone under the pointer.
    browser.open(&page, "#timeline?test=0000000000000002").click_at("canvas", 100, 30 + 56 * 2 + 30);
    browser.shows(".pane h2", "example 2 says");
}

#[test]
fn a_flood_of_failures_leaves_the_page_small_and_a_rare_one_whole() {
    let (project, browser) = (Project::new(), Browser::start());
    let failure = |number| {
        let mut test = test(number, Status::Error);
        test.last.stdout = format!("first\n{}last", "<noise>\n".repeat(5000));
        test.last.fingerprint = Some(if number == 9999 { "rare" } else { "common" }.into());
        test
    };
    let page = page(&project, (0..10_000).map(failure), Some(Final::default()));
    assert!(page.metadata().unwrap().len() < 8_000_000);
    browser.open(&page, "").shows(".totals", "10,000 failed");
    browser.shows(".output pre", "first").shows(".output pre", "bytes cut").shows(".output pre", "last");
    browser.press(END).shows(".pane h2", "9999").shows(".output pre", "last");
    assert_eq!(browser.text(".left-out"), "");
    browser.press("k").shows(".message", "IOError: no 9998").shows(".left-out", "left out");
    browser.press("/[1:1000]").shows(".message", "no 1000").shows(".left-out", "shortened");
}
