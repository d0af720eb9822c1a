"""The first rows of a dataset, in blocks of shards that fit in memory."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Protocol

import numpy as np
import torch

from beamfactory.datasets.recipe import Recipe
from beamfactory.families import Batch
from beamzoo.arrays import Array

BLOCK_BYTES = 2**30
# Object storage answers each request slowly, but several at once.
_READERS = 4


class Shards(Protocol):
    @property
    def recipe(self) -> Recipe: ...

    def read_shard(self, shard: int) -> dict[str, Array]: ...


class Blocks:
    """A dataset that fits in one block is read once; a larger one streams, regrouped for every epoch."""

    def __init__(
        self, source: Shards, rows: int, device: torch.device, block_bytes: int = BLOCK_BYTES
    ) -> None:
        self._source, self._rows, self._device = source, rows, device
        recipe = source.recipe
        self._shards = recipe.shards_for(rows)
        shards_per_block = max(1, block_bytes // recipe.shard_bytes)
        self._count = -(-len(self._shards) // shards_per_block)
        self._whole = self._load(self._shards) if self._count == 1 else None

    def __len__(self) -> int:
        return self._count

    def get(self, index: int, shuffle_seed: Sequence[int]) -> Batch:
        if self._whole is not None:
            return self._whole
        order = np.random.default_rng(shuffle_seed).permutation(len(self._shards))
        return self._load(np.array_split(order, self._count)[index].tolist())

    def _load(self, shards: Sequence[int]) -> Batch:
        spans = map(self._source.recipe.rows_of, shards)
        counts = [min(span.stop, self._rows) - span.start for span in spans]
        block: Batch = {}
        filled = 0
        with ThreadPoolExecutor(_READERS) as pool:
            for arrays, count in zip(pool.map(self._source.read_shard, shards), counts, strict=True):
                for name, values in arrays.items():
                    rows = torch.from_numpy(values[:count])
                    if name not in block:
                        block[name] = rows.new_empty((sum(counts), *rows.shape[1:]), device=self._device)
                    block[name][filled : filled + count] = rows
                filled += count
        return block
