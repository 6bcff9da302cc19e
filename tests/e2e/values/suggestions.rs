//! What `qa values` prints without running anything.

use serde_json::json;

use super::assert_shown_in;
use crate::support::Project;

/// Inputs of 2, 4, 3 and 6 values, of which `member` is in both methods.
const SHOP: &str = "
    abort 'this file was run'
    def discount(member, age) = member && (age < 18 || age.between?(30, 64))
    def postage(member, size, zone) = member || %i[s m].include?(size) || [1, 2, 3, 4, 5].include?(zone)
";

#[test]
fn the_worked_example_is_as_documented() {
    let project = Project::fixture("values");
    assert_shown_in("values.md", project.qa("values lib/loan.rb").exits(0));
    assert_shown_in("values.md", project.qa("values lib/loan.rb --cases each").exits(0));
    assert!(!project.exists(".qa"));
}

#[test]
fn json_is_an_array_of_methods_with_their_inputs() {
    let methods = Project::fixture("values").qa("values lib --format json --boundaries").exits(0).json();
    assert_eq!(methods[0]["name"], "Loan#rate");
    assert_eq!(
        methods[0]["inputs"],
        json!({ "score": [569, 570, 580, 589, 590, 591, 605, 620, 621], "first_home": [true, false] })
    );
    assert_eq!(
        [&methods[1]["findings"][0]["kind"], &methods[1]["findings"][0]["value"]],
        [&json!("gap"), &json!(10)]
    );
    assert_eq!(methods[1]["unread"], json!([{ "line": 18, "code": "promotion?" }]));
}

#[test]
fn each_level_has_as_many_rows_as_the_report_counts() {
    let project = Project::new().file("shop.rb", SHOP);
    let report = project.qa("values shop.rb");
    report.exits(0).says("8 + 36").says("2 × 4 × 3 × 6");
    for (level, count) in [("each", 6), ("method", 44), ("all", 144)] {
        let line =
            report.lines().into_iter().find(|line| line.contains(&format!("--cases {level}"))).unwrap();
        assert!(line.contains(&format!(" {count} tests")), "{line}");
        let rows = project.qa(&format!("values shop.rb --cases {level} --format json")).exits(0).json();
        assert_eq!(rows.as_array().unwrap().len(), count);
        assert_eq!(
            project.qa(&format!("values shop.rb --cases {level} --format csv")).lines().len(),
            count + 1
        );
    }
    let first = json!({ "member": true, "age": 17, "size": ":s", "zone": 1, "expected": null });
    assert_eq!(project.qa("values shop.rb --cases all --format json").json()[0], first);
}

#[test]
fn an_absurd_number_of_cases_is_refused_with_its_count() {
    let rules: String = (0..40).map(|n| format!("def a{n}(p{n}) = p{n} > 1\n")).collect();
    let project = Project::new().file("a.rb", &rules);
    let output = project.qa("values a.rb --cases all");
    assert_eq!(output.exits(64).says("1099511627776 cases").stdout, "");
    assert_eq!(project.qa("values a.rb --cases each").exits(0).lines().len(), 3);
}

#[test]
fn csv_holds_no_formula_and_keeps_each_case_on_a_line() {
    let rule =
        r#"def -(expected) = [-1, "=1+1", "@a", "a\tb\n", "007", "nil", "a,b", "\e[0m"].include?(expected)"#;
    let project = Project::new().file("a.rb", rule);
    assert_eq!(
        project.qa("values a.rb --cases method --format csv").exits(0).lines(),
        [
            "method,expected,expected_",
            r#""""-""",-1,"#,
            r#""""-""",0,"#,
            r#""""-""","""=1+1""","#,
            r#""""-""","""@a""","#,
            r#""""-""","""a\tb\n""","#,
            r#""""-""","""007""","#,
            r#""""-""","""nil""","#,
            r#""""-""","a,b","#,
            r#""""-""","""\u{1b}[0m""","#,
        ]
    );
    project.qa("values a.rb --format csv").exits(0).says("\n'-,expected,'-1,-1\n");
    project.qa("values a.rb").exits(0).never_says("\x1b");
}

#[test]
fn a_file_that_cannot_be_read_is_named_and_spoils_the_status() {
    let deep = format!("def a(x)\n{}{}", "if x\n".repeat(2000), "end\n".repeat(2001));
    let project = Project::fixture("values").file("lib/broken.rb", "def a(x\n  x >").file("deep.rb", &deep);
    project.qa("values lib").exits(64).says("lib/broken.rb:1: cannot parse").says("Loan#rate");
    assert_eq!(project.qa("values lib --cases each").exits(64).stdout, "");
    project.qa("values deep.rb").exits(64).says("nested more than 400 deep");
    project.qa("values gone.rb").exits(64).says("cannot read gone.rb");
    project.qa("values spec --cases each").exits(64).says("no method in these files");
}

#[test]
fn the_deepest_code_that_is_allowed_fits_the_stack() {
    let source = format!("def a(x)\n{}x > 1{}\nend", "!".repeat(200), " && x > 1".repeat(190));
    let nested = format!("def b(x)\n{}x > 1{}\nend", "[".repeat(390), "]".repeat(390));
    let project = Project::new().file("a.rb", &source).file("b.rb", &nested);
    project.qa("values a.rb b.rb").exits(0).says("2 or more");
}

#[test]
fn ruby_agrees_with_all_that_is_said_of_random_rules() {
    let held = Project::fixture("random_rules").sh("ruby judge.rb 1 400").exits(0).json();
    let times: Vec<_> = held.as_object().unwrap().values().map(|times| times.as_u64().unwrap()).collect();
    assert!(times.len() == 9 && times.iter().all(|&times| times >= 20), "{held}");
}
