"""On a real cluster of two nodes."""

import os
from pathlib import Path

import fsspec
import pyarrow as pa
import pytest
from cluster import ray, two_nodes
from filesystems import CudaOnly, Deadly, OneNode, has_cuda_driver
from ray.data.expressions import col
from samples import examples, rows
from tables import plain, sample

import gfsst
from gfsst.ray import GfsstDatasink, read_lines, read_table, write_lines, write_table

LINES = [f"{number} {row}" for number, row in enumerate(rows(20_000))]


@pytest.fixture(scope="module", autouse=True)
def cluster():
    with two_nodes(gpus=1):
        yield


@pytest.fixture
def path(tmp_path):
    (tmp_path / "in.gfsst").write_bytes(gfsst.compress("\n".join(LINES).encode()))
    return tmp_path / "in.gfsst"


def lines_of(dataset):
    return [line for batch in dataset.iter_batches(batch_size=None) for line in batch["text"]]


def test_both_nodes_read_one_file_and_write_in_parallel(path, tmp_path):
    def note_node(batch):
        assert not has_cuda_driver()
        return batch | {"node": [ray.get_runtime_context().get_node_id()] * len(batch["text"])}

    dataset = read_lines(path, override_num_blocks=8).map_batches(note_node).materialize()
    assert len({row["node"] for row in dataset.take_all()}) == 2
    write_lines(dataset, tmp_path / "out")
    files = sorted((tmp_path / "out").iterdir())
    assert len(files) > 1
    joined = b"".join(file.read_bytes() for file in files)
    assert gfsst.decompress(joined).decode().split("\n") == [*LINES, ""]
    assert lines_of(read_lines(tmp_path / "out")) == LINES


def test_the_manuals_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    [code] = examples("docs/ray.md")
    exec(code, {})


@pytest.fixture
def tables(tmp_path):
    (tmp_path / "in").mkdir()
    for number in range(6):
        gfsst.Table.from_arrow(sample()[500 * number :][:500]).save(tmp_path / f"in/{number}.gfsst")
    return tmp_path / "in"


def test_both_nodes_read_tables_and_small_blocks_become_one_file(tables, tmp_path):
    def note_node(batch):
        return batch.append_column("node", [[ray.get_runtime_context().get_node_id()] * len(batch)])

    dataset = read_table(tables, override_num_blocks=6)
    write_table(dataset.map_batches(note_node, batch_format="pyarrow"), tmp_path / "out")
    written = pa.table(gfsst.Table.open(tmp_path / "out"))
    assert len(os.listdir(tmp_path / "out")) == 1 and len(written["node"].unique()) == 2
    assert plain(written.drop_columns("node")) == plain(sample())


def test_counts_come_from_the_index_and_queries_are_pushed_down(tables, tmp_path):
    # A worker that opened a file would be killed, and leave a note.
    dataset = read_table(tables, filesystem=Deadly(tmp_path, os.getpid()))
    assert (dataset.count(), dataset.schema().names) == (3000, sample().column_names)
    assert not (tmp_path / "rb").exists()

    chosen = read_table(tables).filter(expr=col("text").str.contains("gate") & (col("ratio") > 0))
    rows = sample().to_pylist()
    rows = [row for row in rows if "gate" in (row["text"] or "") and (row["ratio"] or 0) > 0]
    assert chosen.count() == len(rows)
    selected = chosen.select_columns(["day", "id"]).materialize()
    assert [*map(repr, selected.take_all())] == [
        repr({"day": r["day"], "id": r["id"]}) for r in rows
    ]
    assert "Filter" not in selected.stats() and "Project" not in selected.stats()
    assert [row["id"] for row in chosen.limit(3).take_all()] == [row["id"] for row in rows[:3]]


def test_workers_that_are_killed_over_tables_are_retried(tables, tmp_path):
    dataset = read_table(tables, filesystem=Deadly(tmp_path, os.getpid()))
    options = {"filesystem": Deadly(tmp_path, os.getpid()), "min_bytes_per_file": None}
    write_table(dataset, tmp_path / "out", **options)
    assert (tmp_path / "rb").exists() and (tmp_path / "wb").exists()
    assert all(name.endswith(".gfsst") for name in os.listdir(tmp_path / "out"))
    assert plain(pa.table(gfsst.Table.open(tmp_path / "out"))) == plain(sample())


def test_a_table_with_no_rows_is_written_and_read(tables, tmp_path):
    write_table(read_table(tables, columns=["id"]).filter(expr=col("id") < 0), tmp_path / "out")
    assert read_table(tmp_path / "out").count() == len(read_table(tmp_path / "out").take_all()) == 0
    assert gfsst.Table.open(tmp_path / "out").column_names == ["id"]


def test_workers_that_are_killed_are_retried(path, tmp_path):
    dataset = read_lines(path, filesystem=Deadly(tmp_path, os.getpid()), override_num_blocks=3)
    write_lines(dataset, tmp_path / "out", filesystem=Deadly(tmp_path, os.getpid()))
    assert (tmp_path / "rb").exists() and (tmp_path / "wb").exists()
    joined = b"".join(file.read_bytes() for file in sorted((tmp_path / "out").iterdir()))
    assert gfsst.decompress(joined).decode().splitlines() == LINES


def test_a_failed_write_leaves_nothing(path, tmp_path):
    def spoil(batch, last=LINES[-1]):
        return {"text": [line + "\n" * (line == last) for line in batch["text"]]}

    dataset = read_lines(path, override_num_blocks=4).map_batches(spoil)
    with pytest.raises(ValueError, match="newline"):
        write_lines(dataset, tmp_path / "out", concurrency=1)
    assert os.listdir(tmp_path / "out") == []


def test_workers_use_the_gpu_that_they_are_given(path, tmp_path):
    filesystem = CudaOnly(os.getpid())
    dataset = read_lines(path, filesystem=filesystem, override_num_blocks=1, num_gpus=1)
    write_lines(dataset, tmp_path / "out", filesystem=filesystem, ray_remote_args={"num_gpus": 1})
    [file] = (tmp_path / "out").iterdir()
    assert file.read_bytes() == gfsst.compress("\n".join([*LINES, ""]).encode())


def test_values_that_ray_pickles_are_refused_until_only_text_is_left(tmp_path):
    mixed = ray.data.from_items([{"text": row} for row in ["north", 404]], override_num_blocks=1)
    for dataset, found in [(mixed, "int"), (ray.data.from_items([{"text": Path()}]), "PosixPath")]:
        with pytest.raises(TypeError, match=f"holds {found}"):
            write_lines(dataset, tmp_path)
        assert os.listdir(tmp_path) == []
    write_lines(mixed.limit(1), tmp_path)
    assert lines_of(read_lines(tmp_path)) == ["north"]


def test_a_windows_file_gives_the_rows_and_paths_of_read_text(tmp_path):
    data = "north\r\n\r\nsöuth\r\n".encode("utf-8-sig")
    (tmp_path / "a").write_bytes(data)
    theirs = ray.data.read_text(
        str(tmp_path), encoding="utf-8-sig", drop_empty_lines=False, include_paths=True
    ).take_all()
    (tmp_path / "a").write_bytes(gfsst.compress(data))
    assert read_lines(tmp_path / "a", include_paths=True).take_all() == theirs
    assert len(theirs) == 3


def test_modes_hold_for_a_dataset_with_no_blocks(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    options = {"path": "out", "filesystem": fsspec.filesystem("file")}
    nothing = ray.data.from_items([])
    write_lines(ray.data.from_items([{"text": "old"}]), mode="error", **options)
    with pytest.raises(FileExistsError):
        nothing.write_datasink(GfsstDatasink(mode="error", **options))
    write_lines(nothing, mode="ignore", **options)
    assert lines_of(read_lines("out")) == ["old"]
    write_lines(nothing, mode="overwrite", **options)
    assert lines_of(read_lines("out")) == []


@pytest.mark.filterwarnings("ignore:`local..+ paths")
def test_local_paths_are_opened_only_on_the_drivers_node(path, tmp_path):
    filesystem = OneNode(ray.get_runtime_context().get_node_id())
    dataset = read_lines(f"local://{path}", filesystem=filesystem, override_num_blocks=8)
    write_lines(dataset.materialize(), f"local://{tmp_path}/out", filesystem=filesystem)
    assert lines_of(read_lines(tmp_path / "out")) == LINES
    with pytest.raises(ValueError, match="all paths"):
        read_lines([f"local://{path}", path])
