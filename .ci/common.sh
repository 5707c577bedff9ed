# What every suite uses.
set -euo pipefail

target=${CARGO_TARGET_DIR:-$PWD/target}

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# Installs the Debian packages that are missing, after any other suite that is doing so. `run` reads
# the lines that start with this word, and installs them all while the first build runs.
install() (
    flock 9
    missing=()
    for package; do
        dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
    done
    [ ${#missing[@]} != 0 ] || exit 0
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
) 9<.ci/common.sh

# Puts the programs in $target/debug. Any other selection than the tests' would be built afresh.
build_programs() {
    cargo test --quiet --locked --workspace --no-run
}

# From here on clippy compiles the workspace's crates, so one pass builds and lints them.
lint_while_building() {
    RUSTC_WORKSPACE_WRAPPER=$(rustup which clippy-driver 2>/dev/null || command -v clippy-driver)
    export RUSTC_WORKSPACE_WRAPPER CLIPPY_ARGS=-Dwarnings
}

# `cargo xtask`, from a build that no other holds up.
xtask() {
    cargo run --quiet --profile suite --target-dir target/cross --package xtask -- "$@"
}

# For tests on other platforms, which are mostly simulations. It shares the suites' build scripts.
optimised=(--locked --profile suite --config profile.suite.opt-level=1)

# Puts the C API in target/c. Naming a test makes Cargo use the tests' build of the other crates.
package_c() {
    cargo build --quiet --locked --workspace --lib --test session
    xtask c --built "$target/debug"
}
