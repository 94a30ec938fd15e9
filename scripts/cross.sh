# The compilers and settings of the Linux builds. Source it after common.sh.
#
# Zig links against glibc 2.17's symbols whatever this machine has. Rust is the oldest that the
# workspace allows. Every build gets the same linker and flags, so that they share what they can.

glibc=2.17
linux_targets=(x86_64-unknown-linux-gnu aarch64-unknown-linux-gnu)
# Only type-checked here. The release workflow builds it on Windows.
windows_target=x86_64-pc-windows-msvc

install_rust() {
  local release target missing=false packages=()
  release=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml).0
  local prefix=$cache/rust-dist-$release
  for target in "${linux_targets[@]}" "$windows_target"; do
    packages+=("rust-std-$target=$release")
    [[ -d $prefix/lib/rustlib/$target ]] || missing=true
  done
  if $missing; then
    command -v micromamba >/dev/null || cannot_run "the builds: their compiler comes from conda-forge, so install micromamba"
    micromamba create -q -y -p "$prefix" -c conda-forge "rust=$release" "${packages[@]}" >&2 ||
      cannot_run "the builds: their compiler did not install"
  fi
  export RUSTC=$prefix/bin/rustc
}

use_zig() {
  local architecture target wrapper=$cache/dist/bin/zig
  need_python_packages dist maturin==1.17.3 cargo-zigbuild==0.24.1 ziglang==0.17.1
  for target in "${linux_targets[@]//-/_}"; do
    architecture=${target%_unknown*}
    write_wrapper "$wrapper-cc-$architecture" "cc -- -target $architecture-linux-gnu.$glibc"
    export "CC_$target=$wrapper-cc-$architecture" "AR_$target=$wrapper-ar"
    export "CARGO_TARGET_${target^^}_LINKER=$wrapper-cc-$architecture"
    # The builder's folders stay out of the programs' messages.
    export "CARGO_TARGET_${target^^}_RUSTFLAGS=--remap-path-prefix=${CARGO_HOME:-$HOME/.cargo}=cargo"
  done
  write_wrapper "$wrapper-ar" "ar --"
}

# cargo-zigbuild translates the options that rustc and `cc` give to GCC.
write_wrapper() {
  [[ -x $1 ]] && return
  printf '#!/bin/sh\nCARGO_ZIGBUILD_PYTHON_PATH="%s/python" exec "%s/cargo-zigbuild" zig %s "$@"\n' \
    "${1%/*}" "${1%/*}" "$2" >"$1"
  chmod +x "$1"
}

[[ $(uname -s) == Linux ]] || cannot_run "the Linux builds, which need Linux"
install_rust
use_zig
CARGO_TARGET_DIR=$(realpath -m "${CARGO_TARGET_DIR:-target}/cross")
export CARGO_TARGET_DIR CARGO_PROFILE_RELEASE_STRIP=symbols
