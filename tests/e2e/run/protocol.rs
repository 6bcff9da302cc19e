//! What qa and its workers say to each other.

use crate::support::Project;

#[test]
fn the_debug_log_shows_decisions_commands_and_messages() {
    let project = Project::new().file("spec/a_spec.rb", "RSpec.describe('A') { it('b') {} }");
    project.qa("rspec").exits(0).never_says("DEBUG");
    project.sh("QA_LOG=loud qa rspec").exits(64).says("QA_LOG is loud");
    let logged = project.sh("QA_LOG=debug qa rspec");
    for line in ["planned the run", "sent Load { files: [\"spec/a_spec.rb\"] }", "received Passed("] {
        assert!(logged.exits(0).stderr.contains(line) && !logged.stdout.contains(line), "{line}: {logged}");
    }
}

#[test]
fn a_line_that_is_no_message_makes_the_run_red() {
    let spec = "
        RSpec.describe 'A' do
          it 'writes to a pipe of qa' do
            pipes = ObjectSpace.each_object(File).reject(&:closed?)
            pipes.find { |pipe| pipe.path.end_with?('.messages') }.puts('hello')
          end
        end";
    let run = Project::new().file("spec/a_spec.rb", spec).run("rspec");
    let error = run.expect(1, "1 pass, 1 error").test("qa's protocol");
    assert!(error.message().contains("\"hello\""), "{}", run.output);
}
