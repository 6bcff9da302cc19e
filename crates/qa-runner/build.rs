//! The Ruby source is embedded in the binary, so a change to it is a reason to build again.

fn main() {
    println!("cargo::rerun-if-changed=../../ruby/lib");
}
