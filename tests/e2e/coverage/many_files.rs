//! A project with so many files that qa moves their counts into pages.

use super::shop::Shop;
use crate::support::Ruby;

const ITEMS: usize = 100;

/// The first 60 items load with the suite, and the rest during a test. Each test calls the item of its number.
fn shop(ruby: &Ruby, first_test: &str) -> Shop {
    let mut shop = Shop::empty("minitest");
    shop.project = shop.project.on(ruby);
    for item in 0..ITEMS {
        let padding = "\n".repeat(item * item % 400);
        let source = format!("module Item{item}\n  def self.price\n    {item}\n  end\nend\n{padding}");
        shop = shop.file(&format!("lib/item{item}.rb"), &source);
    }
    let load = |items: &str| format!("({items}).each {{ |item| require \"item#{{item}}\" }}");
    let (early, late) = (load("0...60"), load("60...100"));
    let first = format!("{late} && Item0.price && {first_test}");
    shop.file("lib/early.rb", &early)
        .file("lib/other.rb", "require 'early'")
        .tests(
            "early",
            &[("a", &first), ("b31", "Item31.price"), ("c59", "Item59.price"), ("d61", "Item61.price")],
        )
        .tests("other", &[("e31", "Item31.price && Item31.price"), ("f32", "Item32.price")])
}

fn covering(shop: &Shop, item: usize) -> String {
    let lines = shop.project.qa(&format!("covers lib/item{item}.rb:3")).exits(0).lines().join(" ");
    lines.replace("Test_early#test_", "").replace("Test_other#test_", "")
}

test_on_every_ruby!(each_test_has_its_own_lines);
fn each_test_has_its_own_lines(ruby: &Ruby) {
    let has_pages = "ObjectSpace.each_object(QATool::Probes::Coverage::Page).count >= 2";
    let shop = shop(ruby, &format!("(RUBY_VERSION < '3' || GC.compact && {has_pages})"));
    for mode in ["file", "all"] {
        let run =
            shop.project.run(&format!("minitest --jobs 1 --coverage --save-lcov qa.info --squash {mode}"));
        run.expect(0, "6 pass");
        assert_eq!(
            [0, 31, 32, 59, 61].map(|item| covering(&shop, item)),
            ["a", "b31 e31", "f32", "c59", "d61"]
        );
        let lcov = shop.project.read("qa.info");
        assert!(lcov.contains("lib/item31.rb\nDA:1,1\nDA:2,1\nDA:3,3\n"), "{mode}: {lcov}");
        assert!(lcov.contains("lib/item30.rb\nDA:1,1\nDA:2,1\nDA:3,0\n"), "{mode}: {lcov}");
    }
}

test_on_every_ruby!(a_file_that_is_compiled_again_keeps_its_tests);
fn a_file_that_is_compiled_again_keeps_its_tests(ruby: &Ruby) {
    let compile = "RubyVM::InstructionSequence.compile_file(File.expand_path('lib/item59.rb'))";
    let shop = shop(ruby, &format!("load(File.expand_path('lib/item31.rb')) && {compile}.eval")).committed();
    let shop = shop.mapped("--jobs 1");
    assert_eq!(covering(&shop, 32), "f32");
    assert!(shop.after("lib/item31.rb", "    31", "    13").contains("b31"));
    assert!(shop.after("lib/item59.rb", "    59", "    95").contains("c59"));
}

#[test]
fn a_test_that_restarts_coverage_hides_no_later_test() {
    let shop = shop(&Ruby::System, "!Coverage.start(branches: true)").committed().mapped("--jobs 1");
    assert!(shop.after("lib/item31.rb", "    31", "    13").contains("b31"));
}

#[test]
fn simplecov_sees_the_counts_in_pages() {
    let helper = "require 'simplecov'
        SimpleCov.start { enable_coverage :branch }
        SimpleCov.at_exit { File.write('raw', SimpleCov.result.files.sort_by(&:filename).map(&:coverage_data)) }";
    let project = shop(&Ruby::System, "true").file("helper.rb", helper).project;
    let [plain, measured] = ["", "--coverage"].map(|flag| {
        project.sh(&format!("rm -rf coverage raw; qa minitest --jobs 2 -r helper.rb {flag}")).exits(0);
        project.read("raw")
    });
    assert!(plain.contains("[1, 1, 3, nil"), "{plain}");
    assert_eq!(measured, plain);
}
