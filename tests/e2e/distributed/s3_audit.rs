//! `--audit-dir s3://…`.

use super::s3::{Health, S3};

#[test]
#[ignore = "needs an S3 server, which script/test starts"]
fn every_artifact_is_uploaded_and_those_of_a_bad_day_follow() {
    let s3 = S3::open();
    let node = s3.node().env("QA_ARCHIVE", "false");
    let audit = |build: &str| node.run(&format!("rspec --audit-dir '{}/{build}'", s3.address));
    s3.turn(Health::Down);
    audit("build 1").expect(0, "1 pass").says("The files are kept in");

    s3.turn(Health::Up);
    node.qa(&format!("rspec --audit-dir '{}/build 1' -- --no-such-flag", s3.address)).exits(64);
    node.run(&format!("rspec --shard 1/2 --audit-dir {}/2/", s3.address))
        .expect(0, "1 pass")
        .never_says("cannot");
    node.run("rspec --audit-dir here").expect(0, "1 pass");
    let local = node.sh("LC_ALL=C ls here");
    let under =
        |folder: &str| local.lines().iter().map(|name| format!("{folder}/{name}")).collect::<Vec<_>>();
    assert_eq!(s3.names(), [under("2/shard-1-of-2"), under("build 1")].concat());

    let page = String::from_utf8(s3.get("2/shard-1-of-2/report.html", &["--include"])).unwrap();
    assert!(page.contains("Content-Type: text/html") && page.contains("</html>"));
    assert_eq!(node.sh("ls -A .qa/s3/audits; ls -d s3:*").stdout, "");
}
