# Builds the archives and the wheels. For a tag, it puts them in a draft release.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: rustup update stable
      - run: scripts/test-dist
      - uses: actions/upload-artifact@v4
        with:
          name: linux
          path: dist/chisu-*

  native:
    strategy:
      fail-fast: false
      matrix:
        system: [windows-2025, macos-15, macos-15-intel]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 90
    env:
      # So that Windows needs no Visual C++ runtime.
      CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS: -C target-feature=+crt-static
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: rustup update stable
      - run: pip install maturin==1.17.3 -r crates/py/tests/requirements.txt
      - run: scripts/dist --native
      - name: Run the command and the wheel
        run: |
          CHISU_TEST_COMMAND="$GITHUB_WORKSPACE/target/$(rustc --print host-tuple)/release/chisu"
          export CHISU_TEST_COMMAND
          "$CHISU_TEST_COMMAND" demo
          pip install --no-index --find-links dist chisu
          pytest
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.system }}
          path: dist/chisu-*

  draft:
    if: github.ref_type == 'tag'
    needs: [linux, native]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - name: Check the tag, and sum all the files
        run: |
          test -f "chisu-${GITHUB_REF_NAME#v}-x86_64-unknown-linux-gnu.tar.gz"
          sha256sum chisu-* >SHA256SUMS
          cksum --algorithm sm3 --untagged chisu-* >SM3SUMS
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --generate-notes chisu-* ./*SUMS
        env:
          GH_TOKEN: ${{ github.token }}
