"""Times shuffled batches of a file's lines as Python strings, from a file and from a slow store."""

import os
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import stores
from timing import in_turns, read_lines

import gfsst

BATCH_ROWS = 256
BATCHES = 400


def main(path: str, folder: str) -> None:
    rows = read_lines(path)
    ours, theirs = f"{folder}/rows.gfsst", f"{folder}/rows.arrow"
    gfsst.Strings(rows).save(ours)
    table = pa.table({"text": rows})
    with pa.ipc.new_file(theirs, table.schema) as writer:
        writer.write(table)
    mapped = pa.ipc.open_file(pa.memory_map(theirs)).get_batch(0)["text"]
    # A sampler gives lists. pyarrow is quickest with its own arrays, so it is tried with both.
    batches = np.random.default_rng(0).integers(len(rows), size=(BATCHES, BATCH_ROWS)).tolist()
    arrays = [pa.array(batch) for batch in batches]

    def epoch(read: Callable[[Any], object], given: list[object]) -> Callable[[], None]:
        def run() -> None:
            for batch in given:
                read(batch)

        return run

    def from_arrow(batch: object) -> object:
        return mapped.take(batch).to_pylist()

    opened, uncached = gfsst.Strings.open(ours), gfsst.Strings.open(ours, cache=0)
    assert opened.__getitems__(batches[0]) == from_arrow(batches[0])
    calls = {
        "`Strings.open`": (ours, epoch(opened.__getitems__, batches)),
        "`Strings.open`, each time anew": (
            ours,
            lambda: epoch(gfsst.Strings.open(ours).__getitems__, batches)(),
        ),
        "`Strings.open(cache=0)`": (ours, epoch(uncached.__getitems__, batches)),
        "An Arrow memory map": (theirs, epoch(from_arrow, batches)),
        "The same, with Arrow indices": (theirs, epoch(from_arrow, arrays)),
    }
    print("| | MB | Million rows a second |\n|---|--:|--:|")
    times = in_turns(*(call for _, call in calls.values()))
    for (name, (file, _)), seconds in zip(calls.items(), times, strict=True):
        rate = BATCHES * BATCH_ROWS / seconds / 1e6
        print(f"| {name} | {os.path.getsize(file) / 1e6:.2f} | {rate:.2f} |")

    stores.COUNTS.delay = 0.02
    print("\n| Seconds at 20 ms a request | Open | First batch | Second |\n|---|--:|--:|--:|")
    for store in ["async", "blocking"]:
        marks = [time.perf_counter()]
        remote = gfsst.Strings.open(f"{store}://{ours}")
        marks.append(time.perf_counter())
        for batch in batches[:2]:
            assert remote.gather(batch) == [rows[row] for row in batch]
            marks.append(time.perf_counter())
        print(f"| {store} |", *(f"{seconds:.3f} |" for seconds in np.diff(marks)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], scratch)
