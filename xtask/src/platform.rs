//! `cargo xtask on`: runs Cargo on x86-64 Linux for another platform, with what that takes.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

use crate::{shell, std_source};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Platform {
    /// x86-64 Windows, whose tests run under Wine
    Windows,
    /// Apple silicon, which can be checked and linted but not linked
    Macos,
    /// 64-bit ARM Linux, whose tests run under qemu
    Arm,
}

#[derive(clap::Args)]
pub struct Args {
    platform: Platform,
    /// Cargo's subcommand
    subcommand: String,
    /// Its arguments
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<String>,
}

pub fn run(args: &Args) -> Result<()> {
    shell::run(args.platform.cargo(&args.subcommand)?.args(&args.arguments))
}

/// A folder apart, so that a cross build does not lock the native one.
pub fn target_folder() -> PathBuf {
    shell::root().join("target/cross")
}

impl Platform {
    pub fn target(self) -> &'static str {
        match self {
            Self::Windows => "x86_64-pc-windows-gnu",
            Self::Macos => "aarch64-apple-darwin",
            Self::Arm => "aarch64-unknown-linux-gnu",
        }
    }

    pub fn cargo(self, subcommand: &str) -> Result<Command> {
        let target = self.target();
        let mut cargo = std_source::cargo_for(subcommand, target, "std,panic_unwind,test")?;
        cargo.env("CARGO_TARGET_DIR", target_folder());
        let setting = |name| {
            format!(
                "CARGO_TARGET_{}_{name}",
                target.to_uppercase().replace('-', "_")
            )
        };
        match self {
            Self::Windows => {
                let advice = "install the Debian package gcc-mingw-w64-x86-64-win32";
                shell::require("x86_64-w64-mingw32-gcc", advice)?;
                cargo.env(setting("RUNNER"), shell::root().join(".ci/wine/run"));
                if !std_source::is_prebuilt(target)? {
                    let folder = startup_objects(target)?;
                    cargo.env(
                        setting("RUSTFLAGS"),
                        format!("-Lnative={}", folder.display()),
                    );
                }
            }
            Self::Macos => {
                shell::require("clang", "install the Debian package clang")?;
                // blake3, which iroh uses, then compiles no C.
                cargo.env("CARGO_FEATURE_NO_NEON", "1");
                // ring's C includes only this header of Apple's, and needs nothing in it.
                let include = made_folder("macos-include")?;
                let header = include.join("TargetConditionals.h");
                if !header.exists() {
                    fs::write(&header, "")
                        .with_context(|| format!("cannot write {}", header.display()))?;
                }
                let flags = format!(
                    "-nostdlibinc -DRING_CORE_NOSTDLIBINC=1 -I{}",
                    include.display()
                );
                cargo
                    .env(format!("CC_{target}"), "clang")
                    .env(format!("CFLAGS_{target}"), flags);
            }
            Self::Arm => {
                let linker = "aarch64-linux-gnu-gcc";
                let advice = "install the Debian packages gcc-aarch64-linux-gnu, libc6-dev-arm64-cross and qemu-user";
                shell::require(linker, advice)?;
                cargo.env(setting("LINKER"), linker);
                // The default processor has every extension, and is much slower to emulate.
                let runner = "qemu-aarch64 -cpu cortex-a72 -L /usr/aarch64-linux-gnu";
                cargo.env(setting("RUNNER"), runner);
            }
        }
        Ok(cargo)
    }
}

fn made_folder(name: &str) -> Result<PathBuf> {
    let folder = target_folder().join(name);
    fs::create_dir_all(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
    Ok(folder)
}

/// MinGW programs start and end with two objects that Cargo does not build with the standard
/// library. Compiles them, and gives their folder.
fn startup_objects(target: &str) -> Result<PathBuf> {
    let (folder, source) = (made_folder("windows-startup")?, std_source::find()?);
    for name in ["rsbegin", "rsend"] {
        let mut rustc = Command::new("rustc");
        rustc.env("RUSTC_BOOTSTRAP", "1");
        rustc.args([
            "--emit=obj",
            "--cap-lints=allow",
            "--target",
            target,
            "--out-dir",
        ]);
        shell::run(
            rustc
                .arg(&folder)
                .arg(source.join(format!("rtstartup/{name}.rs"))),
        )?;
    }
    Ok(folder)
}
