# Gets Godot, and builds the add-on.
source .ci/common.sh

addon=crates/muster-godot
addon_target=${CARGO_TARGET_DIR:-$PWD/$addon/target}
godot=$target/tools/godot/godot

# Godot 4.6 is only in Debian's sid. It is unpacked with its libraries into a folder of its own.
fetch_godot() (
    flock 9
    [ ! -x "$godot" ] || exit 0
    folder=$(dirname "$godot")
    mkdir -p "$folder"/{lists/partial,cache/archives/partial,tree}
    : >"$folder/status"
    mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep -m1 '/debian/$')
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror sid main" >"$folder/sid.list"
    apt=(apt-get -qq -o "Dir::Etc::sourcelist=$folder/sid.list" -o Dir::Etc::sourceparts=- -o "Dir::State::lists=$folder/lists"
        -o "Dir::State::status=$folder/status" -o "Dir::Cache=$folder/cache" -o APT::Sandbox::User="$(id -un)" -o Acquire::Languages=none)
    "${apt[@]}" update
    "${apt[@]}" install -y --download-only --no-install-recommends godot
    for package in "$folder"/cache/archives/*.deb; do dpkg -x "$package" "$folder/tree"; done
    libraries=$folder/tree/usr/lib/x86_64-linux-gnu
    cat >"$godot" <<END
#!/bin/sh
exec "$libraries/ld-linux-x86-64.so.2" --library-path "$libraries:$libraries/pulseaudio:/usr/lib/x86_64-linux-gnu" "$folder/tree/usr/bin/godot" "\$@"
END
    chmod +x "$godot"
) 9<.ci/godot/common.sh

# Puts the add-on in target/godot, and builds the Rust program that plays with it.
build_addon() (
    xtask --version >/dev/null
    cargo fmt --check --manifest-path $addon/Cargo.toml
    lint_while_building
    cargo build --quiet --locked --manifest-path $addon/Cargo.toml --lib --example runner
    target/cross/suite/xtask godot --profile dev
)
