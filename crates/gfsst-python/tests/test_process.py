"""The GIL, Ctrl-C and scarce memory. Most run in a process of their own."""

import sys
import threading

import pytest
from samples import run_alone, text

import gfsst


@pytest.mark.parametrize("call", ["compress", "decompress", "write", "encode", "like"])
def test_other_threads_run_during_a_call(call, tmp_path):
    data = text(8 << 20)
    frame, strings = gfsst.compress(data), gfsst.Strings(data.split(b"\n"))
    work = {
        "compress": lambda: gfsst.compress(data),
        "decompress": lambda: gfsst.decompress(frame),
        "write": lambda file=gfsst.open(tmp_path / "a", "wb"): file.write(data),  # noqa: B008
        "encode": lambda: gfsst.Strings.from_arrow(strings),
        "like": lambda: strings.like("%e%a%"),
    }[call]
    has_run, gate = [], threading.Lock()
    gate.acquire()
    other = threading.Thread(target=lambda: has_run.append(gate.acquire()))
    other.start()
    # From here the other thread gets the GIL only if a call gives it up.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        gate.release()
        assert any(work() is None or has_run for _ in range(50))
    finally:
        sys.setswitchinterval(interval)
        other.join()


LONG_CALLS = {
    "write": "with gfsst.open('/dev/null', 'wb') as file: file.write(hole)",
    "read": "gfsst.open(Endless()).read(1 << 32)",
    "blocked read": "gfsst.open(open(os.pipe()[0], 'rb')).read()",
    "blocked write": """
        with gfsst.open(open(os.pipe()[1], 'wb', 0), 'wt', segment_size=1 << 20) as file:
            while True: file.write(os.urandom(99).hex())""",
    "save": "huge.save('/dev/null')",
    "scan": "huge.like('%77%')",
    "check": "huge.check()",
    "scan in memory": "gfsst.Strings.concat([huge[:7]] * 100_000).like('%77%')",
    "rows": "gfsst.Strings(itertools.repeat('north'))",
}


@pytest.mark.parametrize("call", LONG_CALLS)
def test_ctrl_c_ends_a_call_that_would_take_minutes(call, tmp_path):
    code = """
        import itertools, mmap, os, signal, sys, textwrap, threading, time, gfsst
        hole = mmap.mmap(-1, 1 << 39, flags=mmap.MAP_PRIVATE, prot=mmap.PROT_READ)

        class Endless:
            def read(self, size, frame=gfsst.compress(b"north")):
                return frame

        gfsst.Strings(os.urandom(1 << 20) for _ in range(8)).save(sys.argv[1])
        huge = gfsst.Strings.concat([gfsst.Strings.open(sys.argv[1], binary=True)] * 100_000)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(0.5, signal.pthread_kill, [threading.get_ident(), signal.SIGINT]).start()
        try:
            exec(compile(textwrap.dedent(sys.argv[2]), "call", "exec"))
        except KeyboardInterrupt:
            print(len(huge[-1]))
    """
    assert run_alone(code, tmp_path / "a", LONG_CALLS[call]) == f"{1 << 20}\n"


def test_scarce_memory_is_a_memory_error():
    code = """
        import mmap, resource, gfsst
        hole = mmap.mmap(-1, 1 << 34, flags=mmap.MAP_PRIVATE, prot=mmap.PROT_READ)
        strings = gfsst.Strings.concat([gfsst.Strings([bytes(1 << 20)] * 8)] * 9999)
        resource.setrlimit(resource.RLIMIT_AS, (3 << 33, 3 << 33))
        for call in [lambda: gfsst.compress(hole), strings.__arrow_c_array__]:
            try:
                call()
            except MemoryError as error:
                print(str(error)[:13])
    """
    assert run_alone(code) == "out of memory\n" * 2


def test_nothing_else_is_needed():
    code = """
        import sys
        sys.modules.update(dict.fromkeys(["fsspec", "numpy", "pyarrow", "ray"]))
        import gfsst
        print(gfsst.Strings(["north", None]).like("n%").to_pylist())
        try:
            gfsst.compress(b"", backend="gpu", device=99)
        except gfsst.GpuError:
            try:
                import gfsst.ray
            except ImportError as error:
                print(error.__notes__[0][-12:])
    """
    assert run_alone(code) == "[True, None]\n'gfsst[ray]'\n"
