//! The stacks here are as Ruby 2.3, 3.1 and 4.0 print them.

use super::*;

fn failure(class: &str, source: &str, stack: &[&str]) -> Exception {
    let frames = stack.iter().map(|line| parse_frame(line).unwrap_or_else(|| panic!("no frame: {line}")));
    Exception {
        class: class.into(),
        source: Some(source.into()),
        frames: frames.collect(),
        ..Default::default()
    }
}

fn of(stack: &[&str]) -> Fingerprint {
    fingerprint(&failure("RuntimeError", "raise 'x'", stack))
}

fn imported(class: &str, stack: &[&str]) -> Fingerprint {
    let backtrace = stack.iter().map(|&line| line.into()).collect();
    fingerprint(&Exception { class: class.into(), backtrace, ..Default::default() })
}

/// The digest is `sha256sum` of the text that docs/reference/archive.md shows.
#[test]
fn digests_are_fixed() {
    let stack = ["lib/cart.rb:9:in 'Cart#total'", "spec/cart_spec.rb:4:in 'block (2 levels) in <main>'"];
    let digest = fingerprint(&failure("KeyError", "prices.fetch(item)", &stack));
    assert_eq!(digest.as_str(), "292ad952978d23511fc70c25e22c7a141d77846fbf1c0a99b66d2740b4e1dd7d");
}

#[test]
fn class_source_file_and_method_each_count() {
    let digests: IndexSet<_> = [
        failure("A", "x", &["lib/a.rb:1:in `m'"]),
        failure("B", "x", &["lib/a.rb:1:in `m'"]),
        failure("A", "y", &["lib/a.rb:1:in `m'"]),
        failure("A", "x", &["app/a.rb:1:in `m'"]),
        failure("A", "x", &["lib/a.rb:1:in `n'"]),
        failure("A", "x", &["lib/a.rb:1:in `m'", "lib/a.rb:5:in `caller'"]),
        failure("A", "x", &["/g/gems/pg-1.0/lib/pg.rb:1:in `exec'", "lib/a.rb:1:in `m'"]),
        failure("A", "x", &["/g/gems/pg-1.0/lib/pg.rb:1:in `connect'", "lib/a.rb:1:in `m'"]),
    ]
    .iter()
    .map(fingerprint)
    .collect();
    assert_eq!(digests.len(), 8);
}

#[test]
fn lines_indentation_messages_and_addresses_do_not() {
    let mut moved = failure("#<Class:0x00007f135f9e1e38>", "  x", &["./a.rb:70:in `m'"]);
    moved.message = "id 7".into();
    assert_eq!(
        fingerprint(&moved),
        fingerprint(&failure("#<Class:0x000000054bc2d8>", "x", &["a.rb:1:in `m'"]))
    );
}

#[test]
fn rubies_agree() {
    let old = of(&[
        "a.rb:9:in `Integer'",
        "a.rb:9:in `rescue in block in bar'",
        "a.rb:7:in `block in bar'",
        "<internal:kernel>:90:in `tap'",
        "a.rb:6:in `bar'",
        "(eval):1:in `block in <main>'",
        "/usr/lib/ruby/3.1.0/forwardable.rb:238:in `fwd'",
        "a.rb:3:in `initialize'",
        "t.rb:13:in `new'",
        "t.rb:13:in `block (2 levels) in <top (required)>'",
    ]);
    let new = of(&[
        "a.rb:9:in 'Kernel#Integer'",
        "a.rb:9:in 'block in M::Foo.bar'",
        "a.rb:6:in 'Kernel#tap'",
        "a.rb:6:in 'M::Foo.bar'",
        "(eval at /src/a.rb:15):1:in 'block in <main>'",
        "a.rb:3:in 'M::Foo#initialize'",
        "t.rb:13:in 'block (2 levels) in <main>'",
    ]);
    assert_eq!(old, new);
}

#[test]
fn installations_agree() {
    let at = |folder: &str| of(&[&format!("{folder}/net/http.rb:4:in `get'"), "a.rb:1:in `m'"]);
    for folder in
        ["/usr/lib/ruby/vendor_ruby", "/home/a/gems/net-http-0.4.1/lib", "vendor/bundle/gems/x-1/lib"]
    {
        assert_eq!(at(folder), at("/usr/lib/ruby/3.1.0"), "{folder}");
    }
}

#[test]
fn generated_names_agree() {
    for (one, other) in [
        ("_app_views_a_html_erb__4412_7060", "block in _tmp_x_app_views_a_html_erb___981_12"),
        ("__tilt_1240", "Tilt::CompiledTemplates#__tilt_80"),
        ("test_0006_adds 1.5", "Cart::total#test_0011_adds 1.5"),
        ("_callback_before_17", "_callback_before_4"),
        ("q", "#<Class:0x00007f135f9e1e38>#q"),
    ] {
        assert_eq!(names::method(one), names::method(other));
    }
    assert_ne!(names::method("test_1"), names::method("test_2"));
}

#[test]
fn a_loop_times_out_with_one_fingerprint() {
    let timeout = |source, stack| fingerprint(&failure("QA::Timeout", source, stack));
    let in_test =
        timeout("n += 1", &["t.rb:5:in `block in test_a'", "t.rb:4:in `loop'", "t.rb:4:in `test_a'"]);
    assert_eq!(in_test, timeout("sleep 1", &["lib/a.rb:2:in `poll'", "t.rb:6:in `test_a'"]));
    assert_ne!(in_test, timeout("n += 1", &["t.rb:9:in `test_b'"]));
}

#[test]
fn the_timeout_library_agrees_across_rubies() {
    let old =
        ["t.rb:3:in `sleep'", "t.rb:3:in `poll'", "/lib/ruby/timeout.rb:1:in `timeout'", "t.rb:8:in `a'"];
    let new = ["/lib/ruby/timeout.rb:40:in 'Timeout::Error.handle_timeout'", "t.rb:8:in 'T#a'"];
    assert_eq!(
        fingerprint(&failure("Timeout::Error", "sleep", &old)),
        fingerprint(&failure("Timeout::Error", "Timeout.timeout(1) { poll }", &new))
    );
}

#[test]
fn a_stack_can_overflow_anywhere_in_its_cycle() {
    let overflow = |skip, source| {
        let cycle = ["a.rb:2:in `ping'", "a.rb:5:in `pong'"].into_iter().cycle().skip(skip).take(40);
        fingerprint(&failure("SystemStackError", source, &cycle.collect::<Vec<_>>()))
    };
    assert_eq!(overflow(0, "pong"), overflow(1, "ping"));
}

#[test]
fn deaths_without_frames_differ_by_class_and_file() {
    let death = |class: &str, file: &str| {
        fingerprint(&Exception { class: class.into(), file: Some(file.into()), ..Default::default() })
    };
    assert_ne!(death("QA::Signal::SEGV", "a.rb"), death("QA::Signal::KILL", "a.rb"));
    assert_ne!(death("QA::Exit", "a.rb"), death("QA::Exit", "b.rb"));
}

#[test]
fn other_languages_keep_names_and_lose_places() {
    for [one, moved, other] in [
        ["at a.B.lambda$c$0(B.java:3)", "\tat app//a.B.lambda$c$1(B.java:9)", "at a.B.d(B.java:3)"],
        ["at f (/ci/1/a.js:3:1)", "at async f (/ci/2/a.js:8:4)", "at g (/ci/1/a.js:3:1)"],
        [r#"File "/1/a.py", line 3, in f"#, r#"File "/2/a.py", line 4, in f"#, "b.py:3: in f"],
        [r"at A.B.C() in C:\1\B.cs:line 3", "at A.B.C() in /2/B.cs:line 5", "at A.B.D() in /2/B.cs:line 5"],
        ["/1/ATest.php:3", "/2/ATest.php:4", "/1/BTest.php:3"],
    ] {
        assert_eq!(imported("E", &[one]), imported("E", &[moved]), "{one}");
        assert_ne!(imported("E", &[one]), imported("E", &[other]), "{one}");
    }
}

#[test]
fn imported_stacks_lose_the_framework() {
    let own = "at a.BTest.adds(BTest.java:3)";
    let whole = ["at org.junit.Assert.fail(Assert.java:88)", own, "at sun.reflect.X.invoke0(Native Method)"];
    assert_eq!(imported("E", &whole), imported("E", &[own]));
}
