//! Imports point only downward: between a crate's layers, and between the folders inside each.

mod graph;
mod paths;

use std::path::Path;

use graph::Imports;

/// Each crate's layers, from the top down.
const LAYERS: [(&str, &[&str]); 2] = [
    (
        "muster-proto",
        &[
            "__private",
            "member",
            "storage",
            "replication",
            "rollback",
            "session",
            "input",
            "world",
            "schema",
            "link",
            "directory",
            "base",
        ],
    ),
    (
        "muster-net",
        &[
            "__private",
            "server",
            "session",
            "storage",
            "discovery",
            "transport",
            "platform",
        ],
    ),
];

fn check(name: &str) {
    let (_, layers) = LAYERS.iter().find(|it| it.0 == name).unwrap();
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../crates/{name}/src"));
    let imports = Imports::read(&source);
    let faults = [imports.against(layers), imports.cycles()].concat();
    assert!(faults.is_empty(), "in {name}:\n{}", faults.join("\n"));
}

#[test]
fn the_protocol_keeps_to_its_layers() {
    check("muster-proto");
}

#[test]
fn the_facade_keeps_to_its_layers() {
    check("muster-net");
}

#[test]
fn a_cycle_between_folders_is_found_however_it_is_written() {
    for back in [
        "use crate::a::x::X;",
        "use super::super::{a::{self, x}};",
        "fn f() { assert!(crate::a::x::X); }",
        "use crate::X;",
    ] {
        let imports = Imports::of(&[
            ("lib", "pub use a::x::X;"),
            ("a/mod", ""),
            ("a/x", "use crate::b::Y;"),
            ("b/mod", "pub use y::Y;"),
            ("b/y", back),
        ]);
        let cycle = "a cycle between folders: a/x imports b/y, and b/y imports a";
        assert!(imports.cycles()[0].starts_with(cycle), "{back}");
        assert!(imports.against(&["a", "b"])[0].starts_with("b/y imports a"));
    }
}

#[test]
fn a_folder_and_the_file_above_it_can_form_a_cycle() {
    let files = |inner| {
        [
            ("lib", ""),
            ("a/mod", "use b::B;"),
            ("a/b/mod", ""),
            ("a/b/c", inner),
        ]
    };
    assert_eq!(Imports::of(&files("use crate::a::A;")).cycles().len(), 1);
    let in_tests = "#[cfg(test)] mod tests { use crate::a::A; }";
    assert!(Imports::of(&files(in_tests)).cycles().is_empty());
}

#[test]
fn a_module_outside_every_layer_is_a_fault() {
    let imports = Imports::of(&[("lib", ""), ("a", ""), ("stray", "")]);
    assert_eq!(imports.against(&["a"]), ["stray is in no layer"]);
}
