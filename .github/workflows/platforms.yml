# The tests on real Windows, macOS and Linux, and the games for each. `.ci/run` has the other checks.
name: platforms

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  CARGO_INCREMENTAL: "0"
  MUSTER_INTERFACES: lo
  RUSTUP_TOOLCHAIN: "1.95.0"

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [windows-latest, macos-latest, ubuntu-latest, ubuntu-24.04-arm]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: cargo test --locked --workspace --no-fail-fast
      - name: Build the games
        if: ${{ !cancelled() }}
        run: cargo build --locked --release -p space-combat -p rift -p muster-cli --features space-combat/relay,space-combat/browsers
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: muster-${{ matrix.os }}
          if-no-files-found: error
          path: |
            target/release/space-combat
            target/release/rift
            target/release/muster
            target/release/*.exe
