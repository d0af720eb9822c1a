"""One-dimensional transducer arrays, and a catalogue of common ones."""

import re
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from beamzoo.arrays import Array
from beamzoo.errors import InputError, unknown_name
from beamzoo.quantities import Bandwidth, ElementSize, Frequency, Length
from beamzoo.settings import Settings

MAX_ELEMENTS = 2048

ProbeKind = Literal["linear", "convex", "phased"]

_COLUMNS = ("elements", "pitch", "width", "height", "elevation_focus", "fc", "bandwidth", "radius", "phased")
CATALOGUE = {
    "L7-4": (128, 0.298e-3, 0.250e-3, 7e-3, 25e-3, 5.208e6, 0.75, None, False),
    "L11-4v": (128, 0.300e-3, 0.270e-3, 5e-3, 20e-3, 6.25e6, 0.75, None, False),
    "GE 9L-D": (192, 0.230e-3, 0.207e-3, 6e-3, 40e-3, 5.208e6, 0.75, None, False),
    "C5-2": (128, 0.508e-3, 0.460e-3, 13.5e-3, 60e-3, 3.125e6, 0.75, 49.57e-3, False),
    "P4-2": (64, 0.300e-3, 0.250e-3, 14e-3, 60e-3, 2.72e6, 0.74, None, True),
}


def _spelling_key(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.casefold())


def catalogue_name(name: str) -> str | None:
    """The catalogue's spelling of `name` ("l7-4", "GE9LD"), if it is there."""
    return next((known for known in CATALOGUE if _spelling_key(known) == _spelling_key(name)), None)


class Probe(Settings):
    """Evenly spaced elements along x, centred on the origin and facing +z.

    A convex array has its apex at the origin and its centre of curvature at z = -radius; its pitch is
    measured along the arc. Imaging needs only `elements`, `pitch` and `radius`.
    """

    elements: int = Field(ge=1, le=MAX_ELEMENTS)
    pitch: ElementSize
    radius: Length | None = None
    phased: bool = False
    name: str | None = Field(default=None, max_length=80)
    width: ElementSize | None = None
    height: Length | None = None
    elevation_focus: Length | None = None
    fc: Frequency | None = None
    bandwidth: Bandwidth | None = None

    @model_validator(mode="before")
    @classmethod
    def _look_up_name(cls, values: Any) -> Any:
        """A bare name, or a name with some overrides, stands for the catalogue's entry."""
        if isinstance(values, str):
            values = {"name": values}
        if isinstance(values, dict) and "name" in values and not {"elements", "pitch"} <= values.keys():
            name = catalogue_name(str(values["name"]))
            if name is None:
                raise unknown_name("probe", str(values["name"]), CATALOGUE)
            return dict(zip(_COLUMNS, CATALOGUE[name], strict=True)) | values | {"name": name}
        return values

    @model_validator(mode="after")
    def _check_shape(self) -> Self:
        if self.width is not None and self.width > self.pitch * 1.001:
            raise InputError(f"The element width ({self.width:g} m) exceeds the pitch ({self.pitch:g} m).")
        if self.radius is not None and self.elements * self.pitch > np.pi * self.radius:
            raise InputError(f"With a radius of {self.radius:g} m the array spans more than a half circle.")
        return self

    @classmethod
    def named(cls, name: str) -> Self:
        return cls.parse(name, "probe")

    @property
    def kind(self) -> ProbeKind:
        return "convex" if self.radius else "phased" if self.phased else "linear"

    def surface(self, index: Array) -> tuple[Array, Array, Array]:
        """x, z and the normal's angle at (possibly fractional) element numbers."""
        along = (np.asarray(index, float) - (self.elements - 1) / 2) * self.pitch
        if self.radius is None:
            return along, np.zeros_like(along), np.zeros_like(along)
        tilt = along / self.radius
        return self.radius * np.sin(tilt), self.radius * (np.cos(tilt) - 1), tilt

    @property
    def x(self) -> Array:
        return self.surface(np.arange(self.elements))[0]

    @property
    def z(self) -> Array:
        return self.surface(np.arange(self.elements))[1]

    @property
    def tilt(self) -> Array:
        return self.surface(np.arange(self.elements))[2]
