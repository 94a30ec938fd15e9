"""Prints the licences of all that is compiled into a package. It fails if a dependency states none.

Usage: python3 scripts/licences.py PACKAGE TARGET [MESSAGES]
MESSAGES is cargo's JSON output from the build. With it, the npm packages that the app was built from are included.
"""

from __future__ import annotations

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

NOTICE = re.compile(r"(un)?licen[cs]e|copying|copyright|notice", re.IGNORECASE)
PREAMBLE = """This program contains the software listed here, under the licences that follow the list.
It also contains Rust's standard library (MIT OR Apache-2.0) and SQLite (in the public domain).
"""


class Dependency(NamedTuple):
    name: str
    licence: str | None
    folder: Path


def cargo(*arguments: str) -> str:
    return subprocess.check_output(["cargo", *arguments, "--locked", "--quiet"], encoding="utf-8")


def crates(package: str, target: str) -> Iterator[Dependency]:
    """Only `cargo tree` knows one package's features, and only `cargo metadata` where the sources are."""
    tree = cargo("tree", "-p", package, "--target", target, "--edges", "normal,no-proc-macro", "--prefix", "none")
    linked = {" ".join(line.split()[:2]) for line in tree.splitlines()}
    for crate in json.loads(cargo("metadata", "--format-version", "1", "--filter-platform", target))["packages"]:
        name = f"{crate['name']} v{crate['version']}"
        if name in linked and crate["source"]:
            yield Dependency(name, crate["license"], Path(crate["manifest_path"]).parent)


def npm_packages(messages: Path) -> Iterator[Dependency]:
    """All that the app's build script installed, which is more than the app contains."""
    outputs = (json.loads(line).get("out_dir") for line in messages.read_bytes().splitlines())
    [modules] = (found for folder in outputs if folder for found in Path(folder).glob("app/node_modules"))
    for path, entry in json.loads((modules / ".package-lock.json").read_bytes())["packages"].items():
        name = path.rpartition("node_modules/")[2]
        yield Dependency(f"{name} v{entry['version']} (npm)", entry.get("license"), modules.parent / path)


def notices(folder: Path) -> Iterator[str]:
    for path in sorted(folder.iterdir()):
        if NOTICE.match(path.name):
            for file in sorted(path.iterdir()) if path.is_dir() else [path]:
                yield file.read_text(encoding="utf-8", errors="replace").strip()


def report(dependencies: list[Dependency]) -> Iterator[str]:
    users: dict[str, list[str]] = {}
    yield PREAMBLE
    for name, licence, folder in dependencies:
        texts = list(notices(folder))
        if not (licence or texts):
            raise SystemExit(f"{name} states no licence, so it cannot be shipped")
        yield f"{name}: {licence or 'see below'}{'' if texts else ' (its package has no licence file)'}"
        for text in texts:
            users.setdefault(text, []).append(name)
    for text, names in users.items():
        yield f"\n{'=' * 80}\n{', '.join(names)}\n{'=' * 80}\n\n{text}"


def main(package: str, target: str, messages: str = "") -> None:
    dependencies = [*crates(package, target), *(npm_packages(Path(messages)) if messages else [])]
    sys.stdout.buffer.write("".join(f"{line}\n" for line in report(dependencies)).encode())


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        raise SystemExit(__doc__)
    main(*sys.argv[1:])
