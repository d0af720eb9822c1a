"""A commented study whose model will accept a given scan."""

import math
import re
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from beamfactory.drafting.scanner import in_mm, probe_lines, sequence_lines
from beamfactory.reporting.templating import TEMPLATES
from beamfactory.scanner_settings import ScannerSettings
from beamfactory.scoring.selection import Selection
from beamfactory.study import Study
from beamfactory.study_checks import cyst_misfit
from beamzoo import quantities
from beamzoo.channel_data import ChannelData
from beamzoo.errors import InputError
from beamzoo.focusing.grids import default_grid
from beamzoo.probes import Probe
from beamzoo.settings import parse_yaml

_FEWEST_CHANNELS, _MOST_CHANNELS = 65, 129
# In wavelengths. Tissue leaves little echo from beyond the deepest.
_CYST_DIAMETER, _DEEPEST = 13.5, 250
_WEAK_COMPOUNDING = math.radians(10)


def draft_study(
    scan: ChannelData, answers: Mapping[str, Any], assumed: Collection[str] = ()
) -> tuple[str, Study]:
    """The study's text, and the study. `answers` has the keys of `lacking`; `assumed` ones get a comment."""
    acquisition, sizes = scan.acquisition, dict(answers)
    bandwidth = quantities.bandwidth(sizes.pop("bandwidth", acquisition.bandwidth), "bandwidth")
    probe = Probe.parse(acquisition.probe.model_dump() | sizes, "probe")
    values: dict[str, Any] = {
        "probe": probe_lines(probe),
        "sequence": sequence_lines(acquisition),
        "fc": f"{acquisition.fc / 1e6:.6g} MHz",
        "c": f"{acquisition.c:.6g} m/s",
        "bandwidth": f"{100 * bandwidth:.3g} %",
        "assumed": assumed,
    }
    scanner = ScannerSettings.parse(_rendered("scanner.yaml", values)[1]["scanner"], "The scan")
    values |= _heading(scanner) | _settings(scan, scanner)
    text, parsed = _rendered("study.yaml", values)
    study = Study.parse(parsed, "The study for this scan")
    if mismatches := study.trials()[0].family().valid_for((0.0, 0.0)).mismatches(acquisition):
        raise InputError(f"A study cannot describe this scan's sequence: {'; '.join(mismatches)}.")
    return text, study


def _rendered(template: str, values: dict[str, Any]) -> tuple[str, Any]:
    text = TEMPLATES.get_template(template).render(values)
    return text, parse_yaml(text, template)


def _heading(scanner: ScannerSettings) -> dict[str, str]:
    """Nothing here comes from the file's name, which may be a patient's, since the card repeats it."""
    probe = scanner.probe
    name = re.sub(r"[^a-z0-9]+", "-", (probe.name or "").lower())[:40].strip("-")
    return {
        "tag": f"{name or f'{probe.kind}{probe.elements}'}-{scanner.wave}",
        "description": f"For {scanner.wave} waves at {scanner.frequency / 1e6:.3g} MHz "
        f"from a {probe.kind} array of {probe.elements} elements.",
    }


def _settings(scan: ChannelData, scanner: ScannerSettings) -> dict[str, Any]:
    sequence = scanner.acquisition()
    elements = scanner.probe.elements
    wanted = elements if scanner.probe.phased else max(_FEWEST_CHANNELS, elements // 2 + 1)
    channels = min(wanted, sequence.channels, _MOST_CHANNELS)
    recorded = default_grid(scan)[1]
    focus = (scanner.focus or 0.0) if scanner.wave == "focused" else 0.0
    far = min(recorded[-1], max(_DEEPEST * scanner.wavelength, 1.3 * focus))
    # Nearer than half its width, a fixed aperture looks too far to the side.
    near = max(recorded[0], min(channels * scanner.probe.pitch / 2, far / 3))
    diameter = _rounded(min(_CYST_DIAMETER * scanner.wavelength, (far - near) / 2))
    top, bottom = near + diameter, far - diameter
    choosing = [np.clip(focus, top, bottom)] if focus else np.interp([0.2, 0.7], (0, 1), (top, bottom))

    def fitting(depths: Any) -> list[float]:
        selection = Selection(depths=(far,), cyst_diameter=diameter)
        rounded = sorted(set(map(_rounded, depths)))
        return [depth for depth in rounded if not cyst_misfit(selection, scanner, depth)]

    depths = fitting(choosing) or fitting([top]) or fitting([bottom]) or [_rounded(choosing[0])]
    spread = np.ptp([transmit.angle for transmit in sequence.transmits])
    return {
        "focused": bool(focus),
        "channels": channels,
        "view": [in_mm(_rounded(end)) for end in (near, far)],
        # Where few elements listen to an unfocused wave, the outer lines have no echoes to learn from.
        "off_centre": 0.5 if focus or sequence.channels == elements else 0,
        "depths": list(map(in_mm, depths)),
        "other_depths": [in_mm(depth) for depth in fitting([top, bottom]) if depth not in depths],
        "diameter": in_mm(diameter),
        "weak_focus": not focus and not scanner.transmits and spread < _WEAK_COMPOUNDING,
    }


def _rounded(length: float) -> float:
    return float(f"{length:.2g}") if length < 0.1 else round(float(length), 3)
