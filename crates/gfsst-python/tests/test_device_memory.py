"""Where device memory comes from and when it goes, beside other libraries' streams and graphs."""

import gc
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cuda
import pyarrow as pa
import pytest
from samples import rows, run_alone, text

import gfsst

DATA = text(20_000)
FRAME = gfsst.compress(DATA)
ARRAY = pa.array(rows(300))
CAPTURE_MODES = {"global": 0, "thread_local": 1, "relaxed": 2}


@pytest.fixture(autouse=True)
def first_device():
    cuda.use_device(0)
    yield
    gfsst.set_device_allocator(None)


def calls():
    """Each kind of call, as a function of its stream."""
    data, frame, out = cuda.CupyLike(DATA), cuda.CupyLike(FRAME), cuda.CupyLike(bytes(30_000))
    tensor, column = cuda.DLPackOnly(DATA), cuda.CudfLike(ARRAY)
    indices = cuda.CudfLike(pa.array([7, 7, 2]))
    strings = gfsst.DeviceStrings.upload(gfsst.Strings(ARRAY))
    mask = strings.like("%north%")
    return {
        "compress": lambda on: gfsst.compress(data, stream=on),
        "compress by DLPack": lambda on: gfsst.compress(tensor, stream=on),
        "compress_into": lambda on: gfsst.Compressor().compress_into(data, out, stream=on),
        "decompress": lambda on: gfsst.decompress(frame, stream=on),
        "decompressed_len": lambda on: gfsst.decompressed_len(frame, stream=on),
        "from_arrow": lambda on: gfsst.DeviceStrings.from_arrow(column, stream=on),
        "decode": lambda on: strings.decode(stream=on),
        "take": lambda on: strings.take(indices, stream=on),
        "like": lambda on: strings.like("%gate%", stream=on),
        "filter": lambda on: strings.filter(mask, stream=on),
    }


def test_a_warm_call_pins_nothing_waits_only_for_its_stream_and_runs_each_kernel_once():
    stream = cuda.new_stream()
    for name, call in calls().items():
        call(stream)
        log = cuda.log_calls(lambda call=call: call(stream))
        assert not {"cuMemHostAlloc", "device_wait", "default_stream"} & set(log), name
        kernels = [log[at + 1] for at, word in enumerate(log) if word == "cuLaunchKernel"]
        if name == "from_arrow":
            # Training takes the same steps in each of its rounds, and clears scratch between them.
            kernels = [kernel for kernel in kernels if kernel in {"cut_parts", "write_codes"}]
        repeated = {kernel for kernel in kernels if kernels.count(kernel) > 1}
        # A filter adds up two different arrays: the rows of the mask, and their lengths.
        assert kernels and repeated == ({"scan_warp_sums"} if name == "filter" else set()), name


@pytest.mark.parametrize("mode", CAPTURE_MODES.values(), ids=CAPTURE_MODES)
def test_a_call_on_a_captured_stream_is_refused_and_leaves_the_capture_whole(mode, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", cuda.torch)
    every_call, tensor = calls(), cuda.TorchLike(DATA)
    # PyTorch's current stream is the captured one, whichever stream the call names.
    every_call["tensor"] = lambda _: gfsst.compress(tensor)
    every_call["tensor elsewhere"] = lambda _: gfsst.compress(tensor, stream=cuda.new_stream())
    with cuda.capture(tensor.stream, mode):
        for call in every_call.values():
            with pytest.raises(ValueError, match="being captured"):
                call(tensor.stream)
    assert bytes(gfsst.compress(tensor)) == FRAME


@pytest.mark.parametrize("mode", CAPTURE_MODES.values(), ids=CAPTURE_MODES)
def test_collecting_and_exporting_never_break_a_capture(mode):
    stream, every_call = cuda.make("cuStreamCreate", 0), calls()
    garbage = [call(on) for on in [None, stream] for call in every_call.values()]
    garbage += [every_call, gfsst.Compressor(backend="gpu"), garbage]
    garbage[-2].compress(DATA)
    frame = garbage[0]
    with cuda.capture(stream, mode):
        frame.__dlpack__(stream=stream), frame.__dlpack__(), frame.__cuda_array_interface__
        del garbage, every_call, frame
        gc.collect()


@pytest.mark.parametrize("consumer", ["the call's stream", "dlpack", "cupy", "torch"])
def test_a_result_outlasts_the_work_that_its_consumer_has_queued(consumer, monkeypatch):
    # Frees that other tests have left queued would hold up this one's.
    gfsst.release_unused_memory()
    stream, on, copy = cuda.new_stream(), cuda.new_stream(), cuda.make("cuMemAlloc_v2", len(FRAME))
    source = cuda.CupyLike(DATA)
    frame = gfsst.compress(source, stream=stream if consumer == "the call's stream" else on)
    if consumer == "dlpack":
        frame.__dlpack__(stream=stream)
    elif consumer == "cupy":
        monkeypatch.setitem(sys.modules, "cupy", cuda.cupy(stream))
    elif consumer == "torch":
        monkeypatch.setitem(sys.modules, "torch", cuda.torch)
        monkeypatch.setitem(cuda.torch.cuda.streams, 0, stream)
    address = frame.__cuda_array_interface__["data"][0]
    cuda.call("cuMemcpyDtoDAsync_v2", copy, address, len(FRAME), stream)
    del frame

    # The emulator would abort on the copy if this call had freed its source.
    gfsst.compress(source, stream=on)
    assert cuda.download(copy, len(FRAME), stream) == FRAME
    log = cuda.log_calls(lambda: [gfsst.compress(source, stream=each) for each in [stream, on]])
    assert "cuMemFreeAsync" in log and "device_wait" not in log


@pytest.mark.parametrize("kind", [cuda.Resource, cuda.RmmResource])
def test_all_memory_comes_from_the_callers_allocator_and_goes_back(kind, monkeypatch):
    for name, module in cuda.RMM_MODULES.items():
        monkeypatch.setitem(sys.modules, name, module)
    gfsst.set_device_allocator(resource := kind())
    log = cuda.log_calls(lambda: [call(0) for call in calls().values()])
    assert "cuMemAllocAsync" in log and "cuMemAllocFromPoolAsync" not in log
    assert resource.live == {}

    frame = gfsst.compress(cuda.CupyLike(DATA), stream=0)
    assert resource.live == {frame.__cuda_array_interface__["data"][0]: len(FRAME)}
    # A consumer calls the deleter on a thread of its choice, and need not hold the GIL.
    capsule = frame.__dlpack__()
    tensor = cuda.take_tensor(capsule)
    del frame, capsule
    with ThreadPoolExecutor() as pool:
        pool.submit(tensor.deleter, cuda.c.addressof(tensor)).result()
    assert resource.live == {}


def test_an_allocators_errors_are_passed_on():
    data, resource = cuda.CupyLike(DATA), cuda.Resource()
    resource.most = 100
    gfsst.set_device_allocator(resource)
    with pytest.raises(MemoryError, match="device memory"):
        gfsst.compress(data)
    resource.most = None
    with pytest.raises(TypeError, match="NoneType"):
        gfsst.compress(data)
    with pytest.raises(TypeError, match="not function"):
        gfsst.set_device_allocator(lambda nbytes: 0)
    resource.most = 1 << 30
    assert bytes(gfsst.compress(data)) == FRAME


def test_threads_share_an_object_without_waiting_for_each_other():
    strings, meeting = gfsst.DeviceStrings.upload(gfsst.Strings(ARRAY)), threading.Barrier(2)
    compressor, have_met = gfsst.Compressor(), set()

    class Meeting(cuda.Resource):
        """Holds each thread in its first allocation, until both are in a call."""

        def allocate(self, nbytes, stream):
            if threading.get_ident() not in have_met:
                have_met.add(threading.get_ident())
                meeting.wait(timeout=20)
            return super().allocate(nbytes, stream)

    data = cuda.CupyLike(DATA)
    compressor.compress(data)
    gfsst.set_device_allocator(Meeting())
    for call, length in [
        (strings.decode, len(ARRAY)),
        (lambda: compressor.compress(data), len(FRAME)),
    ]:
        have_met.clear()
        with ThreadPoolExecutor(2) as pool:
            results = [pool.submit(call) for _ in range(2)]
            assert [len(result.result()) for result in results] == [length] * 2


PRELUDE = f"""
import os, signal, sys, threading, time, warnings
sys.path.insert(0, {str(Path(__file__).parent)!r})
import cuda, gfsst, pyarrow
warnings.simplefilter("ignore")
cuda.use_device(0)
text = b"north gate, " * 500
data, tensor = cuda.CupyLike(text), cuda.DLPackOnly(text)
column = cuda.CudfLike(pyarrow.array(["north", "gate"]))
compressor, strings = gfsst.Compressor(), gfsst.DeviceStrings.from_arrow(column)

def work():
    while True:
        compressor.compress(tensor), strings.filter(strings.like("n%"))
        gfsst.DeviceStrings.from_arrow(column)
"""


def test_a_forked_child_is_told_that_cuda_is_gone_and_still_has_the_cpu():
    code = """
frame, on_gpu = compressor.compress(data), gfsst.Compressor(backend="gpu")
on_gpu.compress(text)
threading.Thread(target=work, daemon=True).start()
for _ in range(10):
    time.sleep(0.003)
    if child := os.fork():
        assert os.waitpid(child, 0)[1] == 0
        continue
    signal.alarm(20)
    for call in [
        lambda: compressor.compress(data),
        lambda: on_gpu.compress(text),
        lambda: bytes(frame),
        lambda: strings.like("%"),
        strings.download,
        gfsst.release_unused_memory,
    ]:
        try:
            call()
        except gfsst.GpuError as error:
            assert "fork" in str(error)
        else:
            os._exit(1)
    assert gfsst.decompress(compressor.compress(text)) == text
    del frame, strings, compressor, on_gpu
    os._exit(0)
"""
    run_alone(PRELUDE + code)


@pytest.mark.parametrize("allocator", ["None", "cuda.Resource()"])
def test_the_interpreter_exits_with_device_objects_alive_and_in_use(allocator):
    code = f"""
gfsst.set_device_allocator({allocator})
kept = [compressor.compress(data), strings.decode(), strings.__arrow_c_device_array__()]
kept += [kept[0].__dlpack__(), kept]
for _ in range(3):
    threading.Thread(target=work, daemon=True).start()
time.sleep(0.05)
"""
    for _ in range(3):
        run_alone(PRELUDE + code)
