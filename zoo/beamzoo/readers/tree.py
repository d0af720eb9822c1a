"""The variables of a file as one kind of tree, whichever container holds them."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from beamzoo.arrays import Array
from beamzoo.errors import InputError
from beamzoo.readers.stored import Stored

MAX_PARAMETER_VALUES = 2**25
MAX_DEPTH = 8


class Members:
    """A group whose members are loaded when first used."""

    def __init__(self, names: Any, load: Callable[[str], Any], kind: str = "") -> None:
        self._names, self._load, self._loaded = dict.fromkeys(names), load, dict[str, Any]()
        self.kind = kind

    def __getitem__(self, name: str) -> Any:
        if name not in self._loaded:
            self._loaded[name] = self._load(name)
        return self._loaded[name]

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)


@dataclass(frozen=True)
class Node:
    """A group (`Members`), a list, text or a `Stored` array; None for what is empty or of no use here."""

    value: Any
    path: str = ""
    is_hdf5: bool = False
    file_name: str = ""

    @property
    def names(self) -> list[str]:
        """The members of a group. The items of a list are numbered from 1, as in MATLAB."""
        if isinstance(self.value, list):
            return [str(number + 1) for number in range(len(self.value))]
        return list(self.value) if isinstance(self.value, Members) else []

    @property
    def kind(self) -> str:
        """The `class` attribute of an HDF5 group."""
        return self.value.kind if isinstance(self.value, Members) else ""

    def get(self, path: str) -> "Node | None":
        value = self.value
        for name in path.strip("/").split("/"):
            if isinstance(value, list) and name.isdecimal() and 1 <= int(name) <= len(value):
                value = value[int(name) - 1]
            else:
                value = value[name] if isinstance(value, Members) and name in value else None
        return None if value is None else Node(value, f"{self.path}/{path}".strip("/"))

    def __contains__(self, path: str) -> bool:
        return self.get(path) is not None

    def __getitem__(self, path: str) -> "Node":
        node = self.get(path)
        if node is None:
            raise InputError(f"The file lacks {f'{self.path}/{path}'.strip('/')}.")
        return node

    def entries(self) -> list["Node"]:
        """The items of a struct array or cell. MATLAB stores a lone struct as it does a list of one."""
        if not isinstance(self.value, list):
            return [self]
        return [Node(item, f"{self.path}/{number + 1}") for number, item in enumerate(self.value)]

    def walk(self, depth: int = MAX_DEPTH) -> Iterator["Node"]:
        """Every node below this one, nearest first within each group."""
        children = [child for name in self.names if (child := self.get(name))] if depth else []
        yield from children
        for child in children:
            yield from child.walk(depth - 1)

    def stored(self) -> Stored:
        if "real" in self and "imag" in self:
            return self["real"].stored().with_imaginary(self["imag"].stored())
        if not isinstance(self.value, Stored):
            raise InputError(f"{self.path} is not an array of numbers.")
        return self.value

    def array(self, path: str = "") -> Array:
        """The numbers here or at `path`, as floats and without axes of length 1."""
        node = self[path] if path else self
        stored = node.stored()
        if math.prod(stored.shape) > MAX_PARAMETER_VALUES:
            raise InputError(
                f"{node.path} has shape {stored.shape}; a parameter may hold {MAX_PARAMETER_VALUES:,} values."
            )
        return np.atleast_1d(np.squeeze(stored.whole().real.astype(float)))

    def number(self, path: str) -> float:
        return float(self.array(path).flat[0])

    def optional(self, path: str) -> float | None:
        return self.number(path) if path in self else None

    def text(self, path: str) -> str | None:
        node = self.get(path)
        return node.value if node and isinstance(node.value, str) else None
