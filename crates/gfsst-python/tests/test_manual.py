"""The examples of the README, the manual and the docstrings. Those for Ray run in its own tests."""

import doctest
import pickle
import random
import sys
from types import SimpleNamespace

import cuda
import pyarrow as pa
import pytest
from samples import examples

import gfsst


def as_cupy(array):
    return array if isinstance(array, gfsst.DeviceArray) else cuda.CupyLike(array.tobytes())


def as_column(exported):
    return cuda.to_pyarrow(*exported.__arrow_c_device_array__())


def data_loader(dataset, batch_size, shuffle, num_workers):
    """What a spawned worker of PyTorch's does. `torch_loader.py` uses the real one."""
    dataset, rows = (
        pickle.loads(pickle.dumps(dataset)),
        random.sample(range(len(dataset)), len(dataset)),
    )
    for start in range(0, len(rows), batch_size):
        batch = dataset.__getitems__(rows[start : start + batch_size])
        yield {name: [row[name] for row in batch] for name in batch[0]}


STAND_INS = {
    "torch.utils.data": SimpleNamespace(DataLoader=data_loader),
    "cupy": SimpleNamespace(asarray=as_cupy, cuda=cuda.cupy().cuda),
    "cudf": SimpleNamespace(Series=lambda rows: cuda.series(pa.array(rows))),
    "pylibcudf": SimpleNamespace(Column=SimpleNamespace(from_arrow=as_column)),
    **cuda.RMM_MODULES,
}


@pytest.mark.parametrize(
    "page", ["README.md", "docs/python.md", "docs/gpu.md", "docs/device-memory.md"]
)
def test_examples(page, tmp_path, monkeypatch):
    cuda.use_device(0)
    monkeypatch.chdir(tmp_path)
    for name, module in STAND_INS.items():
        monkeypatch.setitem(sys.modules, name, module)
    code = examples(page)
    assert code
    exec("".join(code), {})


def test_docstrings():
    assert doctest.testmod(gfsst) == (0, 2)
    for name in gfsst.__all__:
        thing = getattr(gfsst, name)
        members = [m for m in vars(thing) if m[0] != "_"] if isinstance(thing, type) else []
        assert thing.__doc__ and all(getattr(thing, member).__doc__ for member in members), name
