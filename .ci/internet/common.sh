# What the suites that play in namespaces share: one build of the native programs.
source .ci/common.sh

selection=(
  --profile suite -p space-combat -p muster-cli -p muster-directory -p muster-docs -p muster-net -p xtask
  --features muster-docs/internet,space-combat/relay,space-combat/browsers,xtask/relay
)

lint_while_building

# Every suite builds the same selection, so that the dependencies are compiled once.
build() {
  cargo build "${selection[@]}" -p iroh-relay \
    --bin space-combat --bin muster --bin iroh-relay --test service --test internet "$@"
}

build_page() {
  cargo run --quiet --profile suite -p xtask --features bindgen -- web
}

test_on_windows() {
  xtask on windows test "${optimised[@]}" -p muster-net "$@"
}

test_files_on_arm() {
  xtask on arm test --locked --profile suite -p muster-net --test archive "$@"
}

build_for_windows() {
  test_on_windows --tests --no-run
  test_files_on_arm --no-run
  xtask windows --profile suite
}

# Runs a command with a network of its own, which has loopback and no way out.
isolated() {
  as_root unshare --net --mount bash -c \
    'ip link set lo up && mkdir -p /run/netns && mount -t tmpfs none /run/netns && exec "$@"' - "$@"
}

# Runs one of this folder's scripts in isolation.
scenario() {
  isolated python3 -B ".ci/internet/$1.py" "$target"
}

# Prints the path of a test program that `build` made.
test_program() {
  build --quiet --message-format json | grep -o "\"executable\":\"[^\"]*/deps/$1-[^\"]*" | cut -d '"' -f 4
}

# Builds muster-net's unit tests with these features, and prints their path.
unit_tests() {
  cargo test "${selection[@]}" --lib --no-run --quiet --message-format json |
    grep -o '"executable":"[^"]*/deps/muster-[^"]*' | cut -d '"' -f 4
}
