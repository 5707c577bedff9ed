//! Compiles the board model against the system's simavr.

fn main() {
    println!("cargo::rerun-if-changed=src/board.c");
    if cc::Build::new()
        .file("src/board.c")
        .try_compile("board")
        .is_err()
    {
        println!(
            "cargo::error=cannot build against simavr: on Debian or Ubuntu, run `sudo apt-get install libsimavr-dev libelf-dev`"
        );
    }
    println!("cargo::rustc-link-lib=simavr");
}
