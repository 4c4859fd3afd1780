"""The wheel on a GPU, with no other package."""

import io

import cases
from cases import expect_same

import gfsst


def host_memory(text: bytes) -> None:
    frame = gfsst.compress(text, backend="gpu")
    expect_same(gfsst.compress(text, backend="cpu"), frame, "the frame")
    expect_same(text, gfsst.decompress(frame, backend="gpu"), "the text")


def files(text: bytes) -> None:
    stored = io.BytesIO()
    with gfsst.open(stored, "wb", backend="gpu") as writer:
        writer.write(text)
    expect_same(text, gfsst.decompress(stored.getvalue(), backend="cpu"), "what was written")
    stored.seek(0)
    with gfsst.open(stored, "rb", backend="gpu") as reader:
        expect_same(text, reader.read(), "what was read")


def strings(text: bytes) -> None:
    """Each result goes out as an Arrow device array, and comes back in to be downloaded."""
    rows = text.splitlines()
    on_host = gfsst.Strings(rows)
    on_gpu = gfsst.DeviceStrings.upload(on_host)
    rebuilt = gfsst.DeviceStrings.from_arrow(on_gpu.decode())
    expect_same(on_host.to_bytes(), rebuilt.download().to_bytes(), "the rebuilt column")
    needle = rows[0][:3]
    kept = gfsst.DeviceStrings.from_arrow(on_gpu.filter(on_gpu.contains(needle)))
    assert list(kept.download()) == [row for row in rows if needle in row], "other rows were kept"
    loaded = gfsst.DeviceStrings.from_device_bytes(on_gpu.to_device_bytes(), binary=True)
    mask = loaded.is_in(rows[:5], rows=slice(1000), as_bytes=True)
    kept = gfsst.DeviceStrings.from_arrow(loaded.filter(mask, rows=slice(1000)))
    assert list(kept.download()) == [row for row in rows[:1000] if row in rows[:5]], "after loading"


def probe() -> None:
    gfsst.compress(b"north", backend="gpu")


if __name__ == "__main__":
    cases.serve({"host memory": host_memory, "files": files, "strings": strings}, probe)
