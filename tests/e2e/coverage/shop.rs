//! A small project in git, with a coverage map.

use crate::support::Project;

pub(crate) const CART: &str = "\
class Cart
  LIMIT = 10

  def total(prices)
    prices.sum
  end

  def fee(total)
    if total > LIMIT
      0
    else
      5
    end
  end

  def receipt
    lines = {
      thanks: 'Thanks',
      again: 'Come again'
    }
    <<~TEXT
      #{lines[:thanks]}

      Goodbye
    TEXT
  end

  def parse(text)
    Integer(text)
  rescue ArgumentError
    :bad
  end

  def unused
    :never
  end

  def short; 1; end
end
";

const CHECKS: [(&str, &str); 7] = [
    ("total", "Cart.new.total([1, 2]) == 3"),
    ("free", "Cart.new.fee(11) == 0"),
    ("paid", "Cart.new.fee(1) == 5"),
    ("receipt", "Cart.new.receipt.include?('Thanks')"),
    ("number", "Cart.new.parse('1') == 1"),
    ("junk", "Cart.new.parse('x') == :bad"),
    ("short", "Cart.new.short == 1"),
];

pub(crate) const ALL: &str = "free junk number paid receipt short tax total";

pub(crate) struct Shop {
    pub(crate) project: Project,
    framework: &'static str,
}

impl Shop {
    pub(crate) fn new(framework: &'static str) -> Self {
        let shop = Self::empty(framework).file("lib/cart.rb", CART);
        let shop = shop.file("lib/money/tax.rb", "module Tax\n  def self.rate\n    20\n  end\nend\n");
        shop.tests("cart", &CHECKS).tests("money/tax", &[("tax", "Tax.rate == 20")])
    }

    pub(crate) fn empty(framework: &'static str) -> Self {
        Self { project: Project::new(), framework }
    }

    pub(crate) fn file(self, name: &str, text: &str) -> Self {
        self.project.write(name, text);
        self
    }

    /// The tests of `lib/SOURCE.rb`: a name for each, and what must hold. They run in the order of their names
    /// or of their definition.
    pub(crate) fn tests(self, source: &str, checks: &[(&str, &str)]) -> Self {
        let class = source.replace('/', "_");
        let (path, head) = match self.framework {
            "rspec" => (format!("spec/{source}_spec.rb"), format!("RSpec.describe '{class}' do")),
            "minitest" => (
                format!("test/{source}_test.rb"),
                format!(
                    "require 'minitest/autorun'\nclass Test_{class} < Minitest::Test\n  i_suck_and_my_tests_are_order_dependent!"
                ),
            ),
            _ => (
                format!("test/{source}_test.rb"),
                format!("require 'test/unit'\nclass Test_{class} < Test::Unit::TestCase"),
            ),
        };
        let tests = checks.iter().map(|(name, check)| match self.framework {
            "rspec" => format!("  it 'test_{name}' do\n    raise unless {check}\n  end\n"),
            _ => format!("  def test_{name}\n    assert({check})\n  end\n"),
        });
        let text = format!("require '{source}'\n{head}\n{}end\n", tests.collect::<String>());
        self.file(&path, &text)
    }

    pub(crate) fn committed(self) -> Self {
        self.project
            .sh("git init -q && git add -A && git -c user.name=a -c user.email=a@example.com commit -qm work")
            .exits(0);
        self
    }

    pub(crate) fn mapped(self, flags: &str) -> Self {
        self.project.qa(&format!("{} --coverage {flags}", self.framework)).exits(0);
        self
    }

    #[track_caller]
    pub(crate) fn edit(&self, file: &str, old: &str, new: &str) {
        let text = self.project.read(file);
        assert!(text.contains(old), "{file} lacks {old:?}");
        self.project.write(file, &text.replacen(old, new, 1));
    }

    /// The names of the tests that these flags select, sorted.
    #[track_caller]
    pub(crate) fn selects(&self, flags: &str) -> String {
        let listed =
            self.project.qa(&format!("{} --list --format json {flags}", self.framework)).exits(0).json();
        let names = listed.as_array().unwrap().iter().map(|test| test["name"].as_str().unwrap());
        let mut names: Vec<_> = names.map(|name| name.rsplit("test_").next().unwrap()).collect();
        names.sort_unstable();
        names.join(" ")
    }

    /// What `--changed` selects after one edit, which is then undone.
    #[track_caller]
    pub(crate) fn after(&self, file: &str, old: &str, new: &str) -> String {
        let original = self.project.read(file);
        self.edit(file, old, new);
        let selected = self.selects("--changed");
        self.project.write(file, &original);
        selected
    }
}
