"""Reading a dataset of whole scans, as a torch `Dataset` or one scan at a time."""

import operator
import os
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch.utils.data import Dataset
from upath import UPath

from beamfactory.datasets.acquisition_json import acquisition_from_json
from beamfactory.datasets.phantom_scans import PhantomScans
from beamfactory.datasets.store import DamagedStoreError, Store
from beamfactory.formats import is_run_folder
from beamfactory.storage import locate
from beamzoo.arrays import Array
from beamzoo.channel_data import ChannelData
from beamzoo.errors import InputError, unknown_name


class ScanDataset(Dataset[dict[str, torch.Tensor]]):
    """Item i holds row i of each of `arrays`, by default all. Every read is checked against its checksum.

    `source` is a store, or the folder that `beamfactory simulate` wrote, in which `split` picks the store.
    """

    def __init__(
        self, source: str | os.PathLike[str], split: str = "train", arrays: Sequence[str] | None = None
    ) -> None:
        store = Store.open(_find_store(locate(source), split))
        if not isinstance(store.recipe.examples, PhantomScans):
            raise InputError(
                f"{store.path} holds examples of the kind {store.recipe.examples.kind!r}, not scans."
            )
        self._address, self._recipe, self._length = str(store.path), store.recipe, store.rows
        if missing := store.missing_shards(self._length):
            raise DamagedStoreError(
                f"{store.path} lacks {len(missing):,} of its shards, starting with number {missing[0]}. "
                "Run `beamfactory simulate` again to finish it."
            )
        self._stored = tuple(store.recipe.columns)
        self.arrays = tuple(map(self._known, arrays or self._stored))
        attributes = store.attributes
        self.acquisition = acquisition_from_json(attributes["acquisition"])
        self.x, self.z = (np.array(attributes["grid"][axis]) for axis in "xz")
        self.conditions: list[str] = attributes["conditions"]
        self._latest: tuple[int, dict[str, Array]] = (-1, {})

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, index: Any) -> dict[str, torch.Tensor]:
        row = self._row(index)
        return {name: torch.tensor(row[name]) for name in self.arrays}

    def scan(self, index: int, clean: bool = False) -> ChannelData:
        """One scan, for any beamformer or for `beamzoo.write_uff`."""
        name = self._known("rf_clean" if clean else "rf")
        return ChannelData.from_array(self._row(index)[name].copy(), self.acquisition)

    def _known(self, name: str) -> str:
        if name not in self._stored:
            raise unknown_name("array", name, self._stored)
        return name

    def _row(self, index: int) -> dict[str, Array]:
        if not -len(self) <= operator.index(index) < len(self):
            raise NoSuchScanError(f"There is no scan {index}: the dataset has {len(self)}, numbered from 0.")
        shard, row = divmod(operator.index(index) % len(self), self._recipe.examples.shard_rows)
        latest = self._latest
        if latest[0] != shard:
            # A connection to S3 does not survive the fork that starts a loader's workers, so none is kept.
            latest = self._latest = shard, Store(locate(self._address), self._recipe).read_shard(shard)
        return {name: values[row] for name, values in latest[1].items()}


class NoSuchScanError(InputError, IndexError):
    """An `IndexError` too, since that is what ends a loop over the dataset."""


def _find_store(path: UPath, split: str) -> UPath:
    if not is_run_folder(path):
        return path
    stores = sorted((path / "datasets").glob(f"{PhantomScans.kind}-*.zarr"))
    chosen = [store for store in stores if store.name.split("-")[1] == split]
    if len(chosen) != 1:
        raise InputError(
            f"{path} holds {len(chosen)} datasets of scans for the split {split!r}."
            + f" Give one of these: {', '.join(map(str, chosen or stores))}." * bool(stores)
        )
    return chosen[0]
