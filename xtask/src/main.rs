//! `cargo xtask`: one module per task, beside the helpers `library`, `published`, `shell` and `std_source`.

mod c;
mod compare;
mod cross;
mod emulate;
mod firmware;
mod godot;
mod library;
mod package;
mod platform;
mod published;
mod semver;
mod shell;
mod std_source;
mod web;
mod windows;

use std::process::ExitCode;

use clap::Parser;

/// Cross builds, and the checks that need system packages.
#[derive(Parser)]
#[command(name = "cargo xtask", version)]
enum Task {
    /// Build the C API, as a header and libraries in target/c.
    C(c::Args),
    /// Print Muster's benchmarks beside another library's, against their targets.
    Compare(compare::Args),
    /// Build the `no_std` crates for Cortex-M0, and lint the firmware and its emulator.
    Cross,
    /// Play Rift's firmware on four Arduboys in simavr, and check its speed and memory.
    Emulate,
    /// Build Rift for the Arduboy, as rift.hex and rift-100khz.hex in target/firmware.
    Firmware,
    /// Build the add-on for Godot, in target/godot/addons/muster.
    Godot(godot::Args),
    /// Run Cargo for another platform, as in `cargo xtask on arm test -p muster-proto`.
    On(platform::Args),
    /// Package every published crate, then build and play a new project against the packages.
    Package,
    /// Run one workload on every library, and draw docs/images/peers.svg.
    Plot(compare::plot::Args),
    /// Check that the published libraries keep the API of an earlier revision.
    Semver(semver::Args),
    /// Build Space Combat as a static page.
    Web(web::Args),
    /// Build space-combat.exe, rift.exe and muster.exe, in target/windows.
    Windows(windows::Args),
}

fn main() -> ExitCode {
    let result = match Task::parse() {
        Task::C(args) => c::run(&args),
        Task::Godot(args) => godot::run(&args),
        Task::Compare(args) => compare::run(&args),
        Task::Cross => cross::run(),
        Task::Emulate => emulate::run(),
        Task::Firmware => firmware::build().map(drop),
        Task::On(args) => platform::run(&args),
        Task::Package => package::run(),
        Task::Plot(args) => compare::plot::run(&args),
        Task::Semver(args) => semver::run(&args),
        Task::Web(args) => web::run(&args),
        Task::Windows(args) => windows::run(&args),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
