"""The exceptions that Python has no match for."""


class Error(Exception):
    """The base of gfsst's own exceptions."""


class DataError(Error, ValueError):
    """Compressed input is damaged, cut short, of another format, or over the caller's limit."""


class UnsupportedError(DataError):
    """The input needs a later release, or the GPU lacks an operation that the CPU has."""


class GpuError(Error, RuntimeError):
    """There is no usable GPU, or its driver has failed."""
