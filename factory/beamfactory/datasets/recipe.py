"""What a dataset holds. A recipe and a shard number fix that shard's content, wherever it is computed."""

from abc import abstractmethod
from typing import Any, ClassVar, Literal, NamedTuple, Self, get_args

import numpy as np
from pydantic import Field, SerializeAsAny

from beamfactory.scanner_settings import ScannerSettings
from beamfactory.storage import fingerprint
from beamzoo.arrays import Array
from beamzoo.plugins import find_plugin
from beamzoo.settings import Settings

Split = Literal["train", "validation", "selection", "test"]


class Column(NamedTuple):
    """One array of a dataset: the shape of a row, and a floating or complex type."""

    shape: tuple[int, ...]
    dtype: str


class Examples(Settings):
    """A kind of example and its options, found by `kind` in the entry-point group `beamfactory.examples`."""

    kind: ClassVar[str]
    # Raise it when the same options start to give other data, so that old stores are not mistaken for new.
    revision: ClassVar[int] = 1

    shard_rows: int = Field(default=1, ge=1, le=1_000_000)

    @abstractmethod
    def columns(self, scanner: ScannerSettings) -> dict[str, Column]:
        """The arrays that `simulate` returns."""

    @abstractmethod
    def simulate(self, scanner: ScannerSettings, rows: range, rng: np.random.Generator) -> dict[str, Array]:
        """The examples numbered `rows`, with all randomness drawn from `rng`."""

    def produce(
        self, split: Split, scanner: ScannerSettings, rows: range, rng: np.random.Generator
    ) -> dict[str, Array]:
        """The examples of one split. Only a finite source, such as measured scans, needs to know which."""
        return self.simulate(scanner, rows, rng)

    @property
    def measured(self) -> bool:
        """Whether the examples come from measured scans and not from the simulator."""
        return False

    def attributes(self, scanner: ScannerSettings) -> dict[str, Any]:
        """JSON to store beside the recipe, for those who read the arrays without this package."""
        return {}


class Recipe(Settings):
    """Everything that decides a dataset's content. Its length is not part of that, so a dataset can grow."""

    scanner: ScannerSettings
    examples: SerializeAsAny[Examples]
    split: Split
    seed: int

    def to_json(self) -> dict[str, Any]:
        return {
            "kind": self.examples.kind,
            "revision": self.examples.revision,
            **self.model_dump(mode="json"),
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        kind = find_plugin("beamfactory.examples", stored["kind"], "kind of example")
        values = {key: stored[key] for key in ("scanner", "split", "seed")}
        return cls.parse(values | {"examples": kind.parse(stored["examples"], "recipe")}, "recipe")

    @property
    def name(self) -> str:
        return f"{self.examples.kind}-{self.split}-{fingerprint(self.to_json())}"

    @property
    def columns(self) -> dict[str, Column]:
        return self.examples.columns(self.scanner)

    @property
    def row_bytes(self) -> int:
        return sum(int(np.prod(shape)) * np.dtype(dtype).itemsize for shape, dtype in self.columns.values())

    @property
    def shard_bytes(self) -> int:
        return self.row_bytes * self.examples.shard_rows

    def shards_for(self, rows: int) -> range:
        return range(-(-rows // self.examples.shard_rows))

    def rows_of(self, shard: int) -> range:
        return range(shard * self.examples.shard_rows, (shard + 1) * self.examples.shard_rows)

    def simulate(self, shard: int) -> dict[str, Array]:
        rng = np.random.default_rng([self.seed, get_args(Split).index(self.split), shard])
        arrays = self.examples.produce(self.split, self.scanner, self.rows_of(shard), rng)
        return {name: np.ascontiguousarray(arrays[name], dtype) for name, (_, dtype) in self.columns.items()}
