"""A table with a column of each usual type, for the tests of tables."""

import datetime
import decimal
import functools
import random

import pyarrow as pa
from samples import rows

DAY = datetime.date(2020, 1, 1)
NOON = datetime.datetime(2020, 1, 1, 12)


@functools.cache
def sample(count=3000):
    choose = random.Random(0)

    def column(make, kind=None):
        return pa.array([None if choose.random() < 0.1 else make() for _ in range(count)], kind)

    texts = iter(rows(count))
    return pa.table(
        {
            "id": range(count),
            "text": column(lambda: next(texts)),
            "mode": column(lambda: choose.choice(["air", "rail", "ship"])).dictionary_encode(),
            "blob": column(lambda: choose.randbytes(choose.randrange(3))),
            "small": column(lambda: choose.randrange(-5, 50), pa.int8()),
            "ratio": column(lambda: choose.choice([0.5, -0.0, 2.0, float("inf")])),
            "flag": column(lambda: choose.random() < 0.5),
            "day": column(lambda: DAY + datetime.timedelta(choose.randrange(-9, 9))),
            "time": column(lambda: NOON + datetime.timedelta(hours=choose.randrange(-9, 9))),
            "price": column(
                lambda: decimal.Decimal(choose.randrange(500)) / 100, pa.decimal128(15, 2)
            ),
            "tokens": column(lambda: [choose.choice([7, None])] * choose.randrange(3)),
            "place": column(lambda: {"name": choose.choice(["a", None]), "x": 1.5}),
        },
        metadata={"made by": "a test"},
    )


def plain(table):
    """`table` with each dictionary decoded, as the order of its values means nothing."""
    types = [
        getattr(kind, "value_type", kind) if pa.types.is_dictionary(kind) else kind
        for kind in table.schema.types
    ]
    return table.cast(pa.schema(zip(table.column_names, types, strict=True)))
