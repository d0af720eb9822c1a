"""A sharded Zarr v3 store that is read only where it is complete and undamaged."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import zarr
from upath import UPath
from zarr.codecs import Crc32cCodec

from beamfactory.datasets.card import write_card
from beamfactory.datasets.recipe import Recipe
from beamfactory.storage import read_json, write_json
from beamzoo.arrays import Array
from beamzoo.errors import BeamzooError, InputError

FORMAT_VERSION = 1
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
        stored = (read_json(path / "zarr.json") or {}).get("attributes", {})
        if "recipe" not in stored:
            raise InputError(
                f"{path} is not a beamfactory dataset: its zarr.json is missing or holds no recipe."
            )
        if stored["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{path} has dataset format {stored['format_version']}; upgrade beamzoo to read it."
            )
        return cls(path, Recipe.from_json(stored["recipe"]))

    def reserve(self, rows: int) -> None:
        """Create the store, or grow it to whole shards that hold `rows`. Only the driver may do this."""
        shard_rows = self.recipe.examples.shard_rows
        length = len(self.recipe.shards_for(rows)) * shard_rows
        attributes = {"format_version": FORMAT_VERSION, "recipe": self.recipe.to_json()}
        attributes |= self.recipe.examples.attributes(self.recipe.scanner)
        group = zarr.open_group(str(self.path), mode="a", attributes=attributes)
        for name, (shape, dtype) in self.recipe.columns.items():
            if name not in group:
                group.create_array(
                    name,
                    shape=(length, *shape),
                    dtype=dtype,
                    shards=(shard_rows, *shape),
                    chunks=(self._chunk_rows(), *shape),
                    compressors=[Crc32cCodec()],
                    # Zeros are legitimate data, so they must not be what an absent shard reads as.
                    fill_value=np.nan,
                )
            elif self._array(name).shape[0] < length:
                self._array(name).resize((length, *shape))
        write_card(self.path, self.recipe, self.rows)

    @property
    def rows(self) -> int:
        """The reserved length, whether or not every shard is written."""
        return min(int(self._array(name).shape[0]) for name in self._columns)

    def missing_shards(self, rows: int) -> list[int]:
        """Shards among the first `rows` that lack their record or a file. Lists the store; reads no data."""
        self.path.fs.invalidate_cache()
        found = self.path.fs.find(self.path.path)
        present = {file.removeprefix(f"{self.path.path}/") for file in found}
        return [shard for shard in self.recipe.shards_for(rows) if not present.issuperset(self._files(shard))]

    def write_shard(self, shard: int) -> None:
        arrays = self.recipe.simulate(shard)
        rows = self.recipe.rows_of(shard)
        for name, values in arrays.items():
            if not np.isfinite(values).all():
                raise BeamzooError(
                    f"Simulating shard {shard} of {self.path.name} gave NaN or infinite {name}."
                )
            self._array(name)[rows.start : rows.stop] = values
        write_json(self.path / _record(shard), _checksums(arrays))

    def checksums(self, shard: int) -> dict[str, str] | None:
        return read_json(self.path / _record(shard))  # type: ignore[no-any-return]

    def read_shard(self, shard: int) -> dict[str, Array]:
        expected = self.checksums(shard)
        if expected is None:
            raise self._damaged(shard, "was never finished")
        rows = self.recipe.rows_of(shard)
        try:
            arrays = {name: np.asarray(self._array(name)[rows.start : rows.stop]) for name in self._columns}
        except ValueError as error:
            raise self._damaged(shard, "is truncated or fails its CRC") from error
        if _checksums(arrays) != expected:
            raise self._damaged(shard, "is missing or differs from its checksum")
        return arrays

    @cached_property
    def _columns(self) -> dict[str, Any]:
        return self.recipe.columns

    def _array(self, name: str) -> Any:
        return zarr.open_array(str(self.path / name), mode="r+", zarr_format=3)

    def _files(self, shard: int) -> list[str]:
        data = [f"{name}/c/{shard}" + "/0" * len(shape) for name, (shape, _) in self._columns.items()]
        return [_record(shard), *data]

    def _chunk_rows(self) -> int:
        """The largest divisor of a shard's rows that keeps a chunk near one megabyte."""
        shard_rows = self.recipe.examples.shard_rows
        most = min(shard_rows, max(1, _CHUNK_BYTES // self.recipe.row_bytes))
        return next(rows for rows in range(most, 0, -1) if shard_rows % rows == 0)

    def _damaged(self, shard: int, cause: str) -> DamagedStoreError:
        return DamagedStoreError(
            f"Shard {shard} of {self.path} {cause}. `beamfactory verify --rebuild` mends it."
        )


def _record(shard: int) -> str:
    return f"checksums/{shard}.json"


def _checksums(arrays: dict[str, Array]) -> dict[str, str]:
    return {
        name: hashlib.sha256(np.ascontiguousarray(values).data).hexdigest() for name, values in arrays.items()
    }
