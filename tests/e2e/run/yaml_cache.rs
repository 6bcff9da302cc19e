//! The cache of parsed YAML never changes what a suite reads.

use super::samples::fresh_specs;
use crate::support::Project;

/// Its example prints `expression` of the data in a large YAML file that begins with `head`, and whether it was parsed.
fn project(head: &str, expression: &str) -> Project {
    let example = format!(
        "require 'yaml'
         it 'prints' do
           parsed = false
           trace = TracePoint.new(:call) {{ |point| parsed = true if point.method_id == :parse_stream }}
           data = trace.enable {{ YAML.unsafe_load_file('data.yml', symbolize_names: true, freeze: true) }}
           print {expression}, parsed ? ' parsed' : ' cached'
         end"
    );
    fresh_specs(&[&example]).file("data.yml", &yaml(head))
}

fn yaml(head: &str) -> String {
    format!("{head}\ntwice: [same, same]\nfiller: {}\n", "é".repeat(5000))
}

fn printed(project: &Project) -> String {
    let run = project.run("rspec");
    run.never_says("warning");
    run.expect(0, "1 pass").test("prints").output()
}

#[test]
fn plain_data_is_parsed_once_for_each_text() {
    let project =
        project("a: &a [one, 2.5]\nb: *a", "[data[:a], data[:a].equal?(data[:b]), Ractor.shareable?(data)]");
    assert_eq!(printed(&project), r#"[["one", 2.5], true, true] parsed"#);
    assert_eq!(printed(&project), r#"[["one", 2.5], true, true] cached"#);

    project.sh("cp -p data.yml old").exits(0);
    project.write("data.yml", &yaml("a: &a [two, 2.5]\nb: *a"));
    project.sh("touch -r old data.yml").exits(0);
    assert_eq!(printed(&project), r#"[["two", 2.5], true, true] parsed"#);

    project.sh("for entry in .qa/compiled/*/*.data; do truncate -s -9 $entry; done").exits(0);
    assert_eq!(printed(&project), r#"[["two", 2.5], true, true] parsed"#);
}

#[test]
fn tags_and_times_are_always_parsed() {
    for (head, expected) in
        [("a: !ruby/range 1..2", "Range parsed"), ("a: 2020-01-01 10:00:00", "Time parsed")]
    {
        let project = project(head, "data[:a].class");
        assert_eq!([printed(&project), printed(&project)], [expected; 2]);
    }
}

#[test]
fn a_repeated_text_is_parsed_twice_and_each_caller_gets_its_own_data() {
    let example = r#"require 'yaml'
        TEXT = "a: &a [one]\nb: *a\nfiller: #{'x' * 2000}"
        it 'prints' do
          parses = 0
          TracePoint.new(:call) { |point| parses += 1 if point.method_id == :parse_stream }.enable do
            4.times { expect(YAML.safe_load(TEXT, aliases: true)['b'] << 'two').to eq(%w[one two]) }
          end
          expect { YAML.safe_load(TEXT) }.to raise_error(Psych::BadAlias)
          expect(YAML.method(:safe_load).parameters).to include(%i[req yaml], %i[key aliases])
          print parses
        end"#;
    assert_eq!(printed(&fresh_specs(&[example])), "2");
}
