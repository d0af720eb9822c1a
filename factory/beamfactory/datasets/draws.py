"""The phantom and the conditions of one scan, each drawn from the ranges that a study gives."""

import base64
import io
import math
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeAlias, TypeVar

import numpy as np
from PIL import Image
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from beamfactory import phantoms
from beamfactory.scanner_settings import Attenuation
from beamfactory.typed_values import Listed, Lowered
from beamzoo import quantities
from beamzoo.errors import InputError
from beamzoo.metrics import Box
from beamzoo.quantities import Decibels, Length, Quantity, SoundSpeed
from beamzoo.settings import Settings

EMBEDDED = "data:image/png;base64,"
_PICTURE_PIXELS = 256
_OVERSAMPLING = 4


def _both_ends(value: Any) -> Any:
    ends = list(value) if isinstance(value, list | tuple) else [value]
    return ends * 2 if len(ends) == 1 else ends


def _embedded(source: str) -> str:
    """The recipe holds the pixels, so workers need not see the file and an edit makes a new dataset."""
    if source.startswith(EMBEDDED):
        return source
    size, side = _PICTURE_PIXELS * _OVERSAMPLING, 0.1
    centres = (np.arange(size) + 0.5) / size * side
    # Over 20 dB, a grey level is 1 + log10 of the amplitude.
    amplitude = phantoms.picture(Path(source), Box(0, side, 0, side), 20.0)(centres, centres[:, np.newaxis])
    grey, png = np.rint(255 * (1 + np.log10(amplitude))).astype(np.uint8), io.BytesIO()
    Image.fromarray(grey).reduce(_OVERSAMPLING).save(png, "png")
    return EMBEDDED + base64.b64encode(png.getvalue()).decode()


T = TypeVar("T")
Span: TypeAlias = Annotated[
    tuple[T, T], BeforeValidator(_both_ends), AfterValidator(lambda ends: tuple(sorted(ends)))
]
Count = Annotated[int, Field(ge=0, le=1000)]
ScreenDelay = Annotated[float, Quantity(quantities.time.units, 0.0, 1e-6).validator()]
PhantomKind = Literal["tissue", "cysts", "lesions", "points", "gradient", "speckle", "picture"]


class Scenery(Settings):
    """Scans take the `kinds` in turn. Each pair is a range to draw from evenly; a single value is fixed.

    `count` is the number of cysts, lesions or points, and its upper end limits the bright targets in tissue.
    `contrast` is that of lesions, and of the two ends of a gradient.
    """

    kinds: Annotated[tuple[Annotated[PhantomKind, Lowered], ...], Listed] = Field(
        default=("tissue",), min_length=1
    )
    count: Span[Count] = (1, 6)
    diameter: Span[Length] = (2e-3, 8e-3)
    contrast: Span[Decibels] = (-20.0, 12.0)
    point_level: Span[Decibels] = (15.0, 40.0)
    wires: bool = False
    pictures: Annotated[tuple[Annotated[str, AfterValidator(_embedded)], ...], Listed] = Field(
        default=(), max_length=100
    )
    dynamic_range: Decibels = Field(default=60.0, gt=0)

    @model_validator(mode="after")
    def _check_kinds(self) -> Self:
        if bool(self.pictures) != ("picture" in self.kinds):
            raise InputError("The kind 'picture' and the files in `pictures` each need the other.")
        if "points" in self.kinds and self.count[0] < 1:
            raise InputError("count must be at least 1, or a phantom of points would be empty.")
        return self

    def draw(self, kind: PhantomKind, view: Box, rng: np.random.Generator) -> phantoms.Phantom:
        count = rng.integers(*self.count, endpoint=True)
        places = rng.uniform((view.x_min, view.z_min), (view.x_max, view.z_max), (count, 2)).tolist()
        discs = [(x, z, rng.uniform(*self.diameter) / 2) for x, z in places]
        match kind:
            case "tissue":
                return phantoms.tissue(view, rng, wires=int(rng.integers(self.count[1], endpoint=True)))
            case "cysts":
                return phantoms.cysts(discs)
            case "lesions":
                return phantoms.lesions((*disc, rng.uniform(*self.contrast)) for disc in discs)
            case "points":
                return phantoms.points([]).with_targets(
                    phantoms.Target(x, z, rng.uniform(*self.point_level), self.wires) for x, z in places
                )
            case "gradient":
                return self._gradient(view, rng)
            case "speckle":
                return phantoms.speckle()
            case "picture":
                png = base64.b64decode(self.pictures[rng.integers(len(self.pictures))].removeprefix(EMBEDDED))
                return phantoms.picture(np.asarray(Image.open(io.BytesIO(png))), view, self.dynamic_range)

    def _gradient(self, view: Box, rng: np.random.Generator) -> phantoms.Phantom:
        """Through the middle of the view, in any direction."""
        turn = rng.uniform(0, 2 * math.pi)
        x, z = (view.x_min + view.x_max) / 2, (view.z_min + view.z_max) / 2
        dx, dz = (view.x_max - x) * math.cos(turn), (view.z_max - z) * math.sin(turn)
        return phantoms.gradient((x - dx, z - dz), (x + dx, z + dz), self.contrast)


class Conditions(Settings):
    """What spoils a scan, each as a range to draw from evenly. What is left out is absent.

    `sound_speed` is the true one, while the scanner goes on assuming its `c`. `attenuation` replaces the
    scanner's. A phase screen has the RMS delay `aberration` and the correlation length `aberration_length`.
    """

    sound_speed: Span[SoundSpeed] | None = None
    attenuation: Span[Attenuation] | None = None
    aberration: Span[ScreenDelay] | None = None
    aberration_length: Span[Length] | None = None
    dead_elements: Span[Count] | None = None
    signal_to_clutter: Span[Decibels] | None = None
    channel_snr: Span[Decibels] | None = None

    @model_validator(mode="after")
    def _check_screen(self) -> Self:
        if (self.aberration is None) != (self.aberration_length is None):
            raise InputError("A phase screen needs both aberration and aberration_length, as 30 ns and 4 mm.")
        return self

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        return {name: ends for name, ends in self if ends is not None}

    def draw(self, rng: np.random.Generator) -> dict[str, float]:
        return {
            name: float(
                rng.integers(int(low), int(high) + 1) if name == "dead_elements" else rng.uniform(low, high)
            )
            for name, (low, high) in self.ranges.items()
        }
