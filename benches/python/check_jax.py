"""gfsst on JAX's arrays, which cannot be written to, and which JAX fills on streams of its own."""

from typing import Any

import cases

cases.require("jax")

import arrays
import jax
import jax.numpy as jnp
from arrays import Library

import gfsst


class Jax(Library):
    name = "JAX"

    def __init__(self) -> None:
        # Without this, 64-bit indices would become 32-bit ones.
        jax.config.update("jax_enable_x64", True)
        self._device = jax.devices("gpu")[0]

    def upload(self, array: Any) -> Any:
        return jax.device_put(array, self._device)

    def download(self, array: Any) -> bytes:
        return bytes(jax.device_get(array))

    def adopt(self, array: gfsst.DeviceArray) -> Any:
        return jnp.from_dlpack(array)

    def synchronize(self) -> None:
        self.upload_bytes(b"north").block_until_ready()


def after_long_work(array: Any, work: Any) -> Any:
    """`array` reversed, by way of a computation on `work` that the compiler cannot leave out."""
    result = jax.lax.fori_loop(0, 200, lambda _, values: jnp.sin(values), work)
    return jnp.where(result.max() < 2, array[::-1], 0)


def pending_array(library: Jax, text: bytes) -> None:
    compute = jax.jit(after_long_work)
    work = jnp.ones(8 * len(text), jnp.float32)
    # Compiling and loading kernels would hide a missing wait. This run also leaves other bytes
    # in the memory that the next is likely to get.
    gfsst.compress(compute(library.upload_bytes(text), work))
    array = compute(library.upload_bytes(text[::-1]), work)
    was_ready = array.is_ready()
    arrays.expect_frame(text, gfsst.compress(array))
    if was_ready:
        cases.send({"note": "JAX had finished before the call, so its order was not tested"})


def types_that_numpy_lacks(library: Jax, text: bytes) -> None:
    array = library.upload_bytes(text).view(jnp.bfloat16)
    arrays.expect_frame(text, gfsst.compress(array))


def output_is_refused(library: Jax, text: bytes) -> None:
    zeros = library.upload_bytes(bytes(len(text)))
    frame = gfsst.compress(library.upload_bytes(text))
    try:
        gfsst.Decompressor().decompress_into(frame, zeros)
    except (TypeError, ValueError, BufferError):
        cases.expect_same(bytes(len(text)), library.download(zeros), "the refused array")
    else:
        raise AssertionError("an immutable array was written to")


if __name__ == "__main__":
    library = Jax()
    own = arrays.bind(library, pending_array, types_that_numpy_lacks, output_is_refused)
    cases.serve(library.checks() | own, library.synchronize)
