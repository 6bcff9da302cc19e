//! Passwords, TLS, and command lines that are wrong.

use super::redis::{PASSWORD, Redis};
use crate::support::Project;

fn project() -> Project {
    Project::new().file("spec/a_spec.rb", r#"RSpec.describe("A") { it("runs") {} }"#)
}

#[test]
fn tls_is_used_only_with_a_certificate_that_is_trusted() {
    let folder = Project::new();
    let request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
    let script = format!(
        "{request} -subj /CN=other -keyout other.key -out other.pem && \
         {request} -subj /CN=authority -keyout ca.key -out ca.pem && \
         {request} -subj /CN=redis -keyout redis.key -out redis.pem -CA ca.pem -CAkey ca.key \
           -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
    );
    folder.sh(&script).exits(0);
    let flags =
        "--port 0 --tls-port PORT --tls-cert-file redis.pem --tls-key-file redis.key --tls-auth-clients no";
    let redis = Redis::with(folder, flags);
    let queue = format!("--queue {} --build 1", redis.url().replace("redis:", "rediss:"));
    let trusting = |authority| project().env("SSL_CERT_FILE", redis.folder.path(authority));

    trusting("other.pem").qa(&format!("rspec {queue}")).exits(64).says("certificate that is not trusted");
    trusting("ca.pem").run(&format!("rspec {queue}")).expect(0, "1 pass");
    trusting("ca.pem").run(&format!("collect {queue}")).expect(0, "1 pass");
}

#[test]
fn a_user_needs_no_more_rights_than_the_manual_gives() {
    let (redis, project) = (Redis::start(), project());
    redis.ask("acl setuser qa on >another-secret ~qa:* +@all -@dangerous");
    let queue = format!("--queue redis://qa:another-secret@127.0.0.1:{}/3 --build 1", redis.port);

    project.run(&format!("rspec {queue}")).expect(0, "1 pass");
    project.run(&format!("collect {queue}")).expect(0, "1 pass");
}

#[test]
fn a_wrong_command_line_is_explained_without_its_password() {
    let (redis, project) = (Redis::start(), project());
    let (url, host) = (redis.url(), format!("127.0.0.1:{}", redis.port));
    for (words, complaint) in [
        (format!("rspec --queue redis://{host} --build 1"), "wants a password"),
        (format!("collect --queue redis://:not-sesame@{host} --build 1"), "did not accept"),
        (format!("rspec --queue redis://:{}@{host} --build 1", PASSWORD[1]), "%2F"),
        (format!("rspec --queue {url}"), "--queue needs --build"),
        (format!("rspec --queue {url} --build ''"), "it is empty"),
        (format!("rspec --queue {url} --build 1 --shard 1/2"), "Give only one"),
        (format!("rspec --queue {url} --build 1 --lease 0"), "a lease lasts"),
        (format!("collect --queue {url} --build 1 --retries 2"), "--retries is for the nodes"),
        (format!("collect {url}"), "takes only flags"),
        ("rspec --build 1".to_owned(), "--build needs --queue"),
        ("collect".to_owned(), "needs the --queue and --build"),
    ] {
        project.qa(&words).exits(64).says(complaint).never_says("sesame");
    }
}
