import array
import ctypes
import mmap
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from samples import damaged, text

import gfsst

DATA = text(300_000)
FRAME = gfsst.compress(DATA)


@pytest.mark.parametrize("length", [0, 1, 2, 2048, 65_537, 3 << 20])
def test_round_trip(length):
    frame = gfsst.compress(text(length))
    assert type(frame) is bytes
    assert gfsst.decompressed_len(frame) == length
    assert gfsst.decompress(frame) == text(length)
    assert gfsst.decompress(frame + frame) == text(length) * 2


def test_any_buffer_is_its_bytes():
    mapped = mmap.mmap(-1, len(DATA))
    mapped.write(DATA)
    square = np.frombuffer(DATA, np.float32).reshape(300, 250)
    for buffer in [
        bytearray(DATA),
        memoryview(DATA)[7:],
        memoryview(DATA)[::-3],
        mapped,
        array.array("I", DATA),
        (ctypes.c_char * len(DATA)).from_buffer_copy(DATA),
        pa.py_buffer(DATA),
        square,
        square.T,
        np.array(7),
        np.zeros(3, [("Odd", "u1")]),
    ]:
        assert gfsst.decompress(gfsst.compress(buffer)) == memoryview(buffer).tobytes()


def test_nothing_is_copied():
    data, context = text(8 << 20), gfsst.Compressor()
    tracemalloc.start()
    frame = context.compress(data)
    held, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < len(frame) + 10_000
    assert peak < context.max_compressed_len(len(data)) + 10_000


def test_only_level_segment_size_and_table_change_the_bytes():
    for options in [{"threads": 1}, {"threads": 3}, {"backend": "cpu"}, {"backend": "gpu"}]:
        assert gfsst.compress(DATA, **options) == FRAME
        assert gfsst.decompress(FRAME, **options) == DATA
    table = gfsst.train_table(text(5000, seed=1))
    changes = [{"level": "fast"}, {"level": "best"}, {"segment_size": 4096}, {"table": table}]
    frames = {gfsst.compress(DATA, **options) for options in changes}
    assert len(frames - {FRAME}) == len(changes)
    assert {gfsst.decompress(frame) for frame in frames} == {DATA}


@pytest.mark.parametrize("backend", ["cpu", "gpu"])
def test_frames_that_name_their_table_need_it(backend):
    table, other = gfsst.train_table(DATA[1024:]), gfsst.train_table(b"gate " * 99)
    frame = gfsst.compress(DATA[:1024], table=table, name_table=True, backend=backend)
    assert len(frame) < 768
    assert gfsst.decompressed_len(frame) == 1024
    context = pickle.loads(pickle.dumps(gfsst.Decompressor(table=table, backend=backend)))
    assert context.decompress(frame + FRAME) == DATA[:1024] + DATA
    needs = f"needs the table {gfsst.table_id(table):08x}, but "
    for given, cause in [(None, "no table"), (other, f"the table {gfsst.table_id(other):08x}")]:
        with pytest.raises(gfsst.DataError, match=needs + cause):
            gfsst.decompress(frame, table=given, backend=backend)
    with pytest.raises(ValueError, match="needs a table"):
        gfsst.Compressor(name_table=True)


def test_files_that_name_their_table_take_appends_and_seeks(tmp_path):
    path, table = tmp_path / "named", gfsst.train_table(DATA)
    for mode in "wa":
        with gfsst.open(path, mode, table=table, name_table=True) as file:
            file.write(DATA[:100])
            file.flush()
            file.write(DATA[100:])
    with gfsst.open(path, table=table) as file:
        assert file.read() == DATA + DATA
        file.seek(len(DATA) - 5)
        assert file.read(10) == DATA[-5:] + DATA[:5]
    with gfsst.open(path) as file, pytest.raises(gfsst.DataError, match="needs the table"):
        file.read()


def test_stored_frames_decode():
    folder = Path(__file__).parents[2] / "gfsst-core/tests/fixtures/v1"
    stored = (folder / "blocks.gfsst").read_bytes()
    assert len(gfsst.decompress(stored)) == gfsst.decompressed_len(stored) > len(stored)


def test_contexts_write_to_the_callers_buffer_and_outlive_errors():
    compressor, decompressor = gfsst.Compressor(), gfsst.Decompressor()
    with pytest.raises(ValueError, match=f"needs {len(FRAME)} bytes"):
        compressor.compress_into(DATA, bytearray(10))
    with pytest.raises(ValueError, match=f"needs {len(DATA)} bytes"):
        decompressor.decompress_into(FRAME, bytearray(10))
    out = np.zeros(compressor.max_compressed_len(len(DATA)), np.uint8)
    assert out[: compressor.compress_into(DATA, out)].tobytes() == FRAME
    assert out[: decompressor.decompress_into(FRAME, out)].tobytes() == DATA


def test_unfit_outputs_are_refused():
    context, room = gfsst.Compressor(), memoryview(bytearray(1000))
    for out in [bytes(1000), room[::2], np.empty(1000, object), None]:
        with pytest.raises(TypeError):
            context.compress_into(b"north", out)
    with pytest.raises(ValueError, match="overlaps"):
        context.compress_into(room[:10], room[9:])
    assert context.compress_into(room[:10], room[10:]) > 0


def test_threads_share_a_context():
    context, inputs = gfsst.Compressor(), [text(100_000 + n) for n in range(16)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(gfsst.decompress, pool.map(context.compress, inputs))) == inputs


def test_contexts_pickle_with_their_options():
    context = gfsst.Compressor(table=bytearray(gfsst.train_table(b"gate " * 99)))
    assert pickle.loads(pickle.dumps(context)).compress(DATA) == context.compress(DATA) != FRAME
    assert pickle.loads(pickle.dumps(gfsst.Decompressor(threads=2))).decompress(FRAME) == DATA


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (b"", "truncated at byte 0"),
        (FRAME[:-1], "truncated"),
        (FRAME + b"junk" * 9, f"not gfsst data at byte {len(FRAME)}"),
        (damaged(FRAME, 50_000), "block checksum mismatch"),
    ],
    ids=["empty", "cut", "junk", "damaged"],
)
def test_bad_data_names_its_fault(frame, cause):
    with pytest.raises(gfsst.DataError, match=cause) as raised:
        gfsst.decompress(frame)
    assert type(pickle.loads(pickle.dumps(raised.value))) is gfsst.DataError


def test_a_limit_holds():
    assert gfsst.decompress(FRAME, limit=len(DATA)) == DATA
    with pytest.raises(gfsst.DataError, match="over the limit of 5"):
        gfsst.decompress(FRAME, limit=5)


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        ({"level": "worst"}, ValueError, "worst"),
        ({"level": 9}, TypeError, "int"),
        ({"backend": "tpu"}, ValueError, "tpu"),
        ({"threads": 5000}, ValueError, "1024"),
        ({"threads": -1}, OverflowError, "negative"),
        ({"segment_size": 1}, ValueError, "1 KiB"),
        ({"table": b"junk" * 20}, gfsst.DataError, "not gfsst"),
        ({"backend": "gpu", "device": 99}, gfsst.GpuError, "no device 99"),
        ({"speed": 1}, TypeError, "speed"),
    ],
)
def test_bad_options_name_their_fault(options, error, cause):
    with pytest.raises(error, match=cause):
        gfsst.compress(b"", **options)
