//! A store that fails, objects that are damaged, and credentials that must not get out.

use std::time::Duration;
use std::{fs, thread};

use super::s3::{Health, S3};
use super::s3_history::{import, run_count};
use crate::support::{QA, wait_until};

#[test]
#[ignore = "needs an S3 server, which script/test starts"]
fn tests_run_while_the_store_is_down_or_hangs_and_their_runs_follow_later() {
    let s3 = S3::open();
    let node = s3.node();
    s3.turn(Health::Down);
    node.qa("flaky").exits(70).says(&format!("cannot read {}", s3.address));
    node.run("rspec").expect(0, "1 pass").says("The tests run all the same").says("1 run is kept");
    node.qa("flaky").exits(0).says("Only the runs cached on this machine");
    node.qa("flaky --check").exits(70);
    node.qa("prune --days 0").exits(70).says("cannot prune");
    import(&node, "2001-01-01").exits(70).says("2 runs are kept");

    s3.turn(Health::Hanging);
    node.sh("BREAK=1 QA_S3_TIMEOUT=0.3 qa rspec").exits(1).says("did not answer").says("3 runs are kept");
    assert_eq!(s3.names(), [""; 0]);

    s3.turn(Health::Up);
    node.run("rspec").expect(0, "1 pass").never_says("warning");
    let other = s3.node();
    assert_eq!(run_count(&other), 4);
    other.qa("flaky --check").exits(1).says("Cart adds");
}

#[test]
#[ignore = "needs an S3 server, which script/test starts"]
fn a_store_that_is_slow_but_alive_is_waited_for() {
    let s3 = S3::open();
    let node = s3.node();
    s3.turn(Health::Down);
    import(&node, "2001-01-01").exits(70);
    s3.turn(Health::Busy);
    let sending = node.spawn(node.command(QA).arg("runs").env("QA_S3_TIMEOUT", "6"));
    assert!(wait_until(|| s3.has_heard("HEAD /")));
    // What is under test is that a time limit passes with no effect.
    thread::sleep(Duration::from_secs(4));
    s3.turn(Health::Up);
    sending.wait().exits(0).never_says("warning");
    assert_eq!(s3.names().len(), 1);
}

#[test]
#[ignore = "needs an S3 server, which script/test starts"]
fn damaged_objects_are_named_and_foreign_ones_are_left_alone() {
    let s3 = S3::open();
    let (writer, reader) = (s3.node(), s3.node());
    for year in 2001..2005 {
        import(&writer, &format!("{year}-01-01")).exits(0);
    }
    let names = s3.names();
    let [cut, swapped, sound] = [0, 1, 3].map(|index| s3.get(&names[index], &[]));
    s3.put(&names[0], &cut[..cut.len() - 4]);
    s3.put(&names[1], &sound);
    s3.put(&names[2], b"");
    s3.put("runs/backup/archive.tapj.gz", &sound);
    s3.put("README", b"ours");

    let listed = reader.qa("runs");
    names[..3].iter().for_each(|name| _ = listed.exits(0).says(&format!("{}/{name}: ", s3.address)));
    listed.never_says("backup").never_says("README");
    assert_eq!(run_count(&reader), 1);
    s3.put(&names[1], &swapped);
    assert_eq!(run_count(&reader), 2);
}

#[test]
#[ignore = "needs an S3 server, which script/test starts"]
fn credentials_are_in_nothing_that_qa_prints_keeps_or_sends() {
    let s3 = S3::open();
    let leaky = "
        warn ENV.to_h.values.join(' ')
        RSpec.describe('Leak') do
          it(\"knows #{ENV['AWS_ACCESS_KEY_ID']}\") do
            innocent = ENV['AWS_SECRET_ACCESS_KEY']
            puts innocent
            begin
              raise innocent
            rescue RuntimeError
              expect(innocent).to eq('')
            end
          end
        end";
    let node = s3.node().file("spec/cart_spec.rb", leaky);
    let run = node.run(&format!("rspec --retries 1 --audit-dir {}/audit", s3.address));
    run.expect(1, "1 fail").says("[hidden]");
    let (key, secret) = (&s3.key, &s3.secret);
    let refused = node.sh("AWS_SECRET_ACCESS_KEY=$AWS_SECRET_ACCESS_KEY-old qa rspec");
    refused.exits(1).says("SignatureDoesNotMatch").says("1 run is kept");
    let inline = node.qa(&format!("runs --archive s3://{key}:{secret}@qa-test/a"));
    inline.exits(64).says("AWS_SECRET_ACCESS_KEY");

    let mut texts = vec![run.text(), refused.text(), inline.text(), format!("{:?}", run.documents)];
    for name in s3.names() {
        fs::write(node.outside("object"), s3.get(&name, &[])).unwrap();
        texts.push(node.sh("gzip --decompress --force < ../object").exits(0).text());
    }
    let files = walkdir::WalkDir::new(node.path(".qa/s3")).into_iter().flatten();
    texts.extend(
        files.filter_map(|file| Some(String::from_utf8_lossy(&fs::read(file.path()).ok()?).into_owned())),
    );
    assert!(texts.iter().filter(|text| text.contains("knows [hidden]")).count() > 5);
    for text in texts {
        assert!(!text.contains(key) && !text.contains(secret), "{text:.3000}");
    }
}
