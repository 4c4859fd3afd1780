"""Runs a script's checks as a worker of `gfsst-bench survey`, in the lines of `survey/event.rs`.

A script also runs by itself, wherever gfsst is installed: `python3 check_cupy.py`.
"""

import argparse
import faulthandler
import importlib.util
import json
import random
import sys
import traceback
from collections.abc import Callable

# A check gets lines of text, and raises an exception to fail.
Check = Callable[[bytes], None]

# More than the 20 MiB in which PyTorch maps its expandable segments.
TEXT_LEN = 24 << 20


def send(event: object) -> None:
    print("@survey", json.dumps(event), flush=True)


def require(module: str) -> None:
    """Ends the step as not run, unless the machine has `module`."""
    if importlib.util.find_spec(module) is None:
        send({"absent": f"Python has no {module}"})
        sys.exit(0)


def expect_same(expected: bytes, actual: bytes, what: str) -> None:
    if actual != expected:
        pairs = enumerate(zip(expected, actual, strict=False))
        shorter = min(len(expected), len(actual))
        offset = next((offset for offset, (a, b) in pairs if a != b), shorter)
        lengths = f"{len(actual)} bytes for {len(expected)}"
        raise AssertionError(f"{what} differs from offset {offset}, and has {lengths}")


def make_text(length: int) -> bytes:
    """Lines of words. The length is a multiple of 64, so that arrays of any type can hold it."""
    rng = random.Random(1)
    words = [bytes(rng.choices(b"abcdefghijklmnopqrst", k=rng.randrange(2, 9))) for _ in range(99)]
    lines = [b" ".join(rng.choices(words, k=6)) + b"\n" for _ in range(20_000)]
    length = max(length // 64, 16) * 64
    return b"".join(rng.choices(lines, k=length // 18 + 1))[:length]


def serve(checks: dict[str, Check], probe: Callable[[], object]) -> None:
    """Runs `checks`. After a failure it goes on, unless `probe` finds that the device is lost."""
    parser = argparse.ArgumentParser()
    parser.add_argument("--size", type=int, default=TEXT_LEN, help="the most text to use")
    parser.add_argument("--from", type=int, default=0, dest="first", help="the first check to run")
    arguments = parser.parse_args()
    faulthandler.enable()
    text = make_text(min(arguments.size, TEXT_LEN))
    probe()
    send({"plan": list(checks)})
    for number, check in list(enumerate(checks.values()))[arguments.first :]:
        send({"begin": {"number": number, "can_trace": False}})
        try:
            check(text)
        except Exception as error:
            traceback.print_exc()
            send({"failed": f"{type(error).__name__}: {error}"})
            probe()
        else:
            send("passed")
