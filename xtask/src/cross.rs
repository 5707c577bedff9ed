//! `cargo xtask cross`: checks the code that the main workspace's checks do not reach.

use anyhow::Result;

use crate::{emulate, firmware, shell, std_source};

const DENY_WARNINGS: [&str; 3] = ["--", "-D", "warnings"];

pub fn run() -> Result<()> {
    let mut thumb = std_source::cargo("build", "thumbv6m-none-eabi", "core")?;
    shell::run(thumb.args(["--package", "muster-bus", "--package", "rift-core"]))?;

    for manifest in [firmware::MANIFEST, emulate::MANIFEST] {
        shell::run(shell::cargo().args(["fmt", "--check", "--manifest-path", manifest]))?;
    }
    shell::run(firmware::cargo("clippy")?.args(DENY_WARNINGS))?;
    shell::run(
        shell::cargo()
            .args(["clippy", "--locked", "--manifest-path", emulate::MANIFEST])
            .args(["--target-dir", "target/emulator"])
            .args(DENY_WARNINGS),
    )
}
