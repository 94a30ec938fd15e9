"""Large inputs are not copied, other threads run meanwhile, and Ctrl-C is heard."""

import signal
import subprocess
import sys
import threading

import chisu
import pytest
from chisu.sm4 import SM4GCM
from conftest import PASSPHRASE

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it maps more memory than there is")

# Each job would take many minutes, or for ever. The timeout below is not a measure of speed.
PRELUDE = """
import mmap, os, sys, chisu
from chisu import sm2
endless = mmap.mmap(-1, 1 << 40, flags=mmap.MAP_PRIVATE, prot=mmap.PROT_READ)
key = sm2.generate_private_key()
"""
JOBS = [
    "chisu.sm3(endless)",
    "chisu.sm3_many([endless] * 2)",
    "key.sign(endless)",
    "sm2.generate_many(1 << 40)",
    "chisu.seal('/dev/zero', '/dev/null', [key.public_key()])",
    "chisu.seal(f'/dev/fd/{os.pipe()[0]}', 'out', [key.public_key()])",
    "chisu.seal('sparse', 'out', [key.public_key()])",
]


def interrupt(setup, job, folder):
    """Sends SIGINT from a second thread, which can run only once the job has let go of the GIL."""
    script = f"""{setup}
import os, signal, sys, threading, time
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.setswitchinterval(1000)
threading.Timer(0.3, signal.pthread_kill, [threading.get_ident(), signal.SIGINT]).start()
{job}
"""
    ended = subprocess.run([sys.executable, "-c", script], cwd=folder, capture_output=True, timeout=60, check=False)
    assert (ended.returncode, ended.stderr.split()[-1]) == (-signal.SIGINT, b"KeyboardInterrupt"), ended.stderr


@pytest.mark.parametrize("job", JOBS)
def test_ctrl_c_ends_a_job(job, tmp_path):
    with open(tmp_path / "sparse", "wb") as sparse:
        sparse.truncate(16 << 30)
    interrupt(PRELUDE, job, tmp_path)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("job", ["list(bot.messages())", "bot.send('bob', 'hello', wait=1e6)"])
def test_ctrl_c_ends_a_waiting_bot(domain, alice, bob, job, tmp_path):
    interrupt(f"import chisu; bot = chisu.Client('alice', {PASSPHRASE!r})", f"with bot: {job}", tmp_path)


def test_a_forked_client_fails_instead_of_hanging(alice, tmp_path):
    script = f"""
import os, chisu
bot = chisu.Client("alice", {PASSPHRASE!r})
os.wait() if os.fork() else bot.sync()
"""
    ended = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, timeout=60, check=True)
    assert b"does not survive fork" in ended.stderr


def test_a_buffer_cannot_be_resized_under_a_cipher_that_has_let_go_of_the_gil():
    data, finished, refusals = bytearray(64 << 20), threading.Event(), []

    def meddle():
        while not (finished.wait(0.001) or refusals):
            try:
                data.append(0)
            except BufferError as refusal:
                refusals.append(refusal)

    thread = threading.Thread(target=meddle)
    thread.start()
    for _ in range(50):
        if not refusals:
            SM4GCM(bytes(16)).encrypt(bytes(12), data)
    finished.set()
    thread.join()
    assert refusals


def test_a_cipher_allocates_only_its_result():
    script = """
import resource
from chisu.sm4 import SM4GCM
peak = lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
data, key = bytearray(b"x") * (256 << 20), SM4GCM(bytes(16))
before = peak()
key.encrypt(bytes(12), data)
print(peak() - before)
"""
    assert int(subprocess.check_output([sys.executable, "-c", script])) < 256 + 32


def test_it_names_its_back_ends():
    assert {"sm2", "sm3", "sm4"} <= chisu.back_ends().keys()
