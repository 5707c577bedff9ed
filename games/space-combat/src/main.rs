//! The `space-combat` command.

fn main() -> std::process::ExitCode {
    space_combat::native::main()
}
