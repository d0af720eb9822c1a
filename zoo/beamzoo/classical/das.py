"""Delay and sum."""

from typing import Literal

from beamzoo.arrays import Values
from beamzoo.classical.base import ClassicalBeamformer, Options
from beamzoo.focusing import Echoes, Points, delay_and_sum
from beamzoo.focusing.sampling import BOXCAR, Window

WINDOWS: dict[str, Window] = {
    "boxcar": BOXCAR,
    "hann": (1.0, 0.0),
    "hamming": (1.0, 0.08),
    "tukey": (0.25, 0.0),
}


class DASOptions(Options):
    apodization: Literal["boxcar", "hann", "hamming", "tukey"] = "boxcar"


class DAS(ClassicalBeamformer[DASOptions]):
    """Delay and sum."""

    name = "das"
    options_type = DASOptions

    def beamform(self, echoes: Echoes, points: Points) -> Values:
        return delay_and_sum(echoes, points, WINDOWS[self.options.apodization])
