//! Writes `muster.h` for `cargo xtask c`, so that nobody has to install cbindgen.

use std::path::PathBuf;

use anyhow::{Context, Error, Result};

fn main() -> Result<()> {
    let mut paths = std::env::args_os().skip(1).map(PathBuf::from);
    let (package, header) =
        (paths.next().zip(paths.next())).context("usage: header PACKAGE HEADER")?;
    let config = cbindgen::Config::from_file(package.join("cbindgen.toml")).map_err(Error::msg)?;
    let builder = cbindgen::Builder::new().with_config(config);
    builder
        .with_src(package.join("src/lib.rs"))
        .generate()?
        .write_to_file(header);
    Ok(())
}
