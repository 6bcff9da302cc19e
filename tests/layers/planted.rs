//! Tiny crates with planted faults, which show that each check can fail.

use std::fs;

use crate::source::Crate;
use crate::{graph, imports_between_commands, leaks_from_distributed};

/// Writes the files, of which the first is the crate's root, and reads them as a crate.
fn read(files: &[(&str, &str)]) -> Crate {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    Crate::read(&folder.path().join(files[0].0))
}

#[test]
fn a_circle_through_files_folders_and_a_re_export_is_named_with_its_imports() {
    let source = read(&[
        ("lib.rs", "mod a; mod b; #[path = \"other.rs\"] mod c; pub use a::A;"),
        ("a.rs", "use crate::{b::{self, B as Bee}}; pub struct A;"),
        ("b/mod.rs", "mod inner; pub(crate) use self::inner::B;"),
        ("b/inner.rs", "pub struct B; fn f() { println!(\"{}\", crate::c::C); }"),
        ("other.rs", "use super::A; pub struct C;"),
    ]);
    let expected = "a -> b -> c -> a
    a uses `crate::b` of b
    b::inner uses `crate::c::C` of c
    c uses `super::A` of a";
    assert_eq!(graph::circles(&source), [expected]);
}

#[test]
fn circles_are_found_at_every_level_and_only_where_they_are() {
    let cases: [(&str, &[&str]); 11] = [
        ("mod a { use crate::b::B; } mod b {}", &[]),
        ("mod a { use crate::b::B; } mod b { use crate::a::*; }", &["a -> b -> a"]),
        ("mod m { mod a { use super::b::B; } mod b { use crate::m::a::A; } }", &["m::a -> m::b -> m::a"]),
        ("mod a { mod x { use crate::b::B; } mod y {} } mod b { use crate::a::y::Y; }", &["a -> b -> a"]),
        ("mod a { pub use crate::b::B; } mod b { fn f() { S { ..crate::a::new() } } }", &["a -> b -> a"]),
        // A child that uses its parent's item is in a circle only if the parent uses the child.
        ("mod m { struct M; mod a { use super::M; } fn f() { a::g() } }", &["m -> m::a -> m"]),
        ("mod m { struct M; mod a { use super::M; } pub use a::A; fn f(a: u8) {} }", &[]),
        ("mod m { struct M(A); mod a { use super::M; } pub use a::A; }", &["m -> m::a -> m"]),
        ("pub use run::run; mod run { use crate::b::B; } mod b { use crate::run; }", &["b -> run -> b"]),
        ("mod a { use crate::b::B; } mod b { #[cfg(test)] mod tests { use crate::a::A; } }", &[]),
        ("mod a { use crate::b::B; } mod b { /** [`crate::a`] */ use time::time; use other::a::A; }", &[]),
    ];
    for (text, expected) in cases {
        let circles = graph::circles(&read(&[("lib.rs", text)]));
        let names: Vec<_> = circles.iter().map(|circle| circle.lines().next().unwrap()).collect();
        assert_eq!(names, expected, "{text}");
    }
}

#[test]
fn a_command_that_imports_another_is_found() {
    let text = "mod cli {} mod commands { use a::A; mod a { use crate::cli::C; mod x { use super::A; } }
                                          mod b { use super::a::A; } }";
    let found = imports_between_commands(&read(&[("main.rs", text)]));
    assert_eq!(found, ["commands::b uses `super::a::A` of commands::a"]);
}

#[test]
fn a_core_that_knows_of_distributed_runs_is_found() {
    let text = "pub use distributed::Node; mod distributed { use qa_redis::Client; }
                mod error { struct E(qa_redis::Error); } mod queue { use crate::Node; }";
    let found = leaks_from_distributed(&read(&[("lib.rs", text)]));
    assert_eq!(found, ["error mentions qa_redis", "queue uses `crate::Node` of distributed"]);
}
