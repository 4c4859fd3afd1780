"""Frames in device memory, on the emulator."""

import gc
import sys
from types import SimpleNamespace

import cuda
import numpy as np
import pytest
from samples import damaged, text

import gfsst

DATA = text(40_000)
FRAME = gfsst.compress(DATA)


@pytest.fixture(autouse=True)
def first_device(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", cuda.torch)
    cuda.use_device(0)


@pytest.mark.parametrize("kind", [cuda.CupyLike, cuda.TorchLike, cuda.JaxLike])
def test_results_stay_on_the_device_with_the_bytes_of_the_cpu(kind):
    frame = gfsst.compress(kind(DATA))
    interface = frame.__cuda_array_interface__
    assert (interface["shape"], interface["typestr"]) == ((len(FRAME),), "|u1")
    assert cuda.download(interface["data"][0], len(frame)) == FRAME
    assert gfsst.decompressed_len(frame) == len(DATA)
    assert bytes(gfsst.decompress(frame)) == DATA


def test_frames_on_the_device_can_name_their_table():
    table = gfsst.train_table(DATA)
    frame = gfsst.compress(cuda.CupyLike(DATA), table=table, name_table=True)
    assert bytes(frame) == gfsst.compress(DATA, table=table, name_table=True)
    assert bytes(gfsst.decompress(frame, table=table)) == DATA
    with pytest.raises(gfsst.DataError, match="no table was given"):
        gfsst.decompress(frame)


@pytest.mark.parametrize("kind", [cuda.CupyLike, cuda.TorchLike, cuda.DLPackOnly])
@pytest.mark.parametrize("stream", [None, 0, 2, "own", "new", "protocol", "torch", "cupy"])
def test_work_follows_that_of_both_producers(kind, stream):
    data, out, new = kind(DATA), kind(bytes(50_000)), cuda.new_stream()
    if kind is cuda.TorchLike:
        # PyTorch knows of one stream, and leaves the order of any others to its user.
        cuda.call("cuStreamWaitEvent", out.stream, cuda.record(data.stream), 0)
    stream = {
        "own": data.stream,
        "new": new,
        "protocol": SimpleNamespace(__cuda_stream__=lambda: (0, new)),
        "torch": SimpleNamespace(cuda_stream=new),
        "cupy": SimpleNamespace(ptr=new),
    }.get(stream, stream)
    length = gfsst.Compressor().compress_into(data, out, stream=stream)
    start = out.address + (0 if kind is cuda.CupyLike else 6)
    assert cuda.download(start, length, out.stream) == FRAME


def test_work_is_on_the_callers_stream():
    context, out = gfsst.Decompressor(), cuda.CupyLike(bytes(len(DATA)))
    context.decompress_into(cuda.CupyLike(FRAME), out)
    frame = cuda.CupyLike(FRAME, stream=None)
    with pytest.raises(gfsst.DataError):
        context.decompress_into(frame, out)
    assert context.decompress_into(frame, out, stream=frame.stream) == len(DATA)
    assert cuda.download(out.address, len(DATA)) == DATA


@pytest.mark.parametrize("kind", [cuda.TorchLike, cuda.JaxLike])
def test_a_dlpack_tensor_is_marked_and_deleted_once(kind):
    tensor = kind(DATA)
    gfsst.compress(tensor)
    assert (cuda.name_of(tensor.capsule)[:13], tensor.releases) == (b"used_dltensor", 1)


@pytest.mark.parametrize(("version", "kind"), [(None, cuda.Old), ((1, 2), cuda.Versioned)])
def test_a_dlpack_export_keeps_its_memory(version, kind):
    capsule = gfsst.compress(cuda.CupyLike(DATA)).__dlpack__(stream=1, max_version=version)
    gc.collect()
    assert cuda.name_of(capsule) == (b"dltensor_versioned" if version else b"dltensor")
    tensor = cuda.open_capsule(capsule, kind).tensor
    assert (*tensor.device, tensor.ndim, tensor.code, tensor.bits) == (2, 0, 1, 1, 8)
    address = tensor.data
    assert cuda.download(address, tensor.shape[0]) == FRAME
    del capsule
    gfsst.release_unused_memory()
    assert not cuda.is_allocated(address)


def test_numpy_gets_a_copy_on_the_host_if_it_asks_for_one():
    frame = gfsst.compress(cuda.CupyLike(DATA))
    assert np.from_dlpack(frame, device="cpu").tobytes() == FRAME
    empty = gfsst.decompress(gfsst.compress(cuda.CupyLike(b"")))
    assert np.from_dlpack(empty, device="cpu", copy=True).shape == (0,)
    with pytest.raises(BufferError, match="as a copy to the CPU"):
        np.from_dlpack(frame, device="cpu", copy=False)
    with pytest.raises(BufferError, match="its own GPU"):
        frame.__dlpack__(dl_device=(2, 1))
    with pytest.raises((BufferError, RuntimeError), match="device"):
        np.from_dlpack(frame)


def test_a_consumer_can_ask_for_a_copy_on_the_device():
    frame = gfsst.compress(cuda.CupyLike(DATA))
    capsule = frame.__dlpack__(stream=-1, max_version=(1, 0), copy=True)
    copy = cuda.open_capsule(capsule, cuda.Versioned)
    assert copy.flags == 2 and copy.tensor.data != frame.__cuda_array_interface__["data"][0]
    assert cuda.download(copy.tensor.data, len(FRAME)) == FRAME


def test_a_type_that_only_dlpack_can_name_is_its_bytes():
    assert bytes(gfsst.compress(cuda.TorchLike(DATA, dtype="float8"))) == FRAME
    out = cuda.TorchLike(bytes(len(DATA)), dtype="float8")
    assert gfsst.Decompressor().decompress_into(cuda.CupyLike(FRAME), out) == len(DATA)
    assert cuda.download(out.address + 6, len(DATA)) == DATA


def test_addresses_are_not_taken_for_data():
    objects = cuda.CupyLike(DATA, shape=(10,), typestr="|O8")
    for data, name in [(objects, "object"), (cuda.DLPackOnly(DATA, dtype="handle"), "handles")]:
        with pytest.raises(TypeError, match=name):
            gfsst.compress(data)


def test_memory_is_used_on_its_own_device():
    cuda.use_device(1)
    arrays = [cuda.CupyLike(DATA), cuda.TorchLike(DATA, device=1), cuda.DLPackOnly(DATA, device=1)]
    cuda.use_device(0)
    for data in arrays:
        frame = gfsst.compress(data)
        assert (frame.__dlpack_device__(), bytes(frame)) == ((2, 1), FRAME)
    assert cuda.torch.cuda.current == 0
    with pytest.raises(ValueError, match="another GPU"):
        gfsst.Decompressor().decompress_into(frame, cuda.CupyLike(DATA))


def test_any_contiguous_array_is_its_bytes():
    wide = cuda.CupyLike(DATA, shape=(100, 1, 50), typestr="<M8[ns]", strides=(400, 7, 8))
    assert bytes(gfsst.compress(wide)) == FRAME
    empty = gfsst.decompress(gfsst.compress(cuda.CupyLike(b"", data=(0, False))))
    assert (bytes(empty), empty.__cuda_array_interface__["data"][0]) == (b"", 0)


def test_unfit_memory_is_refused():
    host = np.zeros(100)
    for data, cause in [
        (cuda.CupyLike(DATA, shape=(100,), strides=(2,)), "contiguous"),
        (cuda.TorchLike(DATA, stride=2), "contiguous"),
        (cuda.CupyLike(DATA, mask=host), "mask"),
        (cuda.CupyLike(DATA, shape=(-1, -1)), "shape"),
        (cuda.CupyLike(DATA, shape=(1 << 40,)), "not all memory of the GPU"),
        (cuda.CupyLike(DATA, data=(host.ctypes.data, False)), "not all memory of the GPU"),
        (cuda.CupyLike(DATA, data=(0, False)), "not all memory of the GPU"),
        (cuda.CupyLike(DATA, stream=7), "not a CUDA stream"),
    ]:
        with pytest.raises(ValueError, match=cause):
            gfsst.compress(data)
    with pytest.raises(BufferError, match="version"):
        gfsst.compress(future := cuda.TorchLike(DATA, version=2))
    assert future.releases == 1


def test_unfit_outputs_and_bad_frames_are_refused():
    context, frame = gfsst.Decompressor(), cuda.CupyLike(FRAME)
    for out, error, cause in [
        (bytearray(len(DATA)), TypeError, "device memory"),
        (cuda.TorchLike(DATA, flags=1), TypeError, "writable"),
        (cuda.JaxLike(DATA, is_readonly=True), TypeError, "writable"),
        (cuda.CupyLike(DATA, data=(cuda.upload(DATA), True)), TypeError, "writable"),
        (cuda.DLPackOnly(DATA, flags=2), TypeError, "a copy"),
        (cuda.JaxLike(DATA, moved=64), TypeError, "a copy"),
        (cuda.CupyLike(b"short"), ValueError, f"needs {len(DATA)} bytes"),
        (frame, ValueError, "overlaps"),
    ]:
        with pytest.raises(error, match=cause):
            context.decompress_into(frame, out)
    with pytest.raises(gfsst.DataError, match="block checksum"):
        context.decompress(cuda.CupyLike(damaged(FRAME, 5000)))
    with pytest.raises(gfsst.DataError, match="limit"):
        context.decompress(frame, limit=9)
