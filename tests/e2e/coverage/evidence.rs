//! `--changed` leaves a test out only on evidence: of what it ran, loaded and read, wherever that lies.

use std::fs;
use std::io::{Read, Write};

use flate2::Compression;
use flate2::read::ZlibDecoder;
use flate2::write::ZlibEncoder;
use serde_json::Value;

use super::shop::{ALL, Shop};

const COMMIT: &str = "git add -A .. && git -c user.name=a -c user.email=a@example.com commit -qm work";

/// A shop in a folder of a repository that also holds `shared/` and `other/`. Its test `tax` makes this check.
fn nested(check: &str) -> Shop {
    let shop = Shop::new("minitest")
        .tests("money/tax", &[("tax", check)])
        .file("../.gitignore", "/*\n!/project\n!/shared\n!/other\nlocal*\n")
        .file("../shared/rate.rb", "RATE = 1\n")
        .file("../other/app.rb", "OTHER = 1\n");
    shop.project.sh(&format!("git init -q .. && {COMMIT}")).exits(0);
    shop
}

#[test]
fn a_test_that_did_not_run_its_body_for_the_map_always_runs() {
    let checks = [("late", "(skip unless ENV['DB']; Cart.new.fee(1) == 5)"), ("tax", "Tax.rate")];
    let shop = Shop::new("rspec").tests("money/tax", &checks).committed().mapped("");
    assert_eq!(shop.after("lib/cart.rb", "      5", "      6"), "late paid");
    let shop = shop.mapped("-- --dry-run");
    assert_eq!(
        shop.after("lib/cart.rb", "      5", "      6"),
        "late paid",
        "a dry run leaves the map alone"
    );
}

#[test]
fn a_map_of_the_first_form_is_used_and_errs_towards_running() {
    let checks = [("late", "(skip unless ENV['DB']; Cart.new.fee(1) == 5)"), ("tax", "Tax.rate")];
    let shop = nested("true").tests("money/tax", &checks).file("README.md", "Hello");
    shop.project.sh(COMMIT).exits(0);
    let shop = shop.mapped("");
    assert_eq!(shop.after("README.md", "Hello", "Hi"), "late");

    let archive = rusqlite::Connection::open(shop.project.path(".qa/archive.sqlite3")).unwrap();
    let packed: Vec<u8> = archive.query_row("SELECT map FROM coverage_maps", [], |row| row.get(0)).unwrap();
    let mut json = Vec::new();
    ZlibDecoder::new(&packed[..]).read_to_end(&mut json).unwrap();
    let mut map: Value = serde_json::from_slice(&json).unwrap();
    map.as_object_mut().unwrap().remove("accesses").unwrap();
    for test in map["tests"].as_array_mut().unwrap() {
        test.as_object_mut().unwrap().remove("skipped").unwrap();
    }
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(map.to_string().as_bytes()).unwrap();
    archive.execute("UPDATE coverage_maps SET map = ?", [encoder.finish().unwrap()]).unwrap();

    let all = ALL.replace("junk", "junk late");
    assert_eq!(shop.after("lib/cart.rb", "      5", "      6"), "late paid");
    assert_eq!(shop.after("README.md", "Hello", "Hi"), all);
    assert_eq!(shop.after("../other/app.rb", "1", "2"), all);
}

#[test]
fn a_change_elsewhere_in_the_repository_counts_unless_the_map_clears_it() {
    let shop = nested("load('../shared/rate.rb')");
    assert_eq!(shop.after("../other/app.rb", "1", "2"), ALL);
    shop.edit("../shared/rate.rb", "1", "2");
    let shop = shop.mapped("");
    assert_eq!(shop.selects("--changed"), ALL, "the map was made after the edit");
    shop.project.sh(COMMIT).exits(0);
    assert_eq!(shop.after("../other/app.rb", "1", "2"), "");
    assert_eq!(shop.file("../shared/rates.db", "").selects("--changed"), ALL);
}

#[test]
fn what_a_test_reads_counts_where_git_does_not_look() {
    let check = "File.read('../home/rate') + IO.readlines('local.txt')[0] + File.open('../home/' + 'x', &:read) && \
                 require('./lib/local') && Local.rate && !File.exist?('../home/flag') && Dir['../home/plugins/*']";
    let shop = nested(check).file("../home/rate", "1").file("../home/x", "1").file("local.txt", "1");
    let shop = shop.file("lib/local.rb", "module Local\n  def self.rate\n    1\n  end\nend\n");
    let shop = shop.file("../home/plugins/a", "").file("../home/unread", "1").mapped("");
    assert_eq!(shop.after("../home/unread", "1", "2"), "");
    for file in ["../home/rate", "../home/x", "local.txt"] {
        assert_eq!(shop.after(file, "1", "2"), ALL, "{file}");
    }
    assert_eq!(shop.after("lib/local.rb", "1", "2"), "tax");
    for file in ["../home/flag", "../home/plugins/b"] {
        shop.project.write(file, "");
        assert_eq!(shop.selects("--changed"), ALL, "{file}");
        fs::remove_file(shop.project.path(file)).unwrap();
    }
}

#[test]
fn a_removed_file_is_a_change_unless_a_commit_removed_it() {
    let shop = nested("File.read('local.txt')").file("local.txt", "1").mapped("");
    shop.project.sh(&format!("git rm -q lib/cart.rb test/cart_test.rb && {COMMIT}")).exits(0);
    assert_eq!(shop.selects("--changed"), "");
    fs::remove_file(shop.project.path("local.txt")).unwrap();
    assert_eq!(shop.selects("--changed"), "tax");
}

#[test]
fn prose_and_comments_count_for_a_test_that_reads_them() {
    let check = "File.read(%w[README md].join('.')) && File.read('lib/cart.rb')";
    let shop = Shop::new("minitest").tests("money/tax", &[("tax", check)]);
    let shop = shop.file("README.md", "Hello").file("CHANGELOG.md", "Hello").committed().mapped("");
    assert_eq!(shop.after("README.md", "Hello", "Hi"), ALL);
    assert_eq!(shop.after("CHANGELOG.md", "Hello", "Hi"), "");
    assert_eq!(shop.after("lib/cart.rb", "  def total", "  # Adds up.\n  def total"), "tax");
}

#[test]
fn git_is_not_trusted_with_what_it_was_told_to_overlook() {
    let shop = nested("true");
    shop.project.sh("git update-index --assume-unchanged lib/money/tax.rb").exits(0);
    assert_eq!(shop.after("lib/money/tax.rb", "20", "21"), "tax");
    shop.project.write("local/test/a_test.rb", "");
    shop.project.qa("minitest -C local --changed").exits(64).says("git ignores every file");
}

#[test]
fn with_no_map_the_likely_files_run_first() {
    let names = ["a", "news_controller", "unit/news", "z"];
    let shop = names.iter().fold(Shop::empty("rspec"), |shop, name| {
        shop.file(
            &format!("spec/{name}_spec.rb"),
            &format!("RSpec.describe('{name}') {{ it('{name}') {{}} }}"),
        )
    });
    let project = shop.file("app/models/news.rb", "").committed().file("app/models/news.rb", "A = 1").project;
    let run = project.env("CI", "true").run("rspec --changed --jobs 1");
    run.says("running all 4 tests").says("run the suite once with --coverage");
    let order: Vec<_> = run.tests.iter().map(|test| test.label()).collect();
    assert_eq!(order, ["unit/news", "news_controller", "a", "z"]);
}
