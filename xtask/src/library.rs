//! Builds a library that another language loads, for this machine or for Windows.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::platform::{Platform, target_folder};
use crate::shell;

/// Cargo's folder for what a profile builds.
pub fn profile_folder(profile: &str) -> &str {
    if profile == "dev" { "debug" } else { profile }
}

/// Builds the package in the folder `package`, and gives the folder that its libraries are in.
pub fn build(package: &Path, profile: &str, for_windows: bool) -> Result<PathBuf> {
    let manifest = package.join("Cargo.toml");
    let (mut cargo, target) = if for_windows {
        (
            Platform::Windows.cargo("build")?,
            target_folder().join(Platform::Windows.target()),
        )
    } else {
        let mut metadata = shell::cargo();
        metadata.args([
            "metadata",
            "--format-version=1",
            "--no-deps",
            "--manifest-path",
        ]);
        let metadata: serde_json::Value =
            serde_json::from_str(&shell::output(metadata.arg(&manifest))?)?;
        let target = metadata["target_directory"]
            .as_str()
            .context("Cargo names no target folder")?;
        let mut cargo = shell::cargo();
        cargo.arg("build");
        (cargo, target.into())
    };
    shell::run(
        cargo
            .args(["--lib", "--profile", profile, "--manifest-path"])
            .arg(manifest),
    )?;
    Ok(target.join(profile_folder(profile)))
}

/// Copies a file, and makes the folder that it goes in. A program may have the old one loaded, so
/// that is unlinked rather than overwritten.
pub fn copy(from: &Path, to: &Path) -> Result<()> {
    _ = fs::remove_file(to);
    (to.parent()
        .map_or(Ok(()), fs::create_dir_all)
        .and_then(|()| fs::copy(from, to)))
    .with_context(|| format!("cannot copy {} to {}", from.display(), to.display()))?;
    Ok(())
}

pub fn copy_licences(to: &Path) -> Result<()> {
    ["LICENSE-APACHE", "LICENSE-MIT"]
        .iter()
        .try_for_each(|name| copy(&shell::root().join(name), &to.join(name)))
}
