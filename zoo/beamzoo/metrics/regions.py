"""Parts of an image: in metres in Python, in millimetres as text."""

import re
from abc import ABC, abstractmethod
from dataclasses import astuple, dataclass, fields
from typing import Annotated, Any

import numpy as np
from pydantic import PlainSerializer, PlainValidator

from beamzoo import quantities
from beamzoo.arrays import Array
from beamzoo.errors import InputError, unknown_name
from beamzoo.image import Image

FEWEST_PIXELS = 4


class Region(ABC):
    """A set of points (x, z). `a - b` is the part of `a` outside `b`."""

    @abstractmethod
    def contains(self, x: Array, z: Array) -> Array: ...

    def mask(self, x: Array, z: Array) -> Array:
        """Which pixels [z, x] of a grid have their centre in the region."""
        return self.contains(np.asarray(x)[np.newaxis, :], np.asarray(z)[:, np.newaxis])

    def pixels(self, image: Image) -> Array:
        """`mask` on a single frame's grid, refusing a region that misses the image."""
        if image.envelope.ndim == 3:
            raise InputError(f"Metrics take one frame, but the image has {image.frames}: use image.frame(0).")
        mask = self.mask(image.x, image.z)
        if mask.sum() < FEWEST_PIXELS:
            extent = Box(image.x.min(), image.x.max(), image.z.min(), image.z.max())
            raise InputError(
                f"The region '{self}' (mm) holds {mask.sum()} pixels of the image, which covers '{extent}'."
            )
        return mask

    def values(self, image: Image) -> Array:
        """The envelope inside the region, in float64: squares of 1e-25 underflow float32."""
        return image.envelope[self.pixels(image)].astype(float)

    def __sub__(self, other: "Region") -> "Region":
        return Difference(self, other)


@dataclass(frozen=True)
class _Shape(Region):
    def __post_init__(self) -> None:
        for field in fields(self):
            object.__setattr__(self, field.name, quantities.position(getattr(self, field.name), field.name))

    def __str__(self) -> str:
        return f"{type(self).__name__.lower()} " + ", ".join(f"{1e3 * value:g}" for value in astuple(self))


@dataclass(frozen=True)
class Disc(_Shape):
    x: float
    z: float
    radius: float

    def contains(self, x: Array, z: Array) -> Array:
        inside: Array = np.hypot(x - self.x, z - self.z) < self.radius
        return inside


@dataclass(frozen=True)
class Ring(_Shape):
    x: float
    z: float
    inner: float
    outer: float

    def contains(self, x: Array, z: Array) -> Array:
        distance: Array = np.hypot(x - self.x, z - self.z)
        return (self.inner < distance) & (distance < self.outer)


@dataclass(frozen=True)
class Box(_Shape):
    x_min: float
    x_max: float
    z_min: float
    z_max: float

    def contains(self, x: Array, z: Array) -> Array:
        return (self.x_min <= x) & (x <= self.x_max) & (self.z_min <= z) & (z <= self.z_max)


@dataclass(frozen=True)
class Difference(Region):
    whole: Region
    removed: Region

    def contains(self, x: Array, z: Array) -> Array:
        inside: Array = self.whole.contains(x, z) & ~self.removed.contains(x, z)
        return inside

    def __str__(self) -> str:
        return f"{self.whole} minus {self.removed}"


_SHAPES: dict[str, type[_Shape]] = {"disc": Disc, "ring": Ring, "box": Box}
_SYNONYMS = {"disk": "disc", "circle": "disc", "annulus": "ring", "rectangle": "box"}


def parse_region(text: Any) -> Region:
    """A region from millimetres: 'disc X, Z, R', 'ring X, Z, INNER, OUTER' or 'box X0, X1, Z0, Z1'.

    'A minus B' is the part of A outside B.
    """
    if isinstance(text, Region):
        return text
    first, *removed = (_parse_shape(part) for part in str(text).casefold().split("minus", 8))
    for shape in removed:
        first -= shape
    return first


def _parse_shape(text: str) -> Region:
    name, *numbers = re.findall(r"[^\s,;:=()\[\]]+", re.sub(r"mm\b", " ", text)) or [""]
    shape = _SHAPES.get(_SYNONYMS.get(name, name))
    if shape is None:
        raise unknown_name("region shape", name, _SHAPES)
    needed = [field.name for field in fields(shape)]
    if len(numbers) != len(needed):
        raise InputError(
            f"The region {text.strip()!r} has {len(numbers)} numbers, but a {name} needs {len(needed)}, "
            f"in millimetres with a decimal point: {', '.join(needed)}."
        )
    return shape(*map(quantities.position, (f"{number} mm" for number in numbers), needed))


RegionSetting = Annotated[Region, PlainValidator(parse_region), PlainSerializer(str)]
