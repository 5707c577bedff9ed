//! `cargo xtask godot`: the add-on, ready to copy into a project.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::fs;

use anyhow::{Context, Result};

use crate::{library, shell};

#[derive(clap::Args)]
pub struct Args {
    /// Also build the library for Windows, with MinGW
    #[arg(long)]
    windows: bool,
    /// Cargo's profile
    #[arg(long, value_name = "NAME", default_value = "release")]
    profile: String,
}

pub fn run(args: &Args) -> Result<()> {
    let package = shell::root().join("crates/muster-godot");
    let (source, out) = (
        package.join("addon"),
        shell::root().join("target/godot/addons/muster"),
    );
    let mut libraries = vec![(false, format!("{DLL_PREFIX}muster_godot{DLL_SUFFIX}"))];
    libraries.extend(args.windows.then(|| (true, "muster_godot.dll".into())));
    for (for_windows, name) in libraries {
        let built = library::build(&package, &args.profile, for_windows)?;
        library::copy(&built.join(&name), &out.join("bin").join(name))?;
    }
    for file in
        fs::read_dir(&source).with_context(|| format!("cannot read {}", source.display()))?
    {
        let name = file?.file_name();
        library::copy(&source.join(&name), &out.join(name))?;
    }
    library::copy_licences(&out)?;
    println!("{}", out.display());
    Ok(())
}
