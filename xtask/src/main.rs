//! `cargo xtask`: one module per task, beside the helpers `shell` and `std_source`.

mod compare;
mod cross;
mod shell;
mod std_source;

use std::process::ExitCode;

use clap::Parser;

/// Cross builds, and the checks that need system packages.
#[derive(Parser)]
#[command(name = "cargo xtask", version)]
enum Task {
    /// Print Muster's benchmarks beside another library's, against their targets.
    Compare(compare::Args),
    /// Build the `no_std` crates for the microcontrollers they support.
    Cross,
}

fn main() -> ExitCode {
    let result = match Task::parse() {
        Task::Compare(args) => compare::run(&args),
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
