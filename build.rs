//! Rebuilds the crate when an embedded kernel changes, which `include_dir!` cannot track itself.

fn main() {
    println!("cargo::rerun-if-changed=cuda");
}
