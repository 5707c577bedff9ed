//! `cargo xtask windows`: builds the three programs for Windows.

use std::fs;

use anyhow::{Context, Result};

use crate::library::profile_folder;
use crate::platform::{Platform, target_folder};
use crate::shell;

/// Each package, and its program.
const PROGRAMS: [(&str, &str); 3] = [
    ("space-combat", "space-combat.exe"),
    ("rift", "rift.exe"),
    ("muster-cli", "muster.exe"),
];

#[derive(clap::Args)]
pub struct Args {
    /// Cargo's profile
    #[arg(long, value_name = "NAME", default_value = "release")]
    profile: String,
    /// Features to turn on, such as space-combat/relay
    #[arg(long, value_name = "LIST", default_value = "")]
    features: String,
}

pub fn run(args: &Args) -> Result<()> {
    let mut build = Platform::Windows.cargo("build")?;
    build.args(["--profile", &args.profile, "--features", &args.features]);
    shell::run(
        build.args(
            PROGRAMS
                .iter()
                .flat_map(|(package, _)| ["--package", package]),
        ),
    )?;

    let built = target_folder()
        .join(Platform::Windows.target())
        .join(profile_folder(&args.profile));
    let out = shell::root().join("target/windows");
    fs::create_dir_all(&out).with_context(|| format!("cannot make {}", out.display()))?;
    for (_, name) in PROGRAMS {
        fs::copy(built.join(name), out.join(name))
            .with_context(|| format!("cannot copy {name} to {}", out.display()))?;
    }
    println!("{}", out.display());
    Ok(())
}
