"""Runs the examples in docs/python.md."""

import os
import re
import subprocess
import sys

import pytest
from conftest import CRATES, PASSPHRASE

BLOCKS = re.findall(r"```python\n(.*?)```", (CRATES.parent / "docs/python.md").read_text(encoding="utf-8"), re.DOTALL)
ALERT, ECHO = [block for block in BLOCKS if "Client" in block]


@pytest.mark.parametrize("block", [block for block in BLOCKS if "Client" not in block], ids=len)
def test_an_example_runs_and_its_assertions_hold(block, tmp_path):
    (tmp_path / "report.pdf").write_bytes(b"%PDF")
    assert "assert " in block
    subprocess.run([sys.executable, "-c", block], cwd=tmp_path, check=True, timeout=120)


@pytest.fixture
def environment(domain):
    domain.join("bot").close()
    return {**os.environ, "CHISU_HOME": str(domain.folder / "bot"), "CHISU_PASSPHRASE": PASSPHRASE}


def test_the_alert_bot_alerts(alice, environment):
    assert len(ALERT.splitlines()) <= 10
    alice.create_group("ops", ["bot"])
    log = b"INFO fine\nERROR disk full\n"
    subprocess.run([sys.executable, "-c", ALERT], input=log, env=environment, check=True, timeout=120)
    assert [message.text for message in alice.messages(timeout=0)] == ["ERROR disk full"]


def test_the_echo_bot_echoes(alice, environment):
    with subprocess.Popen([sys.executable, "-c", ECHO], env=environment) as bot:
        try:
            sent = alice.send("bot", "echo")
            answer = next(alice.messages(timeout=60))
        finally:
            bot.kill()
    assert (answer.text, answer.reply_to) == ("echo", sent)
