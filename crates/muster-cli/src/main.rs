//! The `muster` command: one module per subcommand, beside `output`.

mod completions;
mod directory;
mod output;

use std::process::ExitCode;

use clap::Parser;

/// Benchmarks, simulations and tools for Muster games.
#[derive(Parser)]
#[command(name = "muster", version, propagate_version = true)]
enum Command {
    Completions(completions::Args),
    Directory(Box<directory::Args>),
}

fn main() -> ExitCode {
    let result = match Command::parse() {
        Command::Completions(args) => completions::run(&args),
        Command::Directory(args) => directory::run(&args),
    };
    output::finish(result)
}
