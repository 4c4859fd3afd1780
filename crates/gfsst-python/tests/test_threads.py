"""Threads, forks, signals and the interpreter's exit. Most run in a process of their own."""

import gc
import io
import os
import textwrap
import threading
import weakref

import pyarrow as pa
import pytest
from samples import rows, run_alone

import gfsst
from gfsst import Strings

# The column in `path` has 16 parts, and `outer` is a frame of that file.
PRELUDE = """
import io, os, signal, sys, threading, time, traceback, warnings, gfsst
from gfsst import Strings
warnings.simplefilter("ignore")
path, outer = sys.argv[1:3]
saved = open(path, "rb").read()
expected = Strings.from_bytes(saved).like("%gate%").to_pylist()

def for_ever(work):
    def repeat():
        while True:
            work()
    threading.Thread(target=repeat, daemon=True).start()

def in_child(work):
    if child := os.fork():
        return child
    signal.alarm(30)
    try:
        work()
    except BaseException:
        traceback.print_exc()
    os._exit(0)

def wait(*children):
    assert all(os.waitpid(child, 0)[1] == 0 for child in children)
"""


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("columns")
    Strings.concat([Strings(rows(20_000), level="fast")] * 16).save(folder / "column")
    (folder / "outer").write_bytes(gfsst.compress((folder / "column").read_bytes()))
    return folder / "column", folder / "outer"


def run(code, files, *arguments):
    environment = {**os.environ, "RAYON_NUM_THREADS": "8"}
    return run_alone(PRELUDE + textwrap.dedent(code), *files, *arguments, env=environment)


def test_only_the_calling_thread_reads_a_file_object(files):
    class Watched(io.BytesIO):
        def read(self, size):
            readers.add(threading.get_ident())
            return super().read(size)

    readers = set()
    column = Strings.open(Watched(files[0].read_bytes()), threads=4)
    assert len(pa.array(column.filter(column.like("%gate%")))) > 0
    assert column.max() and len(column.hashes()) == len(pa.chunked_array(column))
    assert readers == {threading.get_ident()}


def test_a_column_in_a_compressed_file_is_queried_by_several_threads(files):
    code = """
        column = Strings.open(gfsst.open(outer))
        for_ever(lambda: column.like("%pier%"))
        for _ in range(5):
            assert column.like("%gate%").to_pylist() == expected
    """
    run(code, files)


def test_a_consumer_that_holds_the_gil_gets_the_rows(files):
    code = """
        import nanoarrow
        column = Strings.open(io.BytesIO(saved))
        for_ever(lambda: column.like("%pier%"))
        for _ in range(5):
            assert len(nanoarrow.Array(column)) == len(expected)
        assert nanoarrow.Array(column)[-1].as_py() == column[-1]
    """
    run(code, files)


def test_children_read_their_parents_files_at_once(files):
    code = """
        import fsspec, random, tempfile
        copy = tempfile.NamedTemporaryFile()
        copy.write(saved)
        copy.seek(0)
        sources = [path, open(path, "rb"), open(path, "rb", 0), copy, fsspec.open(path).open()]
        columns = [Strings.open(source) for source in sources]
        readers = [gfsst.open(outer), gfsst.open(open(outer, "rb"))]
        assert [reader.read(9) for reader in readers] == [saved[:9]] * 2

        def check():
            assert [reader.read(99_999) for reader in readers] == [saved[9:100_008]] * 2
            for _ in range(200):
                offset, row = random.randrange(len(saved)), random.randrange(len(expected))
                for reader in readers:
                    reader.seek(offset)
                    assert reader.read(9) == saved[offset : offset + 9]
                assert all(("gate" in column[row]) == expected[row] for column in columns)

        children = [in_child(check) for _ in range(3)]
        check()
        wait(*children)
    """
    run(code, files)


def test_a_child_uses_any_object_whatever_its_parents_threads_were_doing(files):
    code = """
        data, frame = saved[:1_000_000], gfsst.compress(saved[:1_000_000])
        compressor, decompressor = gfsst.Compressor(threads=2), gfsst.Decompressor()
        reader, writer = gfsst.open(outer), gfsst.open("/dev/null", "wb")
        columns = [Strings.open(source) for source in [path, io.BytesIO(saved), gfsst.open(outer)]]
        count = sum(expected[:30_000])
        uses = [
            lambda: compressor.compress(data) == frame,
            lambda: decompressor.decompress(frame) == data,
            lambda: reader.seek(0) == 0 and reader.read(len(data)) == data,
            lambda: writer.write(data) and not writer.flush(),
            *[lambda c=c: sum(c[:30_000].like("%gate%")) == count for c in columns],
        ]
        for use in uses:
            for_ever(use)

        def check(depth):
            assert all(use() for use in uses)
            if depth:
                wait(in_child(lambda: check(depth - 1)))

        for _ in range(4):
            wait(in_child(lambda: check(1)))
    """
    run(code, files)


BUSY_DAEMONS = {
    "read": "gfsst.open(Slow(open(outer, 'rb').read())).read()",
    "query": "Strings.open(Slow(saved)).like('%gate%')",
    "write": "with gfsst.open(Slow(), 'wb') as file: file.write(b'north')",
    "rows": "Strings(time.sleep(0.001) or 'north' for _ in range(999))",
    "indices": "Strings(['a']).take(time.sleep(0.001) or 0 for _ in range(999))",
    "export": "Strings.from_arrow(Slow())",
}


@pytest.mark.parametrize("call", BUSY_DAEMONS)
def test_the_interpreter_exits_while_a_daemon_thread_is_in_a_call(call, files):
    code = """
        class Slow(io.BytesIO):
            def read(self, size): return time.sleep(0.001) or super().read(size)
            def write(self, data): return time.sleep(0.001) or len(data)
            def __arrow_c_array__(self): return time.sleep(0.001) or Strings().__arrow_c_array__()

        class Lingering:
            # Keeps the exit going until the daemons have woken.
            def __del__(self, sleep=time.sleep): sleep(0.1)

        sys.modules["lingering"] = Lingering()
        call = compile(sys.argv[3], "call", "exec")
        for _ in range(3):
            for_ever(lambda: exec(call, globals(), {}))
        time.sleep(0.05)
    """
    run(code, files, BUSY_DAEMONS[call])


def test_a_signal_stops_only_the_call_of_the_main_thread(files):
    code = """
        column = Strings.open(path)
        huge, results = Strings.concat([column] * 10_000), []
        for_ever(lambda: results.append(column.like("%gate%").to_pylist() == expected))
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        for _ in range(3):
            signal.setitimer(signal.ITIMER_REAL, 0.1)
            try:
                huge.contains("no such row")
            except KeyboardInterrupt:
                print("stopped")
        assert all(results) and column.like("%gate%").to_pylist() == expected
    """
    assert run(code, files) == "stopped\n" * 3


@pytest.mark.parametrize("kind", ["reader", "seeking reader", "column"])
def test_a_file_object_that_holds_its_own_reader_is_collected(kind):
    class Holder(io.BytesIO):
        pass

    if kind == "column":
        file = Holder(Strings(["north", "south"]).to_bytes())
        file.reader = Strings.concat([Strings.open(file)[:]])
    else:
        file = Holder(gfsst.compress(b"north"))
        file.reader = gfsst.open(file)
        if kind == "seeking reader":
            file.reader.seek(2)
    reference = weakref.ref(file)
    del file
    gc.collect()
    assert reference() is None


def test_a_stream_keeps_the_file_object_of_its_column():
    class Holder(io.BytesIO):
        pass

    class Exported:
        def __arrow_c_stream__(self, requested_schema=None):
            return capsule

    file = Holder(Strings(["north", "south"]).to_bytes())
    file.column = Strings.open(file)
    capsule = file.column.__arrow_c_stream__()
    del file
    gc.collect()
    assert pa.chunked_array(Exported()).to_pylist() == ["north", "south"]
