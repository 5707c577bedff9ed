//! `cargo xtask cross`: builds the `no_std` crates for the microcontrollers they support.

use anyhow::Result;

use crate::{shell, std_source};

pub fn run() -> Result<()> {
    let mut build = std_source::cargo("build", "thumbv6m-none-eabi", "core")?;
    shell::run(build.args(["--package", "muster-bus"]))
}
