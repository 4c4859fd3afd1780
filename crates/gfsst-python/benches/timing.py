"""What the benchmarks share: calls timed in turns with their peers'."""

import statistics
import time
from collections.abc import Callable


def in_turns(*calls: Callable[[], object], rounds: int = 7, repeats: int = 1) -> list[float]:
    """The median CPU seconds of each call, over `rounds` turns of `repeats` calls."""
    times: list[list[float]] = [[] for _ in calls]
    for _ in range(rounds):
        for call, own in zip(calls, times, strict=True):
            start = time.process_time()
            for _ in range(repeats):
                call()
            own.append((time.process_time() - start) / repeats)
    return [statistics.median(own) for own in times]


def read_lines(path: str, count: int | None = None) -> list[str]:
    with open(path, encoding="utf-8", newline="\n") as file:
        return [
            line.removesuffix("\n") for line, _ in zip(file, range(count or 1 << 62), strict=False)
        ]
