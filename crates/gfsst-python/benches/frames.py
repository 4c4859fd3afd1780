"""Times Polars on one thread. Given TPC-H's lineitem as Parquet, it compares a table with zstd."""

import os
import sys
import tempfile
from collections.abc import Callable
from typing import Any

os.environ["POLARS_MAX_THREADS"] = "1"

import polars as pl
from timing import in_turns

import gfsst

c = pl.col
QUERIES: dict[str, Callable[[Any], Any]] = {
    "Count the comments that contain a word": lambda frame: frame.filter(
        c("l_comment").str.contains("special", literal=True)
    ).select(pl.len()),
    "The same for `special.*requests`": lambda frame: frame.filter(
        c("l_comment").str.contains("special.*requests")
    ).select(pl.len()),
    "Sum the prices where a comment has a prefix": lambda frame: frame.filter(
        c("l_comment").str.starts_with("furious")
    ).select(c("l_extendedprice").sum()),
    "Count one ship mode": lambda frame: frame.filter(c("l_shipmode") == "AIR").select(pl.len()),
    "Sum the quantities of one ship mode and instruction": lambda frame: frame.filter(
        c("l_shipmode") == "AIR", c("l_shipinstruct") == "DELIVER IN PERSON"
    ).select(c("l_quantity").sum()),
    "Count by flag for two ship modes": lambda frame: (
        frame.filter(c("l_shipmode").is_in(["MAIL", "SHIP"]))
        .group_by("l_returnflag")
        .len()
        .sort("l_returnflag")
    ),
    "All columns of the rows with one comment": lambda frame: frame.filter(
        c("l_comment") == "ly final dependencies: slyly bold "
    ),
    "The first five rows": lambda frame: frame.head(5),
}


def main(path: str, folder: str) -> None:
    ours, theirs = f"{folder}/lineitem.gfsst", f"{folder}/lineitem.parquet"
    lineitem = pl.read_parquet(path)
    lineitem.write_parquet(theirs, compression="zstd")
    with gfsst.TableWriter(ours) as writer:
        writer.write(lineitem)
    del lineitem
    print("MB:", *(f"{os.path.getsize(name) / 1e6:.1f}" for name in (ours, theirs)))

    print("| CPU ms | gfsst | Parquet | Times as fast |\n|---|--:|--:|--:|")
    for name, query in QUERIES.items():

        def on_ours(query: Any = query) -> Any:
            return query(gfsst.Table.open(ours, threads=1).to_polars()).collect()

        def on_parquet(query: Any = query, engine: str = "streaming") -> Any:
            return query(pl.scan_parquet(theirs)).collect(engine=engine)

        assert on_ours().equals(on_parquet())
        own, *others = in_turns(
            on_ours, on_parquet, lambda: on_parquet(engine="in-memory"), rounds=5
        )
        other = min(others)
        print(f"| {name} | {own * 1e3:.1f} | {other * 1e3:.1f} | {other / own:.1f} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], scratch)
