//! `cargo xtask web`: builds Space Combat as a static page.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::{shell, std_source};

const TARGET: &str = "wasm32-unknown-unknown";

#[derive(clap::Args)]
pub struct Args {
    /// The directory whose games the page lists [default: the page's own origin]
    #[arg(long, value_name = "URL")]
    directory: Option<String>,
    /// The iroh relay through which the page hosts, and joins where UDP is blocked [default: none]
    #[arg(long, value_name = "URL")]
    relay: Option<String>,
    /// Where to write the page [default: target/web]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub fn run(args: &Args) -> Result<()> {
    let metadata = [
        "metadata",
        "--format-version=1",
        "--filter-platform",
        TARGET,
    ];
    let metadata: Value = serde_json::from_str(&shell::output(shell::cargo().args(metadata))?)?;
    let target = metadata["target_directory"].as_str();
    let target = Path::new(target.context("Cargo named no target folder")?);
    let out = std::path::absolute(args.out.clone().unwrap_or_else(|| target.join("web")))?;
    fs::create_dir_all(&out).with_context(|| format!("cannot make {}", out.display()))?;

    // The manual's snippet for browsers, and a test, need just the build that the page does.
    let packages =
        ["space-combat", "muster-docs", "wasm-match"].map(|it| format!("--package={it}"));
    shell::require(
        "clang",
        "it compiles ring for the page; install the Debian package clang",
    )?;
    let mut build = std_source::cargo_for("build", TARGET, "std,panic_abort")?;
    shell::run(build.args(["--profile", "wasm"]).args(packages))?;
    let draft = tempfile::tempdir_in(&out)?;
    let draft = draft.path();
    let mut bindgen = shell::cargo();
    bindgen.args(["run", "--profile", "suite", "--package", "xtask"]);
    bindgen.args(["--features", "bindgen", "--bin", "bindgen", "--"]);
    shell::run(
        bindgen
            .arg(target.join(TARGET).join("wasm/space-combat.wasm"))
            .arg(draft),
    )?;

    let page = shell::root().join("games/space-combat/web");
    let loader = package_folder(&metadata, "miniquad")?.join("js/gl.js");
    for source in [page.join("index.html"), page.join("page.js"), loader] {
        let copy = draft.join(source.file_name().unwrap_or_default());
        fs::copy(&source, copy).with_context(|| format!("cannot copy {}", source.display()))?;
    }
    let settings = format!(
        "export default {};\n",
        json!({ "directory": args.directory, "relay": args.relay })
    );
    fs::write(draft.join("settings.js"), settings).context("cannot write settings.js")?;
    publish(draft, &out)?;
    println!("{}", out.display());
    Ok(())
}

/// Moves each finished file into `out`, so that a server of that folder never sends a half-made one.
fn publish(draft: &Path, out: &Path) -> Result<()> {
    for entry in fs::read_dir(draft)? {
        let entry = entry?;
        let place = out.join(entry.file_name());
        fs::rename(entry.path(), &place)
            .with_context(|| format!("cannot write {}", place.display()))?;
    }
    Ok(())
}

fn package_folder<'a>(metadata: &'a Value, name: &str) -> Result<&'a Path> {
    let mut packages = metadata["packages"].as_array().into_iter().flatten();
    let package = packages.find(|package| package["name"] == name);
    let manifest = package.and_then(|package| package["manifest_path"].as_str());
    (manifest.and_then(|path| Path::new(path).parent()))
        .with_context(|| format!("the workspace does not depend on {name}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_is_being_served_stays_whole_while_the_page_is_replaced() -> Result<()> {
        let out = tempfile::tempdir()?;
        let (script, other) = (out.path().join("page.js"), out.path().join("other"));
        fs::write(&script, "old")?;
        fs::write(&other, "kept")?;
        let served = fs::File::open(&script)?;

        let draft = tempfile::tempdir_in(&out)?;
        fs::write(draft.path().join("page.js"), "new")?;
        publish(draft.path(), out.path())?;

        assert_eq!(std::io::read_to_string(served)?, "old");
        assert_eq!(fs::read_to_string(script)?, "new");
        assert_eq!(fs::read_to_string(other)?, "kept");
        Ok(())
    }
}
