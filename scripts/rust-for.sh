# shellcheck shell=bash
# `rust_for TARGET` puts a Rust that can compile for TARGET first on PATH: the present one, with rustup's help if need
# be, or else conda-forge's, which is installed under target/.

rust_for() {
    local target=$1 prefix=$PWD/target/rust-for-$1
    [ ! -x "$prefix/bin/rustc" ] || PATH=$prefix/bin:$PATH
    [ ! -d "$(rustc --print target-libdir --target "$target")" ] || return 0
    timeout 120 rustup target add "$target" 2> /dev/null && return 0
    micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge rust=1.94 "rust-std-$target=1.94"
    PATH=$prefix/bin:$PATH
}
