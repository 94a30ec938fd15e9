# Puts a Node.js that can build the app on the PATH. Source it after common.sh.

has_node() {
  command -v npm >/dev/null && node -e '
    const [major, minor] = process.versions.node.split(".").map(Number);
    process.exit(major > 22 || minor >= { 20: 19, 22: 12 }[major] ? 0 : 1)'
}

if ! has_node; then
  # Debian 12's is too old.
  [[ -x $cache/node/bin/npm ]] || micromamba create -q -y -p "$cache/node" -c conda-forge nodejs=22 || {
    echo "the app is built with Node.js 20.19, or 22.12 or later; install that, or micromamba" >&2
    exit 1
  }
  export PATH=$cache/node/bin:$PATH
fi
