"""The results of queries: masks, lengths, hashes and row numbers."""

import functools
import itertools
import operator
from collections.abc import Callable, Iterator, Sequence
from types import SimpleNamespace
from typing import Any, Self, SupportsIndex, overload

from . import _native

_ITERATED_ROWS = 4096


def _logical(name: str, *, is_reflected: bool = False) -> Callable[["Array", Any], "Array"]:
    def combine(self: "Array", other: Any) -> Any:
        if self._array.dtype != "bool":
            operands = (other, self.to_numpy()) if is_reflected else (self.to_numpy(), other)
            return getattr(operator, name)(*operands)
        if not hasattr(other, "__len__"):
            other = itertools.repeat(other, len(self))
        mask = other._array if isinstance(other, Array) else _native.Array.from_mask(other)
        return wrap(self._array.combine(name, mask))

    return combine


def _comparison(name: str) -> Callable[["Array", Any], Any]:
    def compare(self: "Array", other: Any) -> Any:
        if isinstance(other, int):
            return wrap(self._array.compare(name, other))
        return getattr(operator, name)(self.to_numpy(), other)

    return compare


class Array:
    """An Arrow array of booleans or unsigned integers, and a sequence with None for null.

    Masks combine with `&`, `|`, `^` and `~`, where a null is unknown, as in SQL. Where NumPy is
    installed, a mask is also a read-only NumPy array that is false for null, so that it filters the
    tables of pyarrow, Polars and pandas. Integers are NumPy arrays too, unless some are null.
    """

    _array: _native.Array

    @property
    def null_count(self) -> int:
        """How many items are null."""
        return self._array.null_count

    def is_null(self) -> "Array":
        """Which items are null."""
        return wrap(self._array.is_null())

    def sum(self, *args: Any, **kwargs: Any) -> Any:
        """The sum of the items that are not null. For a mask, that is how many are true."""
        return self._reduce("sum", args, kwargs)

    def min(self, *args: Any, **kwargs: Any) -> Any:
        """The least item, or None if all are null."""
        return self._reduce("min", args, kwargs)

    def max(self, *args: Any, **kwargs: Any) -> Any:
        """The greatest item, or None if all are null."""
        return self._reduce("max", args, kwargs)

    def any(self, *args: Any, **kwargs: Any) -> Any:
        """Whether any item is true."""
        return self._reduce("any", args, kwargs)

    def all(self, *args: Any, **kwargs: Any) -> Any:
        """Whether every item that is not null is true."""
        return self._reduce("all", args, kwargs)

    def to_pylist(self) -> list[Any]:
        """The items as a list."""
        return self._array.to_list()

    tolist = to_pylist

    def to_numpy(self) -> Any:
        """A plain NumPy array. A null is false in a mask, NaN in lengths, and None in hashes."""
        import numpy

        values = _values(numpy, self._array)
        if self.null_count and values.dtype != bool:
            # A float cannot hold every integer of 64 bits.
            values = values.astype(float if values.itemsize == 4 else object)
            values[self.is_null()] = None
        return values

    def __len__(self) -> int:
        return len(self._array)

    @overload
    def __getitem__(self, key: SupportsIndex) -> Any: ...
    @overload
    def __getitem__(self, key: object) -> "Array": ...
    def __getitem__(self, key: object) -> Any:
        if key is None or key is ... or isinstance(key, tuple):
            return self.to_numpy()[key]
        found = self._array.select(key)
        return wrap(found) if isinstance(found, _native.Array) else found

    def __iter__(self) -> Iterator[Any]:
        starts = range(0, len(self), _ITERATED_ROWS)
        pieces = (self._array.select(slice(start, start + _ITERATED_ROWS)) for start in starts)
        return itertools.chain.from_iterable(piece.to_list() for piece in pieces)

    def __contains__(self, item: object) -> bool:
        return item in iter(self)

    def __bool__(self) -> bool:
        # `if mask:` and `mask and other` would otherwise test only the length.
        raise TypeError("an array is neither true nor false; use any() or all()")

    def __invert__(self) -> Any:
        return wrap(self._array.invert()) if self._array.dtype == "bool" else ~self.to_numpy()

    # An array never changes, so `a &= b` makes a new one.
    __and__ = __iand__ = _logical("and_")
    __or__ = __ior__ = _logical("or_")
    __xor__ = __ixor__ = _logical("xor")
    __rand__ = _logical("and_", is_reflected=True)
    __ror__ = _logical("or_", is_reflected=True)
    __rxor__ = _logical("xor", is_reflected=True)
    __lt__ = _comparison("lt")
    __le__ = _comparison("le")
    __gt__ = _comparison("gt")
    __ge__ = _comparison("ge")
    __eq__ = _comparison("eq")
    __ne__ = _comparison("ne")

    def __repr__(self) -> str:
        items = [*map(str, self._array.select(slice(8)).to_list()), *["..."][: len(self) > 8]]
        return f"<gfsst.Array of {len(self)} {self._array.dtype}: [{', '.join(items)}]>"

    __str__ = __repr__

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        values = self.to_numpy()
        return values.astype(values.dtype if dtype is None else dtype, copy=bool(copy))

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        return self._array.__arrow_c_array__(requested_schema)

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        return _from_list, (self._array.dtype, self.to_pylist())

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def _reduce(self, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        # `numpy.sum(array)` calls the method with its own defaults.
        if {*map(type, args), *map(type, kwargs.values())} <= {type(None)}:
            return getattr(self._array, name)()
        return getattr(self.to_numpy(), name)(*args, **kwargs)


def wrap(array: _native.Array) -> Array:
    """The result that users get for `array`."""
    types = _numpy_types()
    result: Array
    if types is None or (array.null_count and array.dtype != "bool"):
        result = Array()
    else:
        kind = types.nullable if array.null_count else types.dense
        result = _values(types.numpy, array).view(kind)
    result._array = array
    return result


def _from_list(dtype: str, items: list[Any]) -> Array:
    return wrap(_native.Array.from_list(dtype, items))


def _values(numpy: Any, array: _native.Array) -> Any:
    """A read-only NumPy array of the items, with false or 0 for null. Integers are not copied."""
    if array.dtype == "bool":
        bits = numpy.frombuffer(array.true_bits(), numpy.uint8)
        values = numpy.unpackbits(bits, count=len(array), bitorder="little").view(bool)
        values.setflags(write=False)
        return values
    interface = {
        "version": 3,
        "shape": (len(array),),
        "typestr": numpy.dtype(array.dtype).str,
        "data": (array.address(), True),
    }
    return numpy.asarray(SimpleNamespace(__array_interface__=interface, owner=array))


@functools.cache
def _numpy_types() -> SimpleNamespace | None:
    """The arrays that are NumPy's too. No other type filters all of pyarrow, Polars and pandas."""
    try:
        import numpy
    except ImportError:
        return None

    class Derived(numpy.ndarray):
        """What a method of NumPy's has made of a result. It has no Arrow array behind it."""

        def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
            return numpy.asarray(self).__reduce_ex__(protocol)

    class Dense(Array, numpy.ndarray):  # type: ignore[misc]
        def __array_finalize__(self, source: object) -> None:
            if isinstance(source, Array):
                self.__class__ = Derived  # type: ignore[assignment]

        def __array_wrap__(self, array: Any, context: Any = None, is_scalar: bool = False) -> Any:
            return array[()] if array.ndim == 0 else array.view(numpy.ndarray)

    class Nullable(Dense):
        """Polars reads a NumPy array by its memory, which has no nulls, but a sequence by items."""

    Sequence.register(Nullable)
    return SimpleNamespace(numpy=numpy, dense=Dense, nullable=Nullable)
