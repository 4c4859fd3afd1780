"""Stand-ins for the arrays of CUDA libraries, over the driver's own calls.

The emulator runs queued work only when something waits for it, so a missing wait gives stale data.
Each stand-in refuses what the source of its library does.
"""

import collections
import contextlib
import ctypes as c
import functools
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pyarrow as pa

_driver = c.CDLL("libcuda.so")
_python = c.pythonapi
_python.PyCapsule_New.restype = c.py_object
_python.PyCapsule_GetName.restype = c.c_char_p
_python.PyCapsule_GetPointer.restype = c.c_void_p


def call(name, *arguments):
    status = getattr(_driver, name)(*(c.c_uint64(a) if type(a) is int else a for a in arguments))
    assert status == 0, f"{name} returned {status}"


def make(name, *arguments):
    call(name, c.byref(made := c.c_uint64()), *arguments)
    return made.value


def use_device(number):
    call("cuInit", 0)
    call("cuCtxSetCurrent", make("cuDevicePrimaryCtxRetain", number))


def new_stream():
    """One that does not wait for the default stream."""
    return make("cuStreamCreate", 1)


def upload(data, stream=0, address=None):
    """Only queues the copy."""
    address = address or make("cuMemAlloc_v2", max(len(data), 1))
    call("cuMemcpyHtoDAsync_v2", address, data, len(data), stream)
    return address


def download(address, length, stream=None):
    """Waits for nothing but `stream`."""
    stream, data = stream or new_stream(), c.create_string_buffer(length)
    call("cuMemcpyDtoHAsync_v2", data, address, length, stream)
    call("cuStreamSynchronize", stream)
    return data.raw


def record(stream):
    call("cuEventRecord", event := make("cuEventCreate", 2), stream)
    return event


def is_allocated(address):
    return _driver.cuPointerGetAttribute(c.byref(c.c_int()), 9, c.c_uint64(address)) == 0


@contextlib.contextmanager
def capture(stream, mode):
    """Captures a graph, as another library might, and fails if that is ruined."""
    call("cuStreamBeginCapture_v2", stream, mode)
    try:
        yield
    finally:
        call("cuStreamEndCapture", stream, c.byref(c.c_void_p()))


def log_calls(work):
    """The driver calls and kernels of `work`, as `log_calls` of the emulator's crate names them."""
    call("gfsst_emulator_start_log")
    work()
    call("gfsst_emulator_end_log", c.byref(words := c.c_char_p()))
    return words.value.decode().split()


@functools.cache
def _callbacks():
    with tempfile.TemporaryDirectory() as folder:
        source, library = Path(__file__).with_name("callbacks.c"), f"{folder}/callbacks.so"
        subprocess.run(["cc", "-shared", "-fPIC", source, "-o", library], check=True)
        return c.CDLL(library)


class Lender:
    """Counts the times that its memory is given back."""

    def __init__(self):
        self.calls = (c.c_int * 2)()

    def callback(self, name):
        return c.cast(getattr(_callbacks(), name), Deleter)

    @property
    def releases(self):
        assert self.calls[0] == 0, "the callback has run without the GIL"
        return self.calls[1]


def capsule_of(structure, name):
    return _python.PyCapsule_New(c.byref(structure), name, None)


def name_of(capsule):
    return _python.PyCapsule_GetName(c.py_object(capsule))


def open_capsule(capsule, kind):
    return kind.from_address(_python.PyCapsule_GetPointer(c.py_object(capsule), name_of(capsule)))


def take_tensor(capsule):
    """Takes over the tensor of an unversioned capsule, as a consumer does."""
    tensor = open_capsule(capsule, Old)
    _python.PyCapsule_SetName(c.py_object(capsule), b"used_dltensor")
    return tensor


class CupyLike:
    """Has version 3 of the CUDA array interface, and names the stream that is filling it."""

    def __init__(self, data, /, **changes):
        self.stream = new_stream()
        self.address = upload(data, self.stream)
        self.__cuda_array_interface__ = {
            "version": 3,
            "shape": (len(data),),
            "typestr": "|u1",
            "data": (self.address, False),
            "stream": self.stream,
        } | changes


Deleter = c.CFUNCTYPE(None, c.c_void_p)


class Tensor(c.Structure):
    _fields_ = (
        ("data", c.c_uint64),
        ("device", c.c_int32 * 2),
        ("ndim", c.c_int32),
        ("code", c.c_uint8),
        ("bits", c.c_uint8),
        ("lanes", c.c_uint16),
        ("shape", c.POINTER(c.c_int64)),
        ("strides", c.POINTER(c.c_int64)),
        ("byte_offset", c.c_uint64),
    )


class Old(c.Structure):
    _fields_ = (("tensor", Tensor), ("context", c.c_void_p), ("deleter", Deleter))


class Versioned(c.Structure):
    _fields_ = (
        ("version", c.c_uint32 * 2),
        ("context", c.c_void_p),
        ("deleter", Deleter),
        ("flags", c.c_uint64),
        ("tensor", Tensor),
    )


# DLPack's code and bits for each type, and its name in the CUDA array interface if it has one.
TYPES = {
    "int16": (0, 16, "<i2"),
    "int32": (0, 32, "<i4"),
    "int64": (0, 64, "<i8"),
    "bool": (6, 8, "|b1"),
    "float8": (10, 8, None),
    "handle": (3, 64, None),
}


class DLPackOnly(Lender):
    """Has DLPack and nothing else. Its bytes start six after `address`, and are on their way."""

    def __init__(self, data, *, dtype="int16", device=0, stride=1, flags=0, version=1):
        super().__init__()
        self.stream, self.device, self.length = new_stream(), device, len(data)
        code, bits, self.typestr = TYPES[dtype]
        self.address = upload(bytes(8) + data, self.stream) + 2
        items = 8 * len(data) // bits
        shape, strides = (c.c_int64 * 2)(1, items), (c.c_int64 * 2)(items, stride)
        self.tensor = Tensor(self.address, (2, device), 2, code, bits, 1, shape, strides, 6)
        context, deleter = c.addressof(self.calls), self.callback("delete_versioned")
        self.versioned = Versioned((version, 0), context, deleter, flags, self.tensor)

    def __dlpack_device__(self):
        return 2, self.device

    def __dlpack__(self, *, stream, max_version=None):
        assert type(stream) is int and stream != 0
        # These fail unless the array's own device is the current one.
        if stream != self.stream:
            call("cuStreamWaitEvent", stream, record(self.stream), 0)
        if max_version:
            capsule = capsule_of(self.versioned, b"dltensor_versioned")
        else:
            self.old = Old(self.tensor, c.addressof(self.calls), self.callback("delete_old"))
            capsule = capsule_of(self.old, b"dltensor")
        self.capsule = capsule
        return capsule


class JaxLike(DLPackOnly):
    """Has DLPack from before version 1, and says only by the array interface if it is read-only."""

    def __init__(self, data, *, is_readonly=False, moved=0):
        super().__init__(data)
        address = self.address + 6 + moved
        self.__cuda_array_interface__ = {"version": 2, "data": (address, is_readonly)}

    def __dlpack__(self, stream):
        return super().__dlpack__(stream=stream)


class TorchLike(DLPackOnly):
    """A tensor of `torch` below, whose stream it makes the current one."""

    def __init__(self, data, **options):
        super().__init__(data, **options)
        torch.cuda.streams[self.device] = self.stream

    @property
    def __cuda_array_interface__(self):
        if self.typestr is None:
            raise KeyError("torch.float8_e4m3fn")
        data = (self.address + 6, False)
        return {"version": 2, "shape": (self.length,), "typestr": self.typestr, "data": data}

    def __dlpack__(self, *, stream, max_version=None):
        if self.device != torch.cuda.current:
            raise BufferError("the tensor is on another device than the current one")
        if stream == 2:
            raise BufferError("the thread's default stream is not supported")
        self.stream = torch.cuda.streams[self.device]
        return super().__dlpack__(stream=stream, max_version=max_version)


class _TorchCuda:
    """PyTorch keeps its own record of the current device, which the driver's does not change."""

    def __init__(self):
        self.current, self.streams = 0, collections.defaultdict(int)

    def is_initialized(self):
        return True

    def current_stream(self, device):
        return SimpleNamespace(cuda_stream=self.streams[device])

    @contextlib.contextmanager
    def device(self, number):
        previous, self.current = self.current, number
        try:
            yield
        finally:
            self.current = previous


# What tests put in `sys.modules`.
torch = SimpleNamespace(Tensor=TorchLike, cuda=_TorchCuda())


def cupy(current_stream=0):
    stream = SimpleNamespace(ptr=current_stream)
    module = SimpleNamespace(Device=contextlib.nullcontext, get_current_stream=lambda: stream)
    return SimpleNamespace(cuda=module)


class RmmStream:
    def __init__(self, stream):
        self.handle = stream.__cuda_stream__()[1]


class Resource:
    """An allocator that knows what it has handed out."""

    def __init__(self):
        self.live, self.most = {}, 1 << 40

    def allocate(self, nbytes, stream):
        if nbytes > self.most:
            raise MemoryError("std::bad_alloc")
        address = make("cuMemAllocAsync", nbytes, int(stream))
        self.live[address] = nbytes
        return address

    def deallocate(self, address, nbytes, stream):
        assert self.live.pop(address) == nbytes
        call("cuMemFreeAsync", address, int(stream))


class RmmResource(Resource):
    """Takes no stream but an `RmmStream`."""

    def allocate(self, nbytes, stream):
        return super().allocate(nbytes, stream.handle)

    def deallocate(self, address, nbytes, stream):
        super().deallocate(address, nbytes, stream.handle)


RMM_MODULES = {
    "rmm": SimpleNamespace(
        mr=SimpleNamespace(
            DeviceMemoryResource=RmmResource, get_current_device_resource=RmmResource
        )
    ),
    "rmm.pylibrmm.stream": SimpleNamespace(Stream=RmmStream),
}


class DeviceArray(c.Structure):
    _fields_ = (
        *((name, c.c_int64) for name in ["length", "nulls", "offset", "n_buffers", "n_children"]),
        ("buffers", c.POINTER(c.c_uint64)),
        *((name, c.c_void_p) for name in ["children", "dictionary"]),
        ("release", Deleter),
        ("private_data", c.c_void_p),
        ("device_id", c.c_int64),
        ("device_type", c.c_int32),
        ("sync_event", c.POINTER(c.c_uint64)),
        ("reserved", c.c_int64 * 3),
    )


class CudfLike(Lender):
    """A pyarrow array on its way to the device, which only its sync event tells of."""

    def __init__(self, array):
        super().__init__()
        stream, self.type = new_stream(), array.type
        addresses = [upload(b.to_pybytes(), stream) if b else 0 for b in array.buffers()]
        self.array = DeviceArray(len(array), array.null_count, array.offset, len(addresses))
        self.array.buffers = (c.c_uint64 * len(addresses))(*addresses)
        self.array.release = self.callback("release_array")
        self.array.private_data = c.addressof(self.calls)
        self.exports = []
        self.array.device_type, self.array.sync_event = 2, c.pointer(c.c_uint64(record(stream)))

    def __arrow_c_device_array__(self, requested_schema=None):
        if requested_schema is not None:
            raise ValueError("no other schema is supported")
        # Threads may export at once, and each capsule's struct must stay its own and alive.
        lent = DeviceArray.from_buffer_copy(self.array)
        self.exports.append(lent)
        return self.type.__arrow_c_schema__(), capsule_of(lent, b"arrow_device_array")


def series(array):
    """A series of cuDF, which has its column only behind this method."""
    column = CudfLike(array)
    return SimpleNamespace(column=column, to_pylibcudf=lambda: (column, {"name": None}))


def to_pyarrow(schema, capsule):
    """Copies what `__arrow_c_device_array__` has returned to the host."""
    kind, stream = pa.DataType._import_from_c_capsule(schema), new_stream()
    array = open_capsule(capsule, DeviceArray)
    assert (name_of(capsule), array.device_type, array.offset) == (b"arrow_device_array", 2, 0)
    call("cuStreamWaitEvent", stream, array.sync_event[0], 0)
    return _fetch_array(kind, array, stream)


def _fetch_array(kind, array, stream):
    def fetch(number, length):
        address = array.buffers[number]
        return pa.py_buffer(download(address, length, stream) if address else b"")

    bitmap_len = (array.length + 7) // 8
    buffers = [fetch(0, bitmap_len) if array.nulls else None]
    if pa.types.is_dictionary(kind):
        values = _fetch_array(kind.value_type, DeviceArray.from_address(array.dictionary), stream)
        return pa.DictionaryArray.from_arrays(_fetch_array(kind.index_type, array, stream), values)
    if kind == pa.bool_():
        buffers.append(fetch(1, bitmap_len))
    elif pa.types.is_integer(kind):
        buffers.append(fetch(1, kind.byte_width * array.length))
    elif "view" in str(kind):
        sizes = (c.c_int64 * (array.n_buffers - 3)).from_address(array.buffers[array.n_buffers - 1])
        buffers.append(fetch(1, 16 * array.length))
        buffers.extend(fetch(number, size) for number, size in enumerate(sizes, 2))
    else:
        width = 8 if "large" in str(kind) else 4
        buffers.append(fetch(1, width * (array.length + 1)))
        buffers.append(fetch(2, int.from_bytes(buffers[1][-width:], "little")))
    fetched = pa.Array.from_buffers(kind, array.length, buffers, array.nulls)
    fetched.validate(full=True)
    return fetched
