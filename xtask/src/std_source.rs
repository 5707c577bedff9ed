//! Finds or installs the standard library for another target, or else its source.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use crate::shell;

/// Where the source lies under a sysroot or a conda prefix.
const LIBRARY: &str = "lib/rustlib/src/rust/library";

/// Without a route to its server, rustup retries for minutes.
const RUSTUP_PATIENCE: Duration = Duration::from_secs(45);

/// `cargo SUBCOMMAND --target TARGET`, set to compile `crates` (such as `core` or
/// `std,panic_abort`) from source. The unstable switches apply to this command alone.
pub fn cargo(subcommand: &str, target: &str, crates: &str) -> Result<Command> {
    let mut command = shell::cargo();
    command
        .args([subcommand, "--target", target])
        .arg(format!("-Zbuild-std={crates}"))
        .env("RUSTC_BOOTSTRAP", "1")
        .env("__CARGO_TESTS_ONLY_SRC_ROOT", find()?);
    Ok(command)
}

/// The same, but with the target's prebuilt standard library if rustup has one or can add it.
pub fn cargo_for(subcommand: &str, target: &str, crates: &str) -> Result<Command> {
    if !is_prebuilt(target)? {
        let _turn = take_turn()?;
        // One failure is remembered, so that each later command does not wait for it again.
        let failed = tools().join(format!("no-prebuilt-{target}"));
        if !failed.exists() && !rustup(["target", "add", target]) {
            File::create(failed)?;
        }
    }
    if !is_prebuilt(target)? {
        return cargo(subcommand, target, crates);
    }
    let mut command = shell::cargo();
    command.args([subcommand, "--target", target]);
    Ok(command)
}

pub fn is_prebuilt(target: &str) -> Result<bool> {
    let print = ["--print", "target-libdir", "--target", target];
    let library = shell::output(Command::new("rustc").args(print))?;
    Ok(Path::new(library.trim()).is_dir())
}

fn tools() -> PathBuf {
    shell::root().join("target/tools")
}

/// Waits for any other task that is halfway through installing something.
fn take_turn() -> Result<File> {
    fs::create_dir_all(tools()).with_context(|| format!("cannot make {}", tools().display()))?;
    let turn = File::create(tools().join("install.lock"))?;
    turn.lock().context("cannot lock install.lock")?;
    Ok(turn)
}

/// The source's `library` folder: the toolchain's own, or else conda-forge's in `target/tools`.
pub fn find() -> Result<PathBuf> {
    let sysroot = shell::output(Command::new("rustc").args(["--print", "sysroot"]))?;
    let sysroot = Path::new(sysroot.trim());
    let banner = shell::output(Command::new("rustc").arg("--version"))?;
    let version = banner.split(' ').nth(1).context("rustc gave no version")?;
    let prefix = tools().join(format!("rust-src-{version}"));
    let _turn = take_turn()?;

    let installed = || {
        [sysroot.join(LIBRARY), prefix.join(LIBRARY)]
            .into_iter()
            .find(|library| library.join("Cargo.lock").is_file())
    };
    if installed().is_none() {
        rustup(["component", "add", "rust-src"]);
    }
    if installed().is_none() && shell::require("micromamba", "").is_ok() {
        eprintln!("Installing rust-src {version} from conda-forge");
        shell::output(
            Command::new("micromamba")
                .args(["create", "--quiet", "--yes", "--no-deps"])
                .args(["--channel", "conda-forge", "--prefix"])
                .arg(&prefix)
                .arg(format!("rust-src={version}")),
        )?;
    }
    installed().context(
        "the standard library's source is missing: run `rustup component add rust-src`, \
         or install micromamba so that it can come from conda-forge",
    )
}

/// Whether it worked. Failure is not an error here: each caller has another way.
fn rustup(arguments: [&str; 3]) -> bool {
    let Ok(mut rustup) = Command::new("rustup").args(arguments).spawn() else {
        return false;
    };
    let started = Instant::now();
    while matches!(rustup.try_wait(), Ok(None)) && started.elapsed() < RUSTUP_PATIENCE {
        sleep(Duration::from_millis(100));
    }
    let _ = rustup.kill();
    rustup.wait().is_ok_and(|status| status.success())
}
