//! `bindgen WASM DIR`: the step of `cargo xtask web` that writes the JavaScript glue.
//!
//! Through the library, the lock file keeps wasm-bindgen's tool and crate at one version. It is a
//! program of its own so that other tasks need not compile it.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use wasm_bindgen_cli_support::Bindgen;

fn main() -> Result<()> {
    let mut arguments = std::env::args_os().skip(1);
    let paths = arguments.next().zip(arguments.next());
    let (wasm, out) = paths.context("usage: bindgen WASM DIR")?;
    Bindgen::new()
        .input_path(&wasm)
        .web(true)?
        .omit_default_module_path(false)
        // The page calls `main` itself, once miniquad's loader has the module's exports.
        .emit_start(false)
        .remove_name_section(true)
        .generate(&out)?;

    // miniquad's functions are imported from `env`, which is no module but a part of its loader.
    let name = Path::new(&wasm).with_extension("js");
    let path = Path::new(&out).join(name.file_name().context("WASM names no file")?);
    let glue = fs::read_to_string(&path)?;
    let redirected = glue.lines().map(|line| {
        let binding = line
            .strip_prefix("import * as ")
            .and_then(|rest| rest.split_once(" from "));
        match binding.filter(|(_, module)| module.trim_matches(['"', '\'', ';']) == "env") {
            Some((name, _)) => format!("const {name} = importObject.env;\n"),
            None => format!("{line}\n"),
        }
    });
    Ok(fs::write(&path, redirected.collect::<String>())?)
}
