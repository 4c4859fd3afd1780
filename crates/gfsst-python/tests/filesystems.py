"""File systems that act from within Ray's workers."""

import io
import os
import signal
from pathlib import Path

import ray
from fsspec.implementations.local import LocalFileSystem


class Deadly(LocalFileSystem):
    """Kills the first worker to read a file and the first to write one, and notes both."""

    def __init__(self, notes, driver):
        super().__init__()
        self.notes, self.driver = notes, driver

    def _open(self, path, mode="rb", **options):
        file = super()._open(path, mode, **options)
        if os.getpid() != self.driver and not (self.notes / mode).exists():
            (self.notes / mode).touch()
            if mode == "wb":
                os.write(file.fileno(), b"half a frame")
            os.kill(os.getpid(), signal.SIGKILL)
        return file


class OneNode(LocalFileSystem):
    """Opens files only on one node of the cluster."""

    def __init__(self, node):
        super().__init__()
        self.node = node

    def _open(self, path, mode="rb", **options):
        assert ray.get_runtime_context().get_node_id() == self.node
        return super()._open(path, mode, **options)


def has_cuda_driver():
    return "libcuda" in Path("/proc/self/maps").read_text()


class CudaOnly(LocalFileSystem):
    """Lets a worker read beyond the first header, or write, only once it has loaded the driver."""

    def __init__(self, driver):
        super().__init__()
        self.driver = driver

    def _open(self, path, mode="rb", **options):
        def read(size):
            assert size <= 32 or os.getpid() == self.driver or has_cuda_driver()
            return io.FileIO.read(file, size)

        assert mode == "rb" or has_cuda_driver()
        file = io.FileIO(path, mode)
        file.read = read
        return file
