//! inferno's SVG, redrawn in the page.

use std::fs::File;

use inferno::flamegraph::{self, Direction, Options};

use super::browser::{Browser, ESCAPE};
use crate::support::Project;

const STACKS: [&str; 3] = ["main;Cart#total;<script>&\" (cart.rb) 30", "main;Cart#total 20", "main;sleep 50"];

#[test]
fn frames_keep_their_names_and_shares_whichever_way_the_graph_grew() {
    let (project, browser) = (Project::new(), Browser::start());
    for direction in [Direction::Straight, Direction::Inverted] {
        let (mut options, mut svg) = (Options::default(), Vec::new());
        (options.direction, options.count_name, options.factor) = (direction, "ms".into(), 0.001);
        flamegraph::from_lines(&mut options, STACKS, &mut svg).unwrap();
        let (page, svg) = (project.path("page.html"), String::from_utf8(svg).unwrap());
        qa_html::HtmlReport::default().write(File::create(&page).unwrap(), None, Some(&svg)).unwrap();

        browser.open(&page, "#flamegraph?q=cart").shows(".hint", "50% of the whole matches");
        browser.press("/").press(ESCAPE).click_at("canvas", 400, 3 * 22 + 10);
        assert_eq!(browser.texts(".tooltip > *"), ["<script>&\" (cart.rb)", "30% of the whole"]);
        // The click zoomed in on that frame, so it now reaches the far side too.
        browser.click_at("canvas", 1100, 2 * 22 + 10).shows(".tooltip", "Cart#total");
    }
}
