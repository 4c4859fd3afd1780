"""Checks PyTorch's real `DataLoader`, forked and spawned. PyTorch is too large for CI to install.

Run it with a Python that has both packages: `python crates/gfsst-python/benches/torch_loader.py`.
"""

import tempfile

import pyarrow as pa
import torch
from torch.utils.data import DataLoader, random_split

import gfsst


def main(folder: str) -> None:
    texts = [f"berth {row * row} of the north pier" for row in range(5000)]
    for start in [0, 2500]:
        shard = pa.table({"id": range(start, start + 2500), "text": texts[start:][:2500]})
        gfsst.Table.from_arrow(shard).save(f"{folder}/{start}.gfsst")
    table = gfsst.Table.open(folder)
    assert table["text"].gather(torch.tensor([7, 1])) == [texts[7], texts[1]]
    assert list(table["text"][torch.arange(5000) == 7]) == [table[torch.tensor(7)]["text"]]

    for method in ["fork", "spawn"]:
        options = {
            "batch_size": 256,
            "shuffle": True,
            "num_workers": 2,
            "multiprocessing_context": method,
        }
        for dataset in [table, table[100:], random_split(table, [0.8, 0.2])[0]]:
            pairs = [
                pair
                for batch in DataLoader(dataset, **options)
                for pair in zip(batch["id"].tolist(), batch["text"], strict=True)
            ]
            assert len(set(pairs)) == len(dataset) and all(
                texts[row] == text for row, text in pairs
            )
        found = [text for batch in DataLoader(table["text"], **options) for text in batch]
        assert sorted(found) == sorted(texts)
        print(method, "passed with PyTorch", torch.__version__)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(scratch)
