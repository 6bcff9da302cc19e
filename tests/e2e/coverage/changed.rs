//! `--changed` with a coverage map.

use super::shop::{ALL, CART, Shop};

fn shop() -> Shop {
    Shop::new("minitest").committed().mapped("")
}

#[test]
fn a_changed_line_runs_its_tests_in_every_framework_and_mode() {
    for (framework, squash) in [("rspec", "none"), ("minitest", "all"), ("test-unit", "file")] {
        let shop = Shop::new(framework).committed().mapped(&format!("--squash {squash}"));
        shop.edit("lib/cart.rb", "      5", "      6");
        let run = shop.project.run(&format!("{framework} --changed"));
        assert_eq!((run.status, run.labels()), (1, vec!["test_paid"]), "{}", run.output);
        run.says("1 test: ran lib/cart.rb:12").says("7 tests left out: by the coverage map");
    }
}

#[test]
fn lines_that_ruby_does_not_count_go_by_their_statement() {
    let shop = shop();
    for (old, new, selected) in [
        ("'Come again'", "'Stay away'", "receipt"),
        ("      Goodbye", "      # Goodbye", "receipt"),
        ("}\n\n      Good", "}\n      Good", "receipt"),
        ("    else", "    elsif total > 0", "free paid"),
        ("rescue ArgumentError", "rescue TypeError", "junk number"),
        ("def fee(total)", "def fee(total, rush)", "free paid"),
        ("def short; 1", "def short; 2", "short"),
    ] {
        assert_eq!(shop.after("lib/cart.rb", old, new), selected, "{new}");
    }
}

#[test]
fn inserted_and_deleted_lines_select_the_tests_that_reach_their_place() {
    let shop = shop();
    for (old, new, selected) in [
        ("      0\n", "      raise\n      0\n", "free"),
        ("      0\n", "      0\n      1\n", "free"),
        ("      5\n", "", "paid"),
        ("    prices.sum\n", "    prices.sum\n  ensure\n    raise\n", "total"),
        (":never", ":ever", ""),
        ("  def total", "  # Adds up.\n\n  def total", ""),
    ] {
        assert_eq!(shop.after("lib/cart.rb", old, new), selected, "{new}");
    }
}

#[test]
fn what_runs_at_load_time_or_may_be_called_unseen_widens() {
    let shop = shop();
    for (old, new) in [
        ("LIMIT = 10", "LIMIT = 0"),
        ("class Cart", "# frozen_string_literal: true\nclass Cart"),
        ("  def parse", "  private\n  def parse"),
        ("  def parse", "  def to_s\n    'cart'\n  end\n\n  def parse"),
    ] {
        assert_eq!(shop.after("lib/cart.rb", old, new), ALL, "{new}");
    }
    let fresh = "  def gift_wrap\n    1\n  end\n\n  def parse";
    for (old, new) in [("  def parse", fresh), ("  def total(prices)\n    prices.sum\n  end\n", "")] {
        assert_eq!(shop.after("lib/cart.rb", old, new), ALL.replace(" tax", ""), "{old}");
    }
}

#[test]
fn helpers_and_other_files_widen_but_prose_and_leftovers_do_not() {
    let shop = shop();
    for (file, text, selected) in [
        ("Gemfile", "", ALL),
        ("db/schema.rb", "", ALL),
        ("config/rates.yml", "", ALL),
        ("test/support/clock.rb", "# Empty.", ALL),
        ("lib/patch.rb", "class String\n  def sum\n  end\nend", ALL),
        ("lib/coupon.rb", "class Coupon\nend", ""),
        ("README.md", "", ""),
        ("lcov.info", "", ""),
        ("log/test.log", "", ""),
    ] {
        shop.project.write(file, text);
        assert_eq!(shop.selects("--changed"), selected, "{file}");
        std::fs::remove_file(shop.project.path(file)).unwrap();
    }
}

#[test]
fn new_and_edited_tests_run() {
    let shop = Shop::new("rspec").committed().mapped("");
    let spec = "spec/cart_spec.rb";
    assert_eq!(shop.after(spec, "== 5", "== 6"), "paid");
    assert_eq!(
        shop.after(spec, "  it 'test_paid'", "  it 'test_more' do\n    1\n  end\n  it 'test_paid'"),
        "more"
    );
    assert_eq!(
        shop.after(spec, "  it 'test_paid'", "  before { raise }\n  it 'test_paid'"),
        ALL.replace(" tax", "")
    );
    assert_eq!(shop.after(spec, "RSpec.describe", "ENV['MODE'] = 'x'\nRSpec.describe"), ALL);
    let shop = shop.file("lib/coupon.rb", "class Coupon\nend\n").tests("coupon", &[("coupon", "Coupon")]);
    assert_eq!(shop.selects("--changed"), "coupon");
}

#[test]
fn lines_are_followed_from_a_map_of_other_code() {
    let shop = Shop::new("minitest").committed();
    shop.edit("lib/cart.rb", "class Cart\n", "# A draft.\n\nclass Cart\n");
    let shop = shop.mapped("").file("lib/cart.rb", CART);
    shop.edit("lib/cart.rb", "  def total", "  # One.\n  # Two.\n  def extra\n    1\n  end\n\n  def total");
    let shop = shop.committed();
    assert_eq!(shop.after("lib/cart.rb", "      5", "      6"), "paid");
    let covers = shop.project.qa("covers ./lib/cart.rb:18");
    assert_eq!(covers.exits(0).lines(), ["Test_cart#test_paid"]);

    // The map does not know that this test now reaches the fee.
    shop.edit("lib/money/tax.rb", "    20", "    15 + Cart.new.fee(1)");
    let shop = shop.committed();
    assert_eq!(shop.after("lib/cart.rb", "      5", "      6"), "paid tax");
    shop.project.run("minitest --changed").expect(0, "").says("no tests are affected");
    assert_eq!(shop.selects("--since HEAD~1"), "tax");
}

#[test]
fn partial_maps_add_up_and_tests_that_none_has_always_run() {
    let shop = Shop::new("minitest").committed().mapped("--filter 'paid|free|total|junk|number|short'");
    assert_eq!(shop.after("lib/cart.rb", "      5", "      6"), "paid receipt tax");
    let shop = shop.mapped("test/money");
    assert_eq!(shop.after("lib/cart.rb", "      5", "      6"), "paid receipt");
}

#[test]
fn tests_that_failed_or_ran_a_subprocess_always_run() {
    let checks = [("child", "system('true')"), ("red", "false"), ("tax", "Tax.rate"), ("plain", "true")];
    let shop = Shop::new("minitest").tests("money/tax", &checks).committed();
    shop.project.qa("minitest --coverage").exits(1);
    assert_eq!(shop.after("lib/cart.rb", "      5", "      6"), "child paid red");
}

#[test]
fn named_files_need_no_git_and_compose_with_targets_and_shards() {
    let shop = Shop::new("minitest").mapped("");
    let path = shop.project.path("lib/money/tax.rb");
    assert_eq!(shop.selects(&format!("--changed-file {}", path.display())), "tax");
    let both = "--changed-file lib/money/tax.rb --changed-file lib/cart.rb";
    assert_eq!(shop.selects(&format!("{both} test/money")), "tax");
    let shards =
        [1, 2].map(|shard| shop.selects(&format!("--changed-file lib/money/tax.rb --shard {shard}/2")));
    assert_eq!(shards.concat(), "tax");
    shop.project.qa("minitest --changed-file lib/crat.rb").exits(64).says("does not exist");
    shop.project.qa("minitest --changed").exits(64).says("--changed-file");
}
