"""Simulated scans to learn from: four kinds of scene, each both ideal and spoilt."""

from typing import Any

import numpy as np

from beamfactory.datasets.draws import Conditions, Scenery
from beamfactory.datasets.phantom_scans import PhantomScans
from beamfactory.datasets.scenes import recording
from beamfactory.scanner_settings import ScannerSettings
from beamzoo.channel_data import ChannelData

SPOILT = Conditions.model_validate(
    {
        "sound_speed": (1510, 1570),
        "attenuation": (0, 0.6),
        "aberration": (0, 20e-9),
        "aberration_length": (2e-3, 8e-3),
        "dead_elements": (0, 2),
        "channel_snr": (5, 50),
    }
)
# A point fills few pixels, so it takes many of them to weigh in the loss.
_SCENERY: tuple[dict[str, Any], ...] = (
    {"kinds": ["points"], "count": (40, 300), "point_level": (15, 40)},
    {"kinds": ["tissue"], "count": (0, 150)},
    {"kinds": ["cysts"], "count": (8, 30), "diameter": (2e-3, 10e-3)},
    {"kinds": ["lesions"], "count": (8, 30), "diameter": (2e-3, 10e-3), "contrast": (-25, 15)},
)


def simulated_scan(
    scanner: ScannerSettings,
    depths: tuple[float, float],
    conditions: Conditions,
    number: int,
    rng: np.random.Generator,
) -> ChannelData:
    round_, turn = divmod(number, len(_SCENERY))
    scans = PhantomScans(
        depths=depths,
        pixel=depths[1] - depths[0],
        phantoms=Scenery.model_validate(_SCENERY[turn]),
        conditions=conditions if (round_ + turn) % 2 else Conditions(),
        scatterers_per_cell=8,
        thickness=0,
        tolerance=0.1,
    )
    rf = scans.simulate(scanner, range(1), rng)["rf"][0]
    return ChannelData.from_array(rf, recording(scanner, scans.view(scanner))[0])
