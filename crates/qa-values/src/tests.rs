//! Each test gives Ruby source, and compares what is learned of it with a short text.

use proptest::prelude::*;

use crate::{Columns, Count, Detail, Error, Method, Source, Value};

fn read(source: &str) -> Result<Vec<Method>, Error> {
    crate::methods(&[Source::parse("rule.rb".to_owned(), source)?])
}

fn rule(body: &str) -> Method {
    read(&format!("def rule(x, y = nil)\n{body}\nend")).unwrap().pop().expect("a method with a condition")
}

fn spell(method: &Method, detail: Detail) -> String {
    let values = method.inputs.iter().flat_map(|input| input.values(detail));
    values.map(|value| value.to_string()).collect::<Vec<_>>().join(" ")
}

fn classes(body: &str) -> String {
    let labels: Vec<_> = rule(body).inputs.remove(0).classes.into_iter().map(|class| class.label).collect();
    labels.join(" | ")
}

fn findings(body: &str) -> String {
    let all = rule(body).findings.into_iter().map(|finding| format!("{:?} {}", finding.kind, finding.label));
    all.collect::<Vec<_>>().join(", ")
}

#[track_caller]
fn each_gives(learn: impl Fn(&str) -> String, table: &[(&str, &str)]) {
    for (source, expected) in table {
        assert_eq!(learn(source), *expected, "{source}");
    }
}

#[test]
fn every_form_of_comparison_divides_the_values() {
    each_gives(
        classes,
        &[
            ("x < 18", "17 or less | 18 or more"),
            ("18 < x", "18 or less | 19 or more"),
            ("x <= -1", "-1 or less | 0 or more"),
            ("x > 9.99", "9.99 or less | over 9.99"),
            ("x.positive?", "0 or less | 1 or more"),
            ("x == 3", "3 | any other"),
            ("'a' != x", r#""a" | any other"#),
            ("x.between?(1, 5)", "1 to 5 | 0 or less, 6 or more"),
            ("(1...5).cover?(x)", "1 to 4 | 0 or less, 5 or more"),
            ("(1.0...5.0).include?(x)", "1.0 to under 5.0 | under 1.0, 5.0 or more"),
            ("(..5) === x", "5 or less | 6 or more"),
            ("%i[a b].include?(x)", ":a | :b | any other"),
            ("x.in?(%w[a])", r#""a" | any other"#),
            ("{ a: 1, 'b' => 2 }[x]", r#":a | "b" | any other"#),
            ("x.clamp(1, 5)", "1 to 5 | 0 or less, 6 or more"),
            (
                "case x when 1, 2 then 0 when 9..Float::INFINITY then 1 end",
                "1 | 2 | 8 or less, but not 1 or 2 | 9 or more",
            ),
            ("case x\nin 0 | 1..5 then 0\nend", "0 | 1 to 5 | -1 or less, 6 or more"),
            ("x ? 1 : 2", "truthy | false or nil"),
            ("x.nil? || x > 3", "3 or less | 4 or more | nil"),
        ],
    );
}

#[test]
fn fractions_are_suggested_where_only_they_reach_a_branch() {
    each_gives(
        |body| spell(&rule(body), Detail::Classes),
        &[
            ("x > 0 && x < 1", "0.0 0.5 1.0"),
            ("return 0 if x <= 0\nreturn 1 if x >= 1\nx", "0.0 0.5 1.0"),
            ("raise if y && 5 < x && x < 6", "5.0 5.5 6.0 true nil"),
            ("raise if x <= 5 || x >= 6", "5.0 5.5 6.0"),
            ("if x <= 5 then 0 elsif x >= 6 then 1 end", "5 6"),
            ("x > 5 || x < 6", "5 6"),
        ],
    );
}

#[test]
fn boundaries_mind_open_and_closed_ends() {
    each_gives(
        |body| spell(&rule(body), Detail::Boundaries),
        &[
            ("(10..20).cover?(x)", "9 10 15 20 21"),
            ("(10...20).cover?(x)", "9 10 14 19 20"),
            ("x > 10 && x < 20", "10 11 15 19 20"),
            ("(0.1..0.3).cover?(x)", "0.09 0.1 0.2 0.3 0.31"),
            ("case x when 570..590 then 1 when 590..620 then 2 end", "569 570 580 589 590 591 605 620 621"),
        ],
    );
}

#[test]
fn literals_are_read_as_ruby_reads_them() {
    each_gives(
        |list| spell(&rule(&format!("{list}.include?(x)")), Detail::Classes),
        &[
            ("[0x10, 0b11, 010, 1_000, -7 / 2, 2**4 + 1]", "-4 3 8 16 17 1000 1001"),
            ("[1e2, BigDecimal('0.5')]", "0.5 100.0 100.01"),
            (r#"['a\n', "a\n", ?b, "\u00e9", "other"]"#, r#""a\\n" "a\n" "b" "é" "other" "other2""#),
            (r#"[:"a b", :c?, nil]"#, r#":"a b" :c? nil :other"#),
        ],
    );
}

#[test]
fn a_constant_is_found_where_ruby_finds_it() {
    let constants = "LIMIT = 1\nmodule Limits\nLIMIT = 2\nAGES = (LIMIT..LIMIT * 5).freeze\nend";
    let rules = "class Top\ndef a(x) = x == LIMIT\nend\n\
                 class Mixed\ninclude Limits\ndef self.b(x) = x == LIMIT\nend\n\
                 class Own < Mixed\nLIMIT = 3\nclass << self\ndef c(x) = x == LIMIT || x == ::LIMIT\nend\nend\n\
                 def d(x) = Limits::AGES.cover?(x)";
    let sources = [rules, constants].map(|text| Source::parse(String::new(), text).unwrap());
    let methods = crate::methods(&sources).unwrap();
    let learned: Vec<_> =
        methods.iter().map(|method| format!("{} {}", method.name, spell(method, Detail::Classes))).collect();
    assert_eq!(learned, ["Top#a 1 2", "Mixed.b 2 3", "Own.c 1 3 4", "d 2 11"]);
}

#[test]
fn what_is_uncertain_is_listed_and_never_guessed() {
    for (source, unread) in [
        ("def a(x) = x > UNKNOWN", "x > UNKNOWN"),
        ("A = 1\nA = 2\ndef a(x) = x > A", "x > A"),
        ("A = B\nB = A\ndef a(x) = x > A", "x > A"),
        ("A = []\ndef a(x) = A.include?(x)", "A.include?(x)"),
        ("A = [1]\nA << b\ndef a(x) = A.include?(x)", "A.include?(x)"),
        ("A = { b: 1 }\ndef a(x) = A.key?(x)\ndef c(k) = A[k] = 2", "A.key?(x)"),
        ("def a(x, y) = x > y", "x > y"),
        ("def a(x) = x.size > 3", "x.size > 3"),
        ("def a(x) = x == \"#{b}\"", "x == \"#{b}\""),
        ("def a(x) = 'abc'.include?(x)", "'abc'.include?(x)"),
        ("def a(x) = x > 1 / 0", "x > 1 / 0"),
        ("def a(x) = x > 10**40", "x > 10**40"),
        ("def a(x)\nx -= 1\nx > 3\nend", "x > 3"),
        ("def a(x)\nlist.each { |x| return if x > 3 }\nend", "x > 3"),
        ("def a(x)\ncase x when /a/ then 1 end\nend", "case x when /a/"),
    ] {
        let method = read(source).unwrap().remove(0);
        assert!(method.inputs.is_empty(), "{source}");
        assert_eq!(method.unread.iter().map(|quote| &*quote.code).collect::<Vec<_>>(), [unread]);
    }
}

#[test]
fn gaps_and_overlaps_are_pointed_out() {
    each_gives(
        findings,
        &[
            ("if x < 10 then 1 elsif x > 10 then 2 end", "Gap 10"),
            ("return 1 if x < 10\nreturn 2 if 10 < x", "Gap 10"),
            ("a = 1 if x < 10\na = 2 if x > 10\na", "Gap 10"),
            ("raise unless x.is_a?(Numeric)\nif x < 10 then 1 elsif x > 10 then 2 end", "Gap 10"),
            ("return 0 if y || x > 99\nif x < 10 then 1 elsif x > 10 then 2 end", "Gap 10"),
            ("if x < 10 then raise elsif x > 10 then 2 end", "Gap 10"),
            ("case x when 1, 5 then 1 when 5..9 then 2 else 3 end", "Overlap 5"),
            ("case x when 1...5 then 1 when 8..9 then 2 end", "Gap 5 to 7"),
            ("case x when 0.0..0.5 then 1 when 0.6..1.0 then 2 end", "Gap over 0.5 to under 0.6"),
            ("case x when 570..590 then 1 when 590..620 then 2 else 3 end", "Overlap 590"),
            ("if x <= 10 then 1 elsif x >= 10 then 2 end", "Overlap 10"),
            ("if x < 20 then 1 elsif x < 10 then 2 end", "Overlap 9 or less"),
            ("case x when :a, :b then 1 when :b, :c then 2 end", "Overlap :b"),
        ],
    );
}

#[test]
fn sound_rules_have_no_finding() {
    for body in [
        "if x < 10 then 1 elsif x < 20 then 2 end",
        "if x < 10 then 1 elsif x > 10 then 2 else 3 end",
        "return 1 if x < 10\nreturn 2 if x > 10\n3",
        "return if x == 10\nlog\nif x < 10 then 1 elsif x > 10 then 2 end",
        "case x when 570...590 then 1 when 590..620 then 2 end",
        "case x when 1..5 then 1 when 6..9 then 2 end",
        "case x when 200 then 1 when 404 then 2 end",
        "raise if x < 0\nraise if x > 100",
        "return if x < 0\nreturn if x > 100\nlog if y",
        "if y\nreturn 1 if x < 10\nreturn 2 if x > 10\nend\n3",
        "ten = x == 10\nif x < 10 then 1 elsif ten then 2 elsif x > 10 then 3 end",
        "if x.odd?\nif x < 10 then 1 elsif x > 10 then 2 end\nend",
        "return 0 if [7, 99].include?(x)\nreturn 1 if x < 10",
        "return if x.nil? || x == :none\nreturn 1 if x",
        "a += 1 if x >= 10\na += 1 if x >= 20",
        "if x < 10 then 1 elsif x.even? then 2 elsif x > 10 then 3 end",
    ] {
        assert_eq!(findings(body), "", "{body}");
    }
}

#[test]
fn a_file_as_an_editor_saves_it_reads_the_same() {
    let method = read("\u{feff}def a(x)\r\n\r\n  x < 3\r\nend").unwrap().remove(0);
    assert_eq!((spell(&method, Detail::Classes).as_str(), method.line), ("2 3", 1));
}

#[test]
fn what_cannot_be_read_is_refused_with_its_place() {
    let method = |body: String| format!("\ndef a(x)\n{body}\nend");
    let list = format!("[{}].include?(x)\n", (0..7000).map(|n| format!("{n},")).collect::<String>());
    for (source, complaint) in [
        ("\n\nx = )".to_owned(), "rule.rb:3: cannot parse this Ruby"),
        (method(format!("{}x{}", "(".repeat(5000), ")".repeat(5000))), "rule.rb:3: the code is nested"),
        (method("return if x > 1\n".repeat(1001)), "rule.rb:2: a makes more than 1000 comparisons"),
        (method(list.repeat(3)), "more than 20000 values"),
    ] {
        let error = read(&source).unwrap_err().to_string();
        assert!(error.contains(complaint), "{error}");
    }
}

#[test]
fn constants_that_double_or_chain_without_end_are_left_unread() {
    for (first, next) in [("[1]", "A# + A#"), ("1", "A#")] {
        let chain: String =
            (0..300).map(|n| format!("A{} = {}\n", n + 1, next.replace('#', &n.to_string()))).collect();
        let methods = read(&format!("A0 = {first}\n{chain}def a(x) = [*A300].include?(x)")).unwrap();
        assert_eq!(methods[0].unread.len(), 1);
    }
}

#[test]
fn a_count_too_large_for_an_integer_is_still_given() {
    let count: Count = std::iter::repeat_n(Count::from(2), 200).product();
    assert_eq!((count.to_string().as_str(), count.is_over(usize::MAX)), ("about 1.6e60", true));
    assert_eq!([count, count].into_iter().sum::<Count>().to_string(), "about 3.2e60");
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 200,
        rng_seed: prop::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_rows_are_as_many_as_counted_and_all_differ(sizes in prop::collection::vec(1..5_usize, 1..5)) {
        let method = |(index, size)| format!("def m(p{index}) = {:?}.include?(p{index})\n", Vec::from_iter(0..size));
        let methods = read(&sizes.iter().copied().enumerate().map(method).collect::<String>()).unwrap();
        let columns = Columns::of(&methods, Detail::Classes);
        let rows: Vec<_> = columns.each_combination().collect();
        let distinct: std::collections::HashSet<_> = rows.iter().collect();
        let product: usize = sizes.iter().map(|size| size + 1).product();
        prop_assert_eq!((rows.len(), distinct.len()), (product, product));
        prop_assert_eq!(columns.combinations().to_string(), product.to_string());
        for (column, values) in columns.values().values().enumerate() {
            let used: Vec<&Value> = columns.each_value().map(|row| row[column]).collect();
            prop_assert!(values.iter().all(|value| used.contains(&value)));
        }
    }

    #[test]
    fn no_run_of_tokens_panics(tokens in prop::collection::vec(prop::sample::select(TOKENS), 0..9)) {
        for method in read(&format!("def a(x)\n{}\nend", tokens.join(" "))).unwrap_or_default() {
            prop_assert!(method.inputs.iter().all(|input| !input.values(Detail::Boundaries).is_empty()));
        }
    }
}

const TOKENS: &[&str] = &[
    "x",
    "x <",
    "x ==",
    "x > 1",
    "(5..1).cover?(x)",
    "(nil..nil) === x",
    "0",
    "-1.5",
    "9e22",
    "nil",
    "true",
    "'é'",
    "?\\é",
    "..",
    "&&",
    "||",
    "!",
    "if",
    "unless",
    "\n",
    "x ? 1 : 2",
    "case x when 1 then 2 end",
    "x in [*]",
    "return",
];
