"""A sharded Zarr v3 store that is read only where it is complete and undamaged.

Zarr encodes and decodes each shard in memory, and `storage` moves the files. So a shard's reader or writer
never depends on metadata that another run may be changing.
"""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import zarr
from upath import UPath
from zarr.buffer.cpu import Buffer
from zarr.codecs import Crc32cCodec
from zarr.storage import MemoryStore

from beamfactory.datasets.card import write_card
from beamfactory.datasets.recipe import Column, Recipe
from beamfactory.formats import DATASET_FORMAT, check_format
from beamfactory.storage import files_under, fingerprint, read_json, read_whole, write_json, write_whole
from beamzoo.arrays import Array
from beamzoo.errors import BeamzooError, InputError

_METADATA = "zarr.json"
_CHUNK_BYTES = 2**20


class DamagedStoreError(BeamzooError):
    """A shard is missing, or differs from what was written."""


@dataclass(frozen=True)
class Store:
    """One array for each of the recipe's columns, and a checksum record for each shard, written last."""

    path: UPath
    recipe: Recipe

    @classmethod
    def open(cls, path: UPath) -> Self:
        stored = _attributes(path)
        if "recipe" not in stored:
            raise InputError(
                f"{path} is not a beamfactory dataset: its zarr.json is missing or holds no recipe."
            )
        return cls(path, Recipe.from_json(stored["recipe"]))

    def reserve(self, rows: int) -> None:
        """Create the store, or grow it to whole shards that hold `rows`. No shard is touched."""
        stored = _attributes(self.path).get("recipe")
        if stored is None:
            attributes = {"format_version": DATASET_FORMAT, "recipe": self.recipe.to_json()}
            attributes |= self.recipe.examples.attributes(self.recipe.scanner)
            write_json(
                self.path / _METADATA, {"attributes": attributes, "zarr_format": 3, "node_type": "group"}
            )
        elif fingerprint(stored) != fingerprint(self.recipe.to_json()):
            raise InputError(
                f"{self.path} was made by another revision of its recipe, so new shards would not match it."
            )
        length = len(self.recipe.shards_for(rows)) * self.recipe.examples.shard_rows
        short = [name for name in self._columns if self._length(name) < length]
        if short:
            write_card(self.path, self.recipe, length)
        for name in short:
            files: dict[str, Any] = {}
            self._array(name, length, files)
            write_whole(self.path / name / _METADATA, files[_METADATA].to_bytes())

    @property
    def attributes(self) -> dict[str, Any]:
        return _attributes(self.path)

    @property
    def rows(self) -> int:
        """The reserved length, whether or not every shard is written."""
        return min(map(self._length, self._columns))

    @property
    def extent(self) -> int:
        """The rows that the store should hold, going by its checksum records as well as its metadata."""
        numbers = (name.removesuffix(".json") for name in files_under(self.path / "checksums"))
        shards = max((int(number) + 1 for number in numbers if number.isdecimal()), default=0)
        return max(shards * self.recipe.examples.shard_rows, *map(self._length, self._columns))

    def missing_shards(self, rows: int) -> list[int]:
        """Shards among the first `rows` that lack their record or a file. Lists the store; reads no data."""
        present = files_under(self.path)
        return [
            shard
            for shard in self.recipe.shards_for(rows)
            if not present.issuperset([_record(shard), *(self._file(name, shard) for name in self._columns)])
        ]

    def write_shard(self, shard: int) -> None:
        """Simulate and store a shard. One that another run has finished meanwhile is left as it is."""
        if self.fault(shard) is None:
            return
        arrays = self.recipe.simulate(shard)
        for name, values in arrays.items():
            if not np.isfinite(values).all():
                raise BeamzooError(
                    f"Simulating shard {shard} of {self.path.name} gave NaN or infinite {name}."
                )
        if self.fault(shard) is None:
            return
        for name, values in arrays.items():
            files: dict[str, Any] = {}
            self._array(name, len(values), files)[:] = values
            write_whole(self.path / self._file(name, shard), files[self._key(name, 0)].to_bytes())
        write_json(self.path / _record(shard), _checksums(arrays))

    def checksums(self, shard: int) -> dict[str, str] | None:
        return read_json(self.path / _record(shard))  # type: ignore[no-any-return]

    def read_shard(self, shard: int) -> dict[str, Array]:
        arrays = self._read(shard)
        if isinstance(arrays, str):
            raise DamagedStoreError(
                f"Shard {shard} of {self.path} {arrays}. `beamfactory verify --rebuild` mends it."
            )
        return arrays

    def fault(self, shard: int) -> str | None:
        """What is wrong with a shard, if anything."""
        arrays = self._read(shard)
        return arrays if isinstance(arrays, str) else None

    def _read(self, shard: int) -> dict[str, Array] | str:
        expected = self.checksums(shard)
        if expected is None:
            return "was never finished, or has lost its checksum record"
        arrays = {}
        for name in self._columns:
            content = read_whole(self.path / self._file(name, shard))
            if not content:
                return "is missing"
            files: dict[str, Any] = {}
            array = self._array(name, self.recipe.examples.shard_rows, files)
            files[self._key(name, 0)] = Buffer.from_bytes(content)
            try:
                arrays[name] = np.asarray(array[:])
            except ValueError:
                return "is truncated or fails its CRC"
        return arrays if _checksums(arrays) == expected else "differs from its checksum"

    @cached_property
    def _columns(self) -> dict[str, Column]:
        return self.recipe.columns

    def _array(self, name: str, length: int, files: dict[str, Any]) -> Any:
        """A column as an array whose files are the entries of `files`."""
        shape, dtype = self._columns[name]
        return zarr.create_array(
            MemoryStore(files),
            shape=(length, *shape),
            dtype=dtype,
            shards=(self.recipe.examples.shard_rows, *shape),
            chunks=(self._chunk_rows, *shape),
            compressors=[Crc32cCodec()],
            # Zeros are legitimate data, so they must not be what an absent shard reads as.
            fill_value=np.nan,
            # No chunk is empty, and comparing each with the fill value is slow.
            config={"write_empty_chunks": True},
        )

    def _length(self, name: str) -> int:
        return int((read_json(self.path / name / _METADATA) or {}).get("shape", [0])[0])

    def _key(self, name: str, shard: int) -> str:
        return f"c/{shard}" + "/0" * len(self._columns[name].shape)

    def _file(self, name: str, shard: int) -> str:
        return f"{name}/{self._key(name, shard)}"

    @cached_property
    def _chunk_rows(self) -> int:
        """The largest divisor of a shard's rows that keeps a chunk near one megabyte."""
        shard_rows = self.recipe.examples.shard_rows
        most = min(shard_rows, max(1, _CHUNK_BYTES // self.recipe.row_bytes))
        return next(rows for rows in range(most, 0, -1) if shard_rows % rows == 0)


def _attributes(path: UPath) -> dict[str, Any]:
    stored = dict((read_json(path / _METADATA) or {}).get("attributes", {}))
    if "recipe" in stored:
        check_format(stored, DATASET_FORMAT, path, "dataset")
    return stored


def _record(shard: int) -> str:
    return f"checksums/{shard}.json"


def _checksums(arrays: dict[str, Array]) -> dict[str, str]:
    return {
        name: hashlib.sha256(np.ascontiguousarray(values).data).hexdigest() for name, values in arrays.items()
    }
