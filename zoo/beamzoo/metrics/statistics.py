"""Contrast and noise. Equation numbers are those of Luchies and Byram (2019)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from beamzoo.arrays import Array
from beamzoo.errors import InputError, unknown_name
from beamzoo.image import Image
from beamzoo.metrics.regions import Region


def _ratio(numerator: float, denominator: float) -> float:
    """Infinite or NaN, without a warning, for a region that a beamformer has set wholly to zero."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return float(np.divide(numerator, denominator))


def _decibels(amplitude: Any) -> Any:
    with np.errstate(divide="ignore"):
        return 20 * np.log10(amplitude)


def _separation(lesion: Array, background: Array) -> float:
    return _ratio(abs(background.mean() - lesion.mean()), np.sqrt(background.var() + lesion.var()))


def _picmus_cnr(lesion: Array, background: Array) -> float:
    # A pixel of exactly zero would be minus infinity in dB.
    floor = max(1e-10 * background.mean(), np.finfo(float).tiny)
    in_decibels = (_decibels(np.maximum(values, floor)) for values in (lesion, background))
    return float(_decibels(np.sqrt(2) * _separation(*in_decibels)))


class CnrDefinition(NamedTuple):
    label: str
    formula: Callable[[Array, Array], float]


CNR_DEFINITIONS = {
    "luchies": CnrDefinition("CNR (Luchies, dB)", lambda *values: float(_decibels(_separation(*values)))),
    "picmus": CnrDefinition("CNR (PICMUS, dB)", _picmus_cnr),
    "cubdl": CnrDefinition("CNR (CUBDL, linear)", _separation),
}


def contrast_ratio(image: Image, lesion: Region, background: Region) -> float:
    """Equation 6, in dB: positive for a lesion darker than its background."""
    return float(_decibels(_ratio(background.values(image).mean(), lesion.values(image).mean())))


def cnr(image: Image, lesion: Region, background: Region, definition: str = "luchies") -> float:
    """Contrast-to-noise ratio by one of `CNR_DEFINITIONS`, whose values are not comparable."""
    if definition not in CNR_DEFINITIONS:
        raise unknown_name("CNR definition", definition, CNR_DEFINITIONS)
    return CNR_DEFINITIONS[definition].formula(lesion.values(image), background.values(image))


def gcnr(image: Image, lesion: Region, background: Region) -> float:
    """One minus the overlap of the two regions' distributions.

    It is read off the cumulative distributions, which is exact for densities that cross at most twice.
    Having no histogram bins, it is unmoved by a bright pixel or by any monotonic grey map.
    """
    inside, outside = np.sort(lesion.values(image)), np.sort(background.values(image))
    levels = np.concatenate([inside, outside])
    first, second = (np.searchsorted(values, levels, "right") / values.size for values in (inside, outside))
    return float(np.ptp(first - second))


def speckle_snr(image: Image, region: Region) -> float:
    """Equation 8: the envelope's mean over its standard deviation, 1.91 for fully developed speckle."""
    values = region.values(image)
    return _ratio(values.mean(), values.std())


def interframe_snr(first: Any, second: Any) -> float:
    """Equation 9, in dB, from two frames of RF or IQ (channel or beamformed) that differ only in noise."""
    if np.shape(first) != np.shape(second):
        raise InputError(f"The two frames differ in shape: {np.shape(first)} and {np.shape(second)}.")
    a, b = (np.asarray(frame, np.result_type(np.asarray(frame), float)).ravel() for frame in (first, second))
    a, b = a - a.mean(), b - b.mean()
    correlation = np.clip(_ratio(np.vdot(a, b).real, float(np.linalg.norm(a) * np.linalg.norm(b))), 0, 1)
    return float(_decibels(_ratio(correlation, 1 - correlation))) / 2


@dataclass(frozen=True)
class Contrast:
    """A lesion against its background. The speckle SNR is the background's."""

    cr: float
    cnr: float
    gcnr: float
    speckle_snr: float
    cnr_definition: str

    def labelled(self) -> dict[str, float]:
        """The figures under headings for a table."""
        return {
            "CR (dB)": self.cr,
            CNR_DEFINITIONS[self.cnr_definition].label: self.cnr,
            "gCNR": self.gcnr,
            "speckle SNR": self.speckle_snr,
        }


def contrast(image: Image, lesion: Region, background: Region, cnr_definition: str = "luchies") -> Contrast:
    """All the figures of one lesion."""
    return Contrast(
        contrast_ratio(image, lesion, background),
        cnr(image, lesion, background, cnr_definition),
        gcnr(image, lesion, background),
        speckle_snr(image, background),
        cnr_definition,
    )
