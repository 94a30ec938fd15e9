"""A real relay, and the command to check the package against. CHISU_TEST_COMMAND names it."""

import os
import subprocess
from pathlib import Path

import chisu
import pytest

CRATES = Path(__file__).parents[2]
PASSPHRASE = "correct horse"


def run(*arguments, input=None):
    """The command's standard output."""
    environment = {**os.environ, "CHISU_PASSPHRASE": PASSPHRASE}
    command = [os.environ["CHISU_TEST_COMMAND"], *map(str, arguments)]
    return subprocess.run(command, input=input, env=environment, stdout=subprocess.PIPE, check=True, timeout=120).stdout


class Domain:
    def __init__(self, folder, name="example.org"):
        self.folder, self.name, self.listen = folder, name, "127.0.0.1:0"
        self.start()

    def start(self):
        arguments = ["serve", "--data", self.folder / "relay", "--domain", self.name, "--listen", self.listen]
        self.process = subprocess.Popen([os.environ["CHISU_TEST_COMMAND"], *arguments], stdout=subprocess.PIPE)
        self.listen = next(line for line in self.process.stdout if b"listening on" in line).split()[-1].decode()

    def stop(self):
        with self.process:
            self.process.kill()

    def admin(self, *arguments):
        return run("admin", "--data", self.folder / "relay", *arguments).decode().strip()

    def home(self, client):
        return self.folder / client.address.split("@")[0]

    def join(self, name, *description):
        return chisu.Client.join(self.admin("invite", name, *description), self.folder / name, PASSPHRASE)


@pytest.fixture
def domain(tmp_path):
    domain = Domain(tmp_path)
    yield domain
    domain.stop()


@pytest.fixture
def alice(domain):
    with domain.join("alice") as client:
        yield client


@pytest.fixture
def bob(domain):
    with domain.join("bob") as client:
        yield client


@pytest.fixture
def key():
    return chisu.sm2.generate_private_key()
