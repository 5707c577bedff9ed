//! `cargo xtask`: one module per task, beside the helpers `shell` and `std_source`.

mod cross;
mod shell;
mod std_source;

use std::process::ExitCode;

use clap::Parser;

/// Cross builds, and the checks that need system packages.
#[derive(Parser)]
#[command(name = "cargo xtask", version)]
enum Task {
    /// Build the `no_std` crates for the microcontrollers they support.
    Cross,
}

fn main() -> ExitCode {
    let result = match Task::parse() {
        Task::Cross => cross::run(),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
