//! `cargo xtask c`: the C API's header, its libraries, and its files for CMake and pkg-config.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::{library, shell};

#[derive(clap::Args)]
pub struct Args {
    /// Build for Windows with MinGW, into target/c-windows
    #[arg(long)]
    windows: bool,
    /// Cargo's profile
    #[arg(long, value_name = "NAME", default_value = "release")]
    profile: String,
    /// Take the libraries that Cargo has already built into this folder
    #[arg(long, value_name = "FOLDER", conflicts_with = "profile")]
    built: Option<PathBuf>,
}

/// A system's libraries, each by Cargo's name and by the name that it is given.
struct Libraries {
    fixed: [&'static str; 2],
    shared: [&'static str; 2],
    /// What a program links to use the shared one.
    import: [&'static str; 2],
    /// What the static one needs of the system.
    system: &'static [&'static str],
}

const LINUX: Libraries = Libraries {
    fixed: ["libmuster_c.a", "libmuster.a"],
    shared: ["libmuster_c.so", "libmuster.so"],
    import: ["libmuster_c.so", "libmuster.so"],
    system: &["pthread", "dl", "m"],
};

/// The DLL keeps its name, which its import library holds.
const MINGW: Libraries = Libraries {
    shared: ["muster_c.dll", "muster_c.dll"],
    import: ["libmuster_c.dll.a", "libmuster.dll.a"],
    system: &[
        "ws2_32", "iphlpapi", "bcrypt", "advapi32", "userenv", "ntdll", "dbghelp",
    ],
    ..LINUX
};

pub fn run(args: &Args) -> Result<()> {
    anyhow::ensure!(
        cfg!(target_os = "linux"),
        "this task runs on Linux, and builds for Windows with --windows"
    );
    let package = shell::root().join("crates/muster-c");
    let (libraries, out) = match args.windows {
        true => (MINGW, shell::root().join("target/c-windows")),
        false => (LINUX, shell::root().join("target/c")),
    };
    let built = match &args.built {
        Some(folder) => folder.clone(),
        None => library::build(&package, &args.profile, args.windows)?,
    };
    for [from, to] in [libraries.fixed, libraries.shared, libraries.import] {
        library::copy(&built.join(from), &out.join("lib").join(to))?;
    }
    library::copy_licences(&out)?;

    let mut header = shell::cargo();
    header.args(["run", "--quiet", "--profile", "suite", "--package", "xtask"]);
    header.args([
        "--features",
        "header",
        "--bin",
        "header",
        "--target-dir",
        "target/cross",
        "--",
    ]);
    shell::run(header.arg(&package).arg(out.join("include/muster.h")))?;

    let flags = Vec::from_iter(libraries.system.iter().map(|it| format!("-l{it}")));
    let blanks = [
        ("@VERSION@", env!("CARGO_PKG_VERSION")),
        ("@STATIC@", libraries.fixed[1]),
        ("@SHARED@", libraries.shared[1]),
        ("@IMPORT@", libraries.import[1]),
        ("@SYSTEM_LIBRARIES@", &libraries.system.join(";")),
        ("@SYSTEM_FLAGS@", &flags.join(" ")),
    ];
    for (name, folder) in [
        ("muster.pc", "lib/pkgconfig"),
        ("muster-config.cmake", "lib/cmake/muster"),
    ] {
        let path = out.join(folder).join(name);
        library::copy(&package.join("package").join(name), &path)?;
        let fill = |form| {
            (blanks.iter()).fold(form, |text: String, (blank, value)| {
                text.replace(blank, value)
            })
        };
        (fs::read_to_string(&path).and_then(|form| fs::write(&path, fill(form))))
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    println!("{}", out.display());
    Ok(())
}
