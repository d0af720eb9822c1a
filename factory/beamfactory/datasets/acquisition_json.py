"""An acquisition as plain JSON, in SI units, so that a dataset can be beamformed without this package."""

import math
from typing import Any

import numpy as np

from beamzoo.acquisition import Acquisition
from beamzoo.probes import Probe
from beamzoo.transmit import Transmit


def acquisition_to_json(acquisition: Acquisition) -> dict[str, Any]:
    probe = acquisition.probe
    return {
        "probe": probe.model_dump(mode="json"),
        "element_x": probe.x.tolist(),
        "element_z": probe.z.tolist(),
        "fs": acquisition.fs,
        "fc": acquisition.fc,
        "c": acquisition.c,
        "transmits": [
            {
                "angle": transmit.angle,
                "focus": None if transmit.kind == "plane" else transmit.focus,
                "origin": list(transmit.origin),
                "t0": float(t0),
                "delays": np.nan_to_num(transmit.delays(probe, acquisition.c)).tolist(),
                "apodization": transmit.weights(probe).tolist(),
                "receive": transmit.receivers(probe).tolist(),
            }
            for transmit, t0 in zip(acquisition.transmits, acquisition.t0, strict=True)
        ],
    }


def acquisition_from_json(stored: dict[str, Any]) -> Acquisition:
    waves = stored["transmits"]
    transmits = tuple(
        Transmit(
            wave["angle"],
            wave["focus"] or math.inf,
            tuple(wave["origin"]),
            np.array(wave["apodization"]),
            np.array(wave["receive"]),
        )
        for wave in waves
    )
    t0 = np.array([wave["t0"] for wave in waves])
    return Acquisition(
        Probe.parse(stored["probe"], "probe"), transmits, stored["fs"], stored["fc"], stored["c"], t0
    )
