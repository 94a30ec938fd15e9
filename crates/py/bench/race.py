"""Times the installed package beside the Rust API and beside other libraries, and prints two Markdown tables.

Usage: python crates/py/bench/race.py PATH_OF_A_RELEASE_BUILD_OF_CHISU

As in `chisu speed`, a figure is the processor time of one call in the best round of at least 1 ms. The contenders take
turns, so that a busy moment hits them alike.
"""

from __future__ import annotations

import json
import math
import random
import subprocess
import sys
import time
import timeit
from collections.abc import Callable
from typing import Any

import chisu
import contenders
from chisu import sm4
from contenders import IV, KEY, NONCE, Calls

TURNS = 5
SIZES = {"64 B": 64, "16 KiB": 16 << 10, "16 MiB": 16 << 20}
JOBS = {
    "SM3": contenders.sm3,
    "HMAC-SM3": contenders.hmac_sm3,
    "SM4-GCM": contenders.gcm,
    "SM4-CTR": contenders.ctr,
    "SM4-CBC encrypt": contenders.cbc_encrypt,
    "SM4-CBC decrypt": contenders.cbc_decrypt,
}


def seconds(call: Callable[[], Any]) -> float:
    timer, count = timeit.Timer(call, timer=time.process_time), 1
    while (first := timer.timeit(count)) < 1e-3:
        count *= 2
    return min([first, *timer.repeat(int(0.1 / first), count)]) / count


def show(duration: float) -> str:
    return f"{duration * 1e3:.3g} ms" if duration >= 1e-3 else f"{duration * 1e6:.3g} µs"


def beside_rust(command: str) -> None:
    data = random.randbytes(16 << 10)
    gcm, sixteen = sm4.SM4GCM(KEY), [random.randbytes(len(data)) for _ in range(16)]
    ecb, ctr, cbc = (
        sm4.Cipher(sm4.algorithms.SM4(KEY), mode) for mode in (sm4.modes.ECB(), sm4.modes.CTR(IV), sm4.modes.CBC(IV))
    )
    blocks, stream, chain, unchain = ecb.encryptor(), ctr.encryptor(), cbc.encryptor(), cbc.decryptor()
    calls: Calls = {
        "sm3": lambda: chisu.sm3(data).digest(),
        "sm3-x16": lambda: chisu.sm3_many(sixteen),
        "sm4-gcm": lambda: gcm.encrypt(NONCE, data),
        "sm4-ecb": lambda: blocks.update(data),
        "sm4-ctr": lambda: stream.update(data),
        "sm4-cbc-enc": lambda: chain.update(data),
        "sm4-cbc-dec": lambda: unchain.update(data),
    }
    print("| 16 KiB | Python | Rust, in place | longer by |\n| --- | ---: | ---: | ---: |")
    for name, call in calls.items():
        python = rust = math.inf
        for _ in range(TURNS):
            rows = map(json.loads, subprocess.check_output([command, "speed", "--json", name]).splitlines())
            rust = min(
                rust, *(row["ns_per_op"] / 1e9 for row in rows if (row["op"], row["bytes"]) == (name, len(data)))
            )
            python = min(python, seconds(call) / (16 if name == "sm3-x16" else 1))
        print(f"| `{name}` | {show(python)} | {show(rust)} | {python / rust - 1:.0%} |")


def check_agreement(calls: Calls) -> None:
    """Libraries differ in what they put around a result, so each must contain the start of ours."""

    def body(result: Any) -> Any:
        return bytes.fromhex(result) if isinstance(result, str) else result[0] if isinstance(result, tuple) else result

    expected = body(calls["chisu"]())[:64]
    if wrong := [name for name, call in calls.items() if expected not in body(call())[:80]]:
        raise SystemExit(f"{wrong} give another result")


def race(job: str, size: str, calls: Calls) -> None:
    best = dict.fromkeys(calls, math.inf)
    for _ in range(TURNS):
        for name, call in calls.items():
            # One turn is enough for a library that takes seconds.
            if best[name] == math.inf or best[name] < 1:
                best[name] = min(best[name], seconds(call))
    ours, objects = best.pop("chisu"), best.pop("chisu's objects", None)
    standard = [best.pop(name, None) for name in ("hashlib", "cryptography")]
    leader = min(best, key=best.__getitem__)
    ratios = [f"{theirs / ours:.2f}" if theirs else "" for theirs in (objects, *standard, best[leader])]
    print(f"| {job} | {size} | {show(ours)} | {' | '.join(ratios)} | {leader} |", flush=True)


def beside_others() -> None:
    print("\n| job | size | Chisu | its objects | `hashlib` | `cryptography` | the fastest SM package | which |")
    print("| --- | ---: | ---: | ---: | ---: | ---: | ---: | --- |")
    for job, make_calls in JOBS.items():
        for size, length in SIZES.items():
            calls = make_calls(random.randbytes(length))
            check_agreement(calls)
            race(job, size, calls)
    for job, calls in contenders.sm2(random.randbytes(64)).items():
        race(f"SM2 {job}", "64 B", calls)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    beside_rust(sys.argv[1])
    beside_others()
