//! Rebuilds when the built-in content changes, and decides whether there is sound and a gamepad.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=content");
    let system = env::var("CARGO_CFG_TARGET_OS").unwrap_or_default();
    for name in ["gamepad", "sound"] {
        println!("cargo::rustc-check-cfg=cfg({name})");
        let asked = env::var_os(format!("CARGO_FEATURE_{}", name.to_uppercase())).is_some();
        if matches!(system.as_str(), "windows" | "macos") || (system == "linux" && asked) {
            println!("cargo::rustc-cfg={name}");
        }
    }
}
