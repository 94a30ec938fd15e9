# Installing tools, and saying what cannot be tested. Source it from the repository's root.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/chisu

# Ends a check that this machine cannot make: with status 77, or in CI as a failure.
cannot_run() {
  printf '\n*** NOT TESTED: %s ***\n\n' "$1" >&2
  if [[ ${CI:-} == true ]]; then exit 1; else exit 77; fi
}

as_root() {
  if ((EUID == 0)); then "$@"; else sudo -n "$@"; fi
}

# Installs those of some Debian packages that are missing.
need_packages() {
  local package missing=()
  command -v apt-get >/dev/null || cannot_run "there is no apt-get to install $*"
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "installing ${missing[*]}" >&2
  {
    as_root apt-get -qq update &&
      as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -y -o DPkg::Lock::Timeout=300 \
        install --no-install-recommends "${missing[@]}"
  } >/dev/null || cannot_run "could not install ${missing[*]}"
}

# Usage: need_python_packages NAME REQUIREMENT... Keeps them in the virtual environment $cache/NAME.
need_python_packages() {
  local folder=$cache/$1
  shift
  [[ $(cat "$folder/requirements" 2>/dev/null) != "$*" ]] || return 0
  python3 -c 'import ensurepip' 2>/dev/null || need_packages python3-venv
  echo "installing $*" >&2
  { python3 -m venv "$folder" && "$folder/bin/pip" install --quiet --disable-pip-version-check "$@"; } ||
    cannot_run "could not install $*"
  echo "$*" >"$folder/requirements"
}

# Builds chisu-crypto's tests, with any further arguments for cargo, and sets `binaries` to their paths.
build_tests() {
  local messages
  messages=$(cargo test -p chisu-crypto --lib --tests --no-run --message-format json-render-diagnostics "$@") || exit
  mapfile -t binaries < <(sed -n 's/.*"test":true},.*"executable":"\([^"]*\)".*/\1/p' <<<"$messages")
  # Without this one, nothing would check which back ends ran.
  [[ ${binaries[*]} == */symmetric-* ]] || { echo "cargo built no symmetric test" >&2; exit 1; }
}

# Usage: run_tests CAP BACK_ENDS [EMULATOR...]. Fails unless BACK_ENDS, such as "sm3=avx2", are the ones that run.
run_tests() {
  local cap=$1 back_ends=$2 binary output skip=()
  shift 2
  (($# == 0)) || skip=(--skip million)
  echo "== ${*:-native}, CHISU_CPU=$cap: $back_ends"
  for binary in "${binaries[@]}"; do
    output=$(CHISU_CPU=$cap CHISU_TEST_BACK_ENDS=$back_ends "$@" "$binary" "${skip[@]}" 2>&1) ||
      { echo "$output" >&2; exit 1; }
    echo "   ${binary##*/}: $(grep '^test result' <<<"$output")"
  done
}

# Whether this processor has all of some flags, as Linux names them.
has_flags() {
  local flag
  for flag; do grep -qw "$flag" /proc/cpuinfo 2>/dev/null || return 1; done
}
