"""Times everyday calls on the first million lines of a file, each beside its comparison."""

import sys
import tempfile
from collections.abc import Callable

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import zstandard
from timing import in_turns, read_lines

import gfsst

Call = Callable[[], object]


def main(path: str, folder: str) -> None:
    rows = read_lines(path, 1_000_000)
    array, strings = pa.array(rows), gfsst.Strings(rows, threads=1)
    few, few_strings = array[:100], gfsst.Strings(rows[:100])
    choose = np.random.default_rng(0)
    indices = pa.array(choose.integers(len(rows), size=256))
    mask = choose.random(len(rows)) < 0.5
    arrow_mask, lengths = pa.array(mask), strings.lengths()
    text = "\n".join(rows).encode()
    with (
        gfsst.open(f"{folder}/a.gfsst", "wb") as ours,
        zstandard.open(f"{folder}/a.zst", "wb") as theirs,
    ):
        ours.write(text)
        theirs.write(text)
    database = duckdb.connect(config={"threads": 1})
    database.from_arrow(pa.table({"text": array})).create("lines")

    def first_line_of_zstd() -> object:
        with zstandard.open(f"{folder}/a.zst", "rt") as file:
            return file.readline()

    def first_line() -> object:
        with gfsst.open(f"{folder}/a.gfsst") as file:
            return file.readline()

    calls: list[tuple[str, Call, str, Call, int]] = [
        ("s[a:a + 10]", lambda: strings[500:510], "pyarrow", lambda: array[500:510], 10_000),
        (
            "s[a:a + 10].to_pylist()",
            lambda: strings[500:510].to_pylist(),
            "pyarrow",
            lambda: array[500:510].to_pylist(),
            3000,
        ),
        (
            "take of 256 rows",
            lambda: strings.take(indices),
            "pyarrow",
            lambda: array.take(indices),
            3000,
        ),
        (
            "take of 256 rows, to a list",
            lambda: strings.take(indices).to_pylist(),
            "pyarrow",
            lambda: array.take(indices).to_pylist(),
            1000,
        ),
        (
            "filter by a NumPy mask",
            lambda: strings.filter(mask),
            "an Arrow mask",
            lambda: strings.filter(arrow_mask),
            1,
        ),
        (
            "to_pylist()",
            strings.to_pylist,
            "by way of pyarrow",
            lambda: pa.array(strings).to_pylist(),
            1,
        ),
        ("Iteration", lambda: list(strings), "pyarrow's to_pylist", array.to_pylist, 1),
        (
            "Strings(list)",
            lambda: gfsst.Strings(rows, threads=1),
            "by way of pyarrow",
            lambda: gfsst.Strings(pa.array(rows), threads=1),
            1,
        ),
        ('"zzz" in s', lambda: "zzz" in strings, "equal", lambda: strings.equal("zzz"), 20),
        (
            "numpy.asarray(lengths)",
            lambda: np.asarray(lengths),
            "by way of pyarrow",
            lambda: pa.array(lengths).to_numpy(),
            1000,
        ),
        ("open(p).readline()", first_line, "zstandard", first_line_of_zstd, 200),
        (
            "regex on 100 rows",
            lambda: few_strings.regex("sly.*dep[aeiou]"),
            "pyarrow",
            lambda: pc.match_substring_regex(few, "sly.*dep[aeiou]"),
            500,
        ),
        (
            "bottom_k(10)",
            lambda: list(strings.bottom_k(10)),
            "DuckDB",
            lambda: database.sql("from lines order by text limit 10").fetchall(),
            1,
        ),
        ("value_counts", strings.value_counts, "pyarrow", array.value_counts, 1),
    ]
    print("| Call | µs | Compared with | µs |\n|---|--:|---|--:|")
    for name, call, peer, peer_call, repeats in calls:
        own, other = in_turns(call, peer_call, repeats=repeats)
        print(f"| {name} | {own * 1e6:,.1f} | {peer} | {other * 1e6:,.1f} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], scratch)
