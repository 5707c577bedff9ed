//! The README shows the example that is compiled with these tests.

#[test]
fn the_readme_shows_the_example_as_it_is() {
    let example = include_str!("../../examples/dots.rs");
    assert!(include_str!("../../../../README.md").contains(example));
    assert!(example.lines().count() < 80);
}
