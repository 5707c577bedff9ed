//! `muster completions`: a completion script for a shell.

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use crate::{Command, output};

/// Print a script that completes this command's words in a shell.
#[derive(clap::Args)]
#[command(after_help = "Example, in ~/.bashrc: source <(muster completions bash)")]
pub struct Args {
    /// The shell that will read the script.
    shell: Shell,
}

pub fn run(args: &Args) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Command::command(), "muster", &mut script);
    output::print(String::from_utf8_lossy(&script))
}
