//! The `space-combat` command.

#[cfg(not(target_family = "wasm"))]
fn main() -> std::process::ExitCode {
    space_combat::native::main()
}

#[cfg(target_family = "wasm")]
fn main() {
    space_combat::web::main();
}
