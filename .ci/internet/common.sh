# What the Redis, NAT and browser suites share: installs, and one build of the native programs.
set -euo pipefail

target=${CARGO_TARGET_DIR:-$PWD/target}
selection=(
  --profile suite -p space-combat -p muster-cli -p muster-directory -p muster-net -p xtask
  --features space-combat/relay,space-combat/browsers,xtask/relay
)

# Clippy compiles the workspace's crates, so one pass builds and lints each feature and target.
RUSTC_WORKSPACE_WRAPPER=$(rustup which clippy-driver 2>/dev/null || command -v clippy-driver)
export RUSTC_WORKSPACE_WRAPPER CLIPPY_ARGS=-Dwarnings

as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# Installs the Debian packages that are missing.
install() {
  local package missing=()
  for package; do
    dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
  done
  [ ${#missing[@]} = 0 ] && return
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# Every suite builds the same selection, so that the dependencies are compiled once.
build() {
  cargo build "${selection[@]}" -p iroh-relay \
    --bin space-combat --bin muster --bin iroh-relay --test service --test internet "$@"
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
