//! With no map, file names are all there is to go by.

use serde_json::json;

use super::shop::{ALL, Shop};

#[test]
fn a_source_selects_the_test_on_its_parallel_path_as_a_guess() {
    for framework in ["rspec", "minitest"] {
        let shop = Shop::new(framework).file("app/lonely.rb", "LONELY = 1\n").committed();
        assert_eq!(shop.after("app/lonely.rb", "1", "2"), ALL);
        shop.edit("lib/money/tax.rb", "20", "10 + 10");
        shop.project
            .run(&format!("{framework} --changed"))
            .expect(0, "1 pass")
            .says("7 tests left out: a guess");
    }
}

#[test]
fn untested_sources_have_neither_a_parallel_test_nor_one_that_runs_them() {
    let shop = Shop::new("minitest").file("app/lonely.rb", "LONELY = 1\n");
    let shop =
        shop.file("lib/helped.rb", "def helped\n  1\nend\n").file("lib/loaded.rb", "def loaded\n  1\nend\n");
    let shop = shop.tests("money/tax", &[("tax", "require('helped') && require('loaded') && helped")]);
    let guess = shop.project.qa("untested");
    assert_eq!(guess.exits(0).says("guess").lines(), ["app/lonely.rb", "lib/helped.rb", "lib/loaded.rb"]);
    shop.project.qa("covers lib/cart.rb:5").exits(64).says("--coverage");
    let known = shop.mapped("").project.qa("untested --format json").exits(0).json();
    assert_eq!(known, json!({"files": ["app/lonely.rb", "lib/loaded.rb"], "sources": 5, "guess": false}));
}
