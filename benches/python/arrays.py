"""The checks that CuPy, PyTorch and JAX share. Each compares the GPU's bytes with the CPU's."""

import abc
import concurrent.futures
import contextlib
import functools
import gc
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from cases import Check, expect_same, send

import gfsst

# How long a stream is kept busy, in cycles of the GPU's clock: about a tenth of a second.
BUSY_CYCLES = 200_000_000


class Library(abc.ABC):
    """The little that the checks need of an array library."""

    name: str

    @abc.abstractmethod
    def upload(self, array: Any) -> Any:
        """Copies a NumPy array to the GPU."""

    @abc.abstractmethod
    def download(self, array: Any) -> bytes:
        """Copies an array of bytes to the host, after the work that writes it."""

    @abc.abstractmethod
    def adopt(self, array: gfsst.DeviceArray) -> Any:
        """Takes gfsst's memory without a copy."""

    @abc.abstractmethod
    def synchronize(self) -> None:
        """Waits for the device, and raises an exception if it has failed."""

    def upload_bytes(self, data: bytes) -> Any:
        return self.upload(np.frombuffer(bytearray(data), np.uint8))

    def checks(self) -> dict[str, Check]:
        shared = [round_trip, other_types, empty_array, take, lifetimes, threads, warm_calls]
        return bind(self, *shared)


class StreamLibrary(Library):
    """A library whose arrays can be written to, and whose users choose their streams."""

    @abc.abstractmethod
    def new_stream(self) -> Any:
        """A stream that does not wait for the default one."""

    @abc.abstractmethod
    def on(self, stream: Any) -> contextlib.AbstractContextManager[Any]:
        """Makes `stream` the current one."""

    @abc.abstractmethod
    def keep_busy(self) -> None:
        """Queues `BUSY_CYCLES` of waiting on the current stream."""

    @abc.abstractmethod
    def is_idle(self, stream: Any) -> bool: ...

    @abc.abstractmethod
    def capture(self, stream: Any, work: Callable[[], None]) -> Callable[[], object]:
        """Captures `work` on `stream` in CUDA's strictest mode. Returns what replays it."""

    def checks(self) -> dict[str, Check]:
        streams = [current_stream, named_stream, another_stream, free_while_read]
        # A broken capture can spoil the process, so those checks come last.
        others = [views, strided_array, *streams, free_in_capture, call_in_capture]
        return super().checks() | bind(self, *others)


def bind(library: Any, *checks: Callable[[Any, bytes], None]) -> dict[str, Check]:
    return {check.__name__.replace("_", " "): functools.partial(check, library) for check in checks}


def expect_frame(data: bytes, frame: Any) -> None:
    assert isinstance(frame, gfsst.DeviceArray), f"the frame is a {type(frame).__name__}"
    expect_same(gfsst.compress(data, backend="cpu"), bytes(frame), "the frame")


def round_trip(library: Library, text: bytes) -> None:
    frame = gfsst.compress(library.upload_bytes(text))
    expect_frame(text, frame)
    adopted = library.adopt(frame)
    assert gfsst.decompressed_len(adopted) == len(text), "the length is wrong"
    restored = gfsst.decompress(adopted)
    assert isinstance(restored, gfsst.DeviceArray), f"the text is a {type(restored).__name__}"
    expect_same(text, library.download(library.adopt(restored)), "the text")


def other_types(library: Library, text: bytes) -> None:
    for dtype in ["int32", "float16"]:
        matrix = np.frombuffer(bytearray(text), dtype).reshape(4, -1)
        expect_frame(text, gfsst.compress(library.upload(matrix)))


def empty_array(library: Library, text: bytes) -> None:
    frame = gfsst.compress(library.upload(np.zeros(0, np.uint8)))
    expect_frame(b"", frame)
    restored: Any = gfsst.decompress(frame)
    expect_same(b"", library.download(library.adopt(restored)), "the text")


def take(library: Library, text: bytes) -> None:
    rows = text[: 1 << 20].splitlines()
    strings = gfsst.DeviceStrings.upload(gfsst.Strings(rows))
    for dtype in ["int32", "int64"]:
        indices = np.random.default_rng(1).integers(len(rows), size=1000).astype(dtype)
        taken = gfsst.DeviceStrings.from_arrow(strings.take(library.upload(indices)))
        assert list(taken.download()) == [rows[index] for index in indices], f"by {dtype}"


def lifetimes(library: Library, text: bytes) -> None:
    """Memory that the library has adopted must not be handed out again by gfsst's pool."""
    frame: Any = gfsst.compress(library.upload_bytes(text))
    adopted = library.adopt(frame)
    del frame
    gc.collect()
    others = [gfsst.compress(library.upload_bytes(text[::-1])) for _ in range(3)]
    expect_same(gfsst.compress(text, backend="cpu"), library.download(adopted), "the frame")
    expect_frame(text[::-1], others[-1])


def threads(library: Library, text: bytes) -> None:
    """A new thread has no current CUDA context."""
    pieces = [text[start:] for start in range(8)]
    arrays = [library.upload_bytes(piece) for piece in pieces]
    library.synchronize()
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        for piece, frame in zip(pieces, pool.map(gfsst.compress, arrays), strict=True):
            expect_frame(piece, frame)


def warm_calls(library: Library, text: bytes) -> None:
    """Notes what a call costs from Python, where the input is too small to hide that."""
    piece = text[: 1 << 20]
    array = library.upload_bytes(piece)
    frame: Any = gfsst.compress(array)
    expect_frame(piece, frame)

    def median_time(call: Callable[[Any], object], argument: Any) -> str:
        seconds = []
        for _ in range(21):
            start = time.perf_counter()
            call(argument)
            seconds.append(time.perf_counter() - start)
        return f"{statistics.median(seconds) * 1e6:.0f} µs"

    there = median_time(gfsst.compress, array)
    back = median_time(gfsst.decompress, library.adopt(frame))
    times = f"{there} to compress, {back} to decompress"
    send({"note": f"{library.name}, {len(piece) >> 10} KiB: {times}"})


def views(library: Library, text: bytes) -> None:
    """Views at odd addresses are read and written in place, and nothing beside them is touched."""
    expected = gfsst.compress(text, backend="cpu")
    compressor = gfsst.Compressor()
    room = library.upload_bytes(bytes(5 + compressor.max_compressed_len(len(text))))
    length = compressor.compress_into(library.upload_bytes(b"..." + text)[3:], room[5:])
    expect_same(bytes(5) + expected, library.download(room[: 5 + length]), "the frame")
    out = library.upload_bytes(b"." * (len(text) + 14))
    gfsst.Decompressor().decompress_into(room[5 : 5 + length], out[7:-7])
    expect_same(b"." * 7 + text + b"." * 7, library.download(out), "the text")


def strided_array(library: Library, text: bytes) -> None:
    """It must be refused or read with its strides, and never taken for contiguous."""
    try:
        frame = gfsst.compress(library.upload_bytes(text)[::2])
    except ValueError as error:
        assert "contiguous" in str(error), f"the message does not name the cause: {error}"
    else:
        expect_frame(text[::2], frame)


def text_and_zeros(library: Library, text: bytes) -> tuple[Any, Any]:
    """Two arrays, once the library has compiled and loaded whatever it copies arrays with."""
    source, zeros = library.upload_bytes(text), library.upload_bytes(bytes(len(text)))
    library.upload_bytes(text)[...] = source
    library.synchronize()
    return source, zeros


def late_array(library: StreamLibrary, text: bytes, stream: Any) -> tuple[Any, Any]:
    """An array of zeros that `stream` fills with `text` a tenth of a second from now.

    Also returns the array that it is filled from, which the caller must keep until then.
    """
    source, late = text_and_zeros(library, text)
    # Loading a kernel may wait for the whole device, which would hide a missing wait.
    gfsst.compress(source)
    with library.on(stream):
        library.keep_busy()
    library.synchronize()
    with library.on(stream):
        library.keep_busy()
        late[...] = source
    assert not library.is_idle(stream), "the copy ran at once, so this check would prove nothing"
    return late, source


def current_stream(library: StreamLibrary, text: bytes) -> None:
    stream = library.new_stream()
    array, _source = late_array(library, text, stream)
    with library.on(stream):
        expect_frame(text, gfsst.compress(array))


def named_stream(library: StreamLibrary, text: bytes) -> None:
    stream = library.new_stream()
    array, _source = late_array(library, text, stream)
    expect_frame(text, gfsst.compress(array, stream=stream))


def another_stream(library: StreamLibrary, text: bytes) -> None:
    """The call runs on a new stream, and then on the thread's default stream, whose handle is 2."""
    for ours in [library.new_stream(), 2]:
        producer = library.new_stream()
        array, _source = late_array(library, text, producer)
        with library.on(producer):
            expect_frame(text, gfsst.compress(array, stream=ours))


def free_while_read(library: StreamLibrary, text: bytes) -> None:
    """A result that is dropped while a stream has yet to read it must not be reused meanwhile."""
    source, copy = text_and_zeros(library, text)
    frame = gfsst.compress(source)
    other_frame = gfsst.compress(library.upload_bytes(text[::-1]))
    stream = library.new_stream()
    with library.on(stream):
        restored: Any = gfsst.decompress(frame, stream=stream)
        library.keep_busy()
        copy[...] = library.adopt(restored)
    del restored
    gc.collect()
    gfsst.decompress(other_frame, stream=library.new_stream())
    library.synchronize()
    expect_same(text, library.download(copy), "the late copy")


def free_in_capture(library: StreamLibrary, text: bytes) -> None:
    """The collector may free gfsst's memory at any moment, as in the middle of a capture."""
    source, copy = text_and_zeros(library, text)
    compressor = gfsst.Compressor()
    strings = gfsst.DeviceStrings.upload(gfsst.Strings(["north"]))
    ours = [compressor, compressor.compress(source), strings, strings.decode()]
    del compressor, strings
    library.synchronize()

    def work() -> None:
        ours.clear()
        gc.collect()
        copy[...] = source

    library.capture(library.new_stream(), work)()
    library.synchronize()
    expect_same(text, library.download(copy), "the replayed copy")


def call_in_capture(library: StreamLibrary, text: bytes) -> None:
    """A call that waits for its result cannot be captured. Its refusal must spoil nothing."""
    source, copy = text_and_zeros(library, text)
    compressor = gfsst.Compressor()
    compressor.compress(source)
    library.synchronize()
    stream = library.new_stream()
    refusals = []

    def work() -> None:
        try:
            compressor.compress(source, stream=stream)
        except (ValueError, gfsst.GpuError) as error:
            refusals.append(str(error))
        copy[...] = source

    library.capture(stream, work)()
    library.synchronize()
    assert refusals and "captur" in refusals[0], f"the call was not clearly refused: {refusals}"
    expect_same(text, library.download(copy), "the replayed copy")
    expect_frame(text, compressor.compress(source))


def in_pool(
    library: StreamLibrary, pool: contextlib.AbstractContextManager[Any], text: bytes
) -> None:
    """Repeats the checks that depend on where memory comes from, with the library's in `pool`."""
    with pool:
        for check in [round_trip, views, current_stream]:
            check(library, text)
