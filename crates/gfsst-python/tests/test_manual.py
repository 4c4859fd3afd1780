"""The examples of the README, the manual and the docstrings. Those for Ray run in its own tests."""

import doctest
import sys
from types import SimpleNamespace

import cuda
import pyarrow as pa
import pytest
from samples import examples

import gfsst


def as_cupy(array):
    return array if isinstance(array, gfsst.DeviceArray) else cuda.CupyLike(array.tobytes())


STAND_INS = {
    "cupy": SimpleNamespace(asarray=as_cupy),
    "cudf": SimpleNamespace(Series=lambda rows: cuda.CudfLike(pa.array(rows))),
    "pylibcudf": SimpleNamespace(Column=SimpleNamespace(from_arrow=lambda column: column)),
}


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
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
