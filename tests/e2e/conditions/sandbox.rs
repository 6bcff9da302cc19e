//! `--sandbox network`. Every connection here is to a server that the test started on loopback.

use std::net::TcpListener;
use std::os::unix::net::UnixListener;

use crate::support::{Project, QA, Ruby};

const OUTSIDE_SPEC: &str = r#"
    require "net/http"
    require "resolv-replace" if RUBY_VERSION < "3.4"
    RSpec.describe "a server outside" do
      port = Integer(ENV["PORT"])
      it "is reached by TCPSocket" do
        socket = (TCPSocket.new("127.0.0.1", port) rescue nil)
        expect(socket).not_to be_nil
      end
      it("is reached by Socket.tcp") { Socket.tcp("127.0.0.1", port, connect_timeout: 60) {} }
      it("is reached by Socket") { Socket.new(:INET, :STREAM).connect(Socket.sockaddr_in(port, "127.0.0.1")) }
      it("is reached by Net::HTTP") { Net::HTTP.start("127.0.0.1", port) {} }
      it("is reached by its Unix socket") { UNIXSocket.new(ENV["SOCKET"]).close }
    end
"#;

/// Each waits, holding the port, until the other has it too.
const SAME_PORT_SPEC: &str = r##"
    require "socket"
    RSpec.describe __FILE__ do
      it "has the port to itself" do
        server = TCPServer.new("127.0.0.1", 4567)
        TCPSocket.new("127.0.0.1", 4567).close
        File.write("#{ENV["MEETING"]}/#{File.basename(__FILE__)}", "")
        sleep 0.01 until Dir["#{ENV["MEETING"]}/*_spec.rb"].size == 2
        expect(Process.uid.to_s).to eq(ENV["OWN_UID"])
        server.close
      end
    end
"##;

test_on_every_ruby!(a_server_outside_is_out_of_reach_and_each_attempt_is_reported);
fn a_server_outside_is_out_of_reach_and_each_attempt_is_reported(ruby: &Ruby) {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = server.local_addr().unwrap();
    let project = Project::new().on(ruby).file("spec/a_spec.rb", OUTSIDE_SPEC);
    let socket = project.outside("socket");
    let _unix_server = UnixListener::bind(&socket).unwrap();
    let project = project.env("PORT", address.port().to_string()).env("SOCKET", socket).env("RUBYOPT", "-w");
    project.run("rspec").expect(0, "5 pass");

    let run = project.run("rspec --sandbox network");
    run.expect(1, "1 pass, 1 fail, 3 error").says("sandbox network").never_says("qa_tool");
    let line = format!("qa: in the network sandbox, {address} could not be reached (Errno::ECONNREFUSED)\n");
    for test in &run.tests {
        assert_eq!(test.output(), if test.status() == "pass" { "" } else { &line }, "{}", test.label());
    }
    assert!(run.end()["extra"]["rerun"].as_str().unwrap().contains("--sandbox network"));
}

fn two_on_one_port() -> Project {
    let project =
        Project::new().file("spec/a_spec.rb", SAME_PORT_SPEC).file("spec/b_spec.rb", SAME_PORT_SPEC);
    let meeting = project.outside("tmp");
    project.env("MEETING", meeting)
}

const RUN_BOTH: &str = "rspec --sandbox network --preload once --jobs 2 --timeout 60";

#[test]
fn each_worker_has_its_own_loopback_also_inside_another_namespace() {
    for launcher in ["OWN_UID=$(id -u)", "OWN_UID=0 unshare -rn"] {
        two_on_one_port().sh(&format!("{launcher} qa {RUN_BOTH}")).exits(0).says("2 passed");
    }
}

#[test]
fn it_needs_no_root_and_keeps_the_uid() {
    let launcher = "OWN_UID=1234 unshare --user --map-user=1234 --map-group=1234";
    two_on_one_port().sh(&format!("{launcher} {QA} {RUN_BOTH}")).exits(0).says("2 passed");
}

#[test]
fn a_system_that_refuses_namespaces_stops_the_run() {
    // A user that its namespace has no number for may make no other.
    let output = two_on_one_port().sh(&format!("unshare --user qa {RUN_BOTH}"));
    output.exits(70).says("Linux refused a network namespace").says("unshare -rn true");
}
