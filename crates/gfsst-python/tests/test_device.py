"""Frames in device memory, on the emulator."""

import gc
from types import SimpleNamespace

import cuda
import numpy as np
import pytest
from samples import damaged, text

import gfsst

DATA = text(40_000)
FRAME = gfsst.compress(DATA)


@pytest.fixture(autouse=True)
def first_device():
    cuda.use_device(0)


@pytest.mark.parametrize("kind", [cuda.CupyLike, cuda.TorchLike, cuda.OldTorchLike])
def test_results_stay_on_the_device_with_the_bytes_of_the_cpu(kind):
    frame = gfsst.compress(kind(DATA))
    interface = frame.__cuda_array_interface__
    assert (interface["shape"], interface["typestr"]) == ((len(FRAME),), "|u1")
    assert cuda.download(interface["data"][0], len(frame)) == FRAME
    assert gfsst.decompressed_len(frame) == len(DATA)
    assert bytes(gfsst.decompress(frame)) == DATA


@pytest.mark.parametrize("kind", [cuda.CupyLike, cuda.TorchLike])
@pytest.mark.parametrize("stream", [None, 0, 2, "own", "new", "protocol", "torch", "cupy"])
def test_work_follows_that_of_both_producers(kind, stream):
    # A context that grows waits for the whole device, which would hide a missing wait.
    context = gfsst.Compressor()
    context.compress(kind(DATA))
    data, out, new = kind(DATA), kind(bytes(50_000)), cuda.new_stream()
    stream = {
        "own": data.stream,
        "new": new,
        "protocol": SimpleNamespace(__cuda_stream__=lambda: (0, new)),
        "torch": SimpleNamespace(cuda_stream=new),
        "cupy": SimpleNamespace(ptr=new),
    }.get(stream, stream)
    length = context.compress_into(data, out, stream=stream)
    start = out.address + (6 if kind is cuda.TorchLike else 0)
    assert cuda.download(start, length, out.stream) == FRAME


def test_work_is_on_the_callers_stream():
    context, out = gfsst.Decompressor(), cuda.CupyLike(bytes(len(DATA)))
    context.decompress_into(cuda.CupyLike(FRAME), out)
    frame = cuda.CupyLike(FRAME, stream=None)
    with pytest.raises(gfsst.DataError):
        context.decompress_into(frame, out)
    assert context.decompress_into(frame, out, stream=frame.stream) == len(DATA)
    assert cuda.download(out.address, len(DATA)) == DATA


@pytest.mark.parametrize("kind", [cuda.TorchLike, cuda.OldTorchLike])
def test_a_dlpack_tensor_is_marked_and_deleted_once(kind):
    tensor = kind(DATA)
    gfsst.compress(tensor)
    assert (cuda.name_of(tensor.capsule)[:13], tensor.deletions) == (b"used_dltensor", 1)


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
    gfsst.compress(cuda.CupyLike(DATA), stream=1)  # The next allocation frees what was dropped.
    with pytest.raises(AssertionError, match="returned 1"):
        cuda.make("cuPointerGetAttribute", 9, address)


def test_numpy_reads_an_export_far_enough_to_refuse_its_device():
    with pytest.raises((BufferError, RuntimeError), match="device"):
        np.from_dlpack(gfsst.compress(cuda.CupyLike(DATA)))


def test_memory_is_used_on_its_own_device():
    cuda.use_device(1)
    for data in [cuda.CupyLike(DATA), cuda.TorchLike(DATA, device=1)]:
        frame = gfsst.compress(data)
        assert (frame.__dlpack_device__(), bytes(frame)) == ((2, 1), FRAME)
    cuda.use_device(0)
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
    assert future.deletions == 1


def test_unfit_outputs_and_bad_frames_are_refused():
    context, frame = gfsst.Decompressor(), cuda.CupyLike(FRAME)
    for out, error, cause in [
        (bytearray(len(DATA)), TypeError, "device memory"),
        (cuda.TorchLike(DATA, flags=1), TypeError, "writable"),
        (cuda.CupyLike(b"short"), ValueError, f"needs {len(DATA)} bytes"),
        (frame, ValueError, "overlaps"),
    ]:
        with pytest.raises(error, match=cause):
            context.decompress_into(frame, out)
    with pytest.raises(gfsst.DataError, match="block checksum"):
        context.decompress(cuda.CupyLike(damaged(FRAME, 5000)))
    with pytest.raises(gfsst.DataError, match="limit"):
        context.decompress(frame, limit=9)
