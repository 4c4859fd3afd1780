"""What was written is whole and readable, however the writer ends and whatever was there before."""

import errno
import gc
import io
import os
import random
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from samples import run_alone, text

import gfsst
from gfsst import Strings

LINES = "".join(f"record {number}\n" for number in range(2000))
STRINGS = Strings(["north", "south"])


def contents(path):
    return gfsst.decompress(path.read_bytes()).decode()


ENDINGS = {
    "logging": """
        logging.basicConfig(stream=gfsst.open(path, "wt"), format="%(message)s")
        for line in lines.splitlines(): logging.warning(line)""",
    "dropped": "gfsst.open(path, 'wt').write(lines); os._exit(0)",
    "flushed": "file = gfsst.open(path, 'wt'); file.write(lines); file.flush(); os._exit(0)",
    "flushed through a buffer": """
        file = gfsst.open(open(path, "wb"), "wb")
        file.write(lines.encode()); file.flush(); os._exit(0)""",
    "leaked": "file = gfsst.open(path, 'wt'); file.write(lines); leak(file)",
    "held by a daemon": """
        file = gfsst.open(open(path, "wb"), "wt"); file.write(lines)
        threading.Thread(target=lambda file: time.sleep(99), args=[file], daemon=True).start()""",
    "written by a later handler": "late.append(gfsst.open(path, 'wt')); leak(late[0])",
    "written by a finalizer": """
        class Last:
            def __del__(self, lines=lines): self.file.write(lines.encode())
        file, last = gfsst.open(path, "wb"), Last()
        last.file, last.cycle = file, last""",
    "in a cycle": """
        cycle = [io.TextIOWrapper(gfsst.open(open(path, "wb"), "wb"))]
        cycle[0].write(lines[:-9]); cycle[0].write(lines[-9:]); cycle.append(cycle)
        del cycle; gc.collect(); os._exit(0)""",
    "opened by a worker": """
        import multiprocessing
        def work(): late.append(gfsst.open(path, "wt")); late[0].write(lines)
        worker = multiprocessing.get_context("fork").Process(target=work)
        worker.start(); worker.join()""",
    "forked, and both exit": """
        file = gfsst.open(path, "wt"); file.write(lines[:100])
        if os.fork() == 0: file.write(lines[100:200]); sys.exit()
        os.wait(); file.write(lines[200:])""",
    "forked, and the parent leaves": """
        file = gfsst.open(path, "wt"); file.write(lines[:100])
        if os.fork(): os.wait(); os._exit(0)
        file.write(lines[100:])""",
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_file_that_is_never_closed_has_all_that_was_written(ending, tmp_path):
    code = """
        import atexit, ctypes, gc, io, logging, os, sys, textwrap, threading, time
        path, lines, late = sys.argv[1], sys.argv[2], []
        atexit.register(lambda: late and late[0].write(lines))
        import gfsst
        leak = lambda file: ctypes.pythonapi.Py_IncRef(ctypes.py_object(file))
        exec(textwrap.dedent(sys.argv[3]))
    """
    run_alone(code, tmp_path / "a", LINES, ENDINGS[ending])
    assert contents(tmp_path / "a") == LINES


def test_a_forked_child_does_not_repeat_what_its_parent_has_buffered_for_a_pipe():
    code = """
        import gfsst, os, sys
        file = gfsst.open(sys.stdout.buffer, "wt")
        file.write("parent")
        if os.fork() == 0:
            file.write("child, ")
        else:
            os.wait()
    """
    written = subprocess.check_output([sys.executable, "-c", "if True:" + code], timeout=60)
    assert gfsst.decompress(written) == b"child, parent"


def test_a_child_writes_while_its_parent_is_in_a_long_frame(tmp_path):
    code = """
        import gfsst, os, sys
        file, (wait, go) = gfsst.open(sys.argv[1], "wb", segment_size=1 << 20), os.pipe()
        if os.fork() == 0:
            os.read(wait, 1)
            file.write(b"c" * (5 << 20))
        else:
            file.write(b"p" * (5 << 20))
            os.write(go, b".")
            os.wait()
    """
    run_alone(code, tmp_path / "a")
    written = contents(tmp_path / "a")
    assert (written.count("p"), written.count("c")) == (5 << 20, 5 << 20)


def test_each_write_to_a_file_that_is_appended_to_is_whole_frames():
    class Checked(io.BytesIO):
        def write(self, data):
            writes.append(gfsst.decompress(data))
            return len(data)

    writes, data = [], random.Random(1).randbytes(9 << 20)
    with gfsst.open(Checked(), "ab", segment_size=1 << 20) as file:
        file.write(data)
    assert len(writes) > 1 and b"".join(writes) == data


def test_flushing_twice_or_before_closing_adds_nothing():
    with gfsst.open(stored := io.BytesIO(), "wt") as file:
        file.write(LINES)
        file.flush()
        file.flush()
    assert stored.getvalue() == gfsst.compress(LINES.encode())
    gfsst.open(stored := io.BytesIO(), "wb").close()
    assert stored.getvalue() == gfsst.compress(b"")


def test_a_loss_that_no_call_can_report_is_shown(monkeypatch):
    shown = []
    monkeypatch.setattr(sys, "unraisablehook", lambda info: shown.append(info.exc_value.errno))
    gfsst.open(io.FileIO("/dev/full", "w"), "wb").write(b"north")
    gc.collect()
    assert shown == [errno.ENOSPC]


def test_ctrl_c_in_a_long_write_keeps_what_came_before(tmp_path):
    code = """
        import _thread, functools, gfsst, operator, signal, sys
        signal.signal(signal.SIGINT, signal.default_int_handler)
        file = gfsst.open(sys.argv[1], "wb", segment_size=1 << 20)
        file.write(b"before")
        calls = [_thread.interrupt_main, functools.partial(file.write, bytes(20 << 20))]
        try:
            # No Python code runs between the two, so the write is the first to see the signal.
            list(map(operator.call, calls))
        except KeyboardInterrupt:
            pass
    """
    run_alone(code, tmp_path / "a")
    read = gfsst.open(tmp_path / "a")
    assert read.read(8) == b"before\0\0"
    with pytest.raises(gfsst.DataError, match="truncated"):
        read.read()


def test_a_writer_has_the_methods_of_a_file():
    with gfsst.open(stored := io.BytesIO(), "wb") as file:
        file.writelines(iter([b"north", bytearray(b" "), memoryview(b"gate")]))
        assert isinstance(file, io.BufferedIOBase) and not (file.readable() or file.isatty())
        for call in [file.read, file.truncate, lambda: file.seek(0)]:
            with pytest.raises(io.UnsupportedOperation):
                call()
    file.close()
    assert gfsst.decompress(stored.getvalue()) == b"north gate"


def test_threads_share_a_writer():
    def write(letter):
        for number in range(300):
            file.write(letter * 999 + b"\n")
            if number % 100 == 0:
                file.flush()

    letters = [b"a", b"b", b"c", b"d"]
    with gfsst.open(stored := io.BytesIO(), "wb") as file, ThreadPoolExecutor(4) as pool:
        list(pool.map(write, letters))
    expected = [letter * 999 for letter in letters for _ in range(300)]
    assert sorted(gfsst.decompress(stored.getvalue()).split()) == expected


def test_a_sink_that_writes_to_its_own_writer_gets_an_error():
    class Circular:
        def write(self, data):
            return file.write(data)

    file = gfsst.open(Circular(), "wb")
    with pytest.raises(RuntimeError, match="reentrant"):
        file.close()


@pytest.mark.parametrize(
    ("stored", "cause"),
    [
        (STRINGS.to_bytes(), "a column"),
        (gfsst.compress(b"north") + gfsst.compress(text(9000))[:-50], "truncated"),
        (b"plain text\n", "not gfsst"),
        (gfsst.train_table(b"north"), "unsupported record"),
    ],
    ids=["lines", "cut", "foreign", "table"],
)
def test_appending_to_what_would_not_open_is_refused(stored, cause, tmp_path):
    path = tmp_path / "a"
    path.write_bytes(stored)
    with open(path, "ab") as unreadable, open(path, "r+b") as readable:
        for file in [path, unreadable, readable, io.BytesIO(stored)]:
            with pytest.raises(gfsst.DataError, match=f"cannot append.*{cause}"):
                gfsst.open(file, "at")
    assert path.read_bytes() == stored


def test_appending_goes_after_what_is_there(tmp_path):
    for part in ["", "north ", "gate"]:
        with gfsst.open(tmp_path / "a", "at") as file:
            file.write(part)
    assert contents(tmp_path / "a") == "north gate"
    with gfsst.open(stored := io.BytesIO(gfsst.compress(b"north ")), "ab") as file:
        assert (file.write(b"gate"), file.tell()) == (4, 10)
    assert gfsst.decompress(stored.getvalue()) == b"north gate"


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("gfsst.Strings(['north', 'south']).save(path)", STRINGS.to_bytes()),
        ("gfsst.open(path, 'wb').write(b'north')", gfsst.compress(b"north")),
    ],
    ids=["save", "open"],
)
def test_standard_output_is_written_where_the_shell_would_write(call, expected, tmp_path):
    (tmp_path / "log").write_bytes(b"before")
    (tmp_path / "link").symlink_to("/dev/stdout")
    command = [sys.executable, "-c", f"import gfsst, sys\nfor path in sys.argv[1:]: {call}"]
    command += ["/dev/stdout", tmp_path / "link"]
    with open(tmp_path / "log", "ab") as log:
        subprocess.run(command, stdout=log, check=True)
    assert (tmp_path / "log").read_bytes() == b"before" + expected * 2
    assert subprocess.check_output(command) == expected * 2


def test_saving_keeps_a_files_owner_mode_and_links(tmp_path):
    path, link = tmp_path / "a", tmp_path / "link"
    path.write_bytes(b"old")
    link.symlink_to(path)
    if os.geteuid() == 0:
        os.chown(path, 12, 34)
    path.chmod(0o440)
    before = path.stat()
    STRINGS.save(link)
    after = path.stat()
    assert (after.st_uid, after.st_gid) == (before.st_uid, before.st_gid)
    assert stat.S_IMODE(after.st_mode) == 0o440
    assert link.is_symlink() and path.read_bytes() == STRINGS.to_bytes()
    assert sorted(os.listdir(tmp_path)) == ["a", "link"]


def test_saving_raises_the_errors_of_the_system(tmp_path):
    with pytest.raises(OSError, match="/dev/full") as raised:
        STRINGS.save("/dev/full")
    assert raised.value.errno == errno.ENOSPC
    with pytest.raises(IsADirectoryError):
        STRINGS.save(tmp_path)
