"""Times Ray. Given TPC-H's lineitem as Parquet, it compares its strings in a table and in that."""

import os
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

from cluster import two_nodes  # Before Ray, which reads its settings when it is imported.

# isort: split
import pyarrow as pa
import pyarrow.parquet as pq
import ray
from ray.data.expressions import col

import gfsst
from gfsst.ray import read_table, write_table

ROUNDS = 3
STRINGS = ["l_returnflag", "l_linestatus", "l_shipinstruct", "l_shipmode", "l_comment"]
FILTERS = {
    "a word in the comment": col("l_comment").str.contains("special"),
    "one ship mode": col("l_shipmode") == "AIR",
    "all but one ship mode": col("l_shipmode") != "AIR",
}


def cpu_seconds() -> float:
    """The CPU time of the driver and of the cluster's processes, which are its descendants."""
    import psutil  # Ray brings it.

    own = psutil.Process()
    return sum(sum(process.cpu_times()[:2]) for process in [own, *own.children(recursive=True)])


def main(path: str, folder: str) -> None:
    table = pq.read_table(path, columns=STRINGS).cast(pa.schema(dict.fromkeys(STRINGS, "string")))
    gfsst.Table.from_arrow(table).save(f"{folder}/in.gfsst")
    for codec in ["zstd", "snappy"]:
        pq.write_table(table, f"{folder}/{codec}.parquet", compression=codec)
    del table
    out = f"{folder}/out"

    def ours(expr: Any) -> None:
        write_table(read_table(f"{folder}/in.gfsst").filter(expr=expr), out)

    def parquet(expr: Any, codec: str) -> None:
        # Ray's newer reader, which is the default, takes several times as long on a job this small.
        ray.data.DataContext.get_current().use_datasource_v2 = False
        dataset = ray.data.read_parquet(f"{folder}/{codec}.parquet", override_num_blocks=2)
        dataset.filter(expr=expr).write_parquet(out, compression=codec)

    jobs: dict[str, Callable[[Any], None]] = {
        "gfsst": ours,
        "Parquet, zstd": lambda expr: parquet(expr, "zstd"),
        "Parquet, Snappy": lambda expr: parquet(expr, "snappy"),
    }
    print("| Filter | Format | CPU seconds | Seconds | Files written | MB written |")
    print("|---|---|--:|--:|--:|--:|")
    for filter_name, expr in FILTERS.items():
        times: dict[str, list[tuple[float, float]]] = {name: [] for name in jobs}
        sizes = {}
        for name in [*jobs] * ROUNDS:
            start = time.perf_counter(), cpu_seconds()
            jobs[name](expr)
            times[name].append((time.perf_counter() - start[0], cpu_seconds() - start[1]))
            sizes[name] = [entry.stat().st_size for entry in os.scandir(out)]
            shutil.rmtree(out)
        for name, own in times.items():
            wall, cpu = map(statistics.median, zip(*own, strict=True))
            written = f"{len(sizes[name])} | {sum(sizes[name]) / 1e6:.1f}"
            print(f"| {filter_name} | {name} | {cpu:.2f} | {wall:.2f} | {written} |", flush=True)


if __name__ == "__main__":
    with two_nodes(memory=2 << 30), tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], scratch)
