"""The options by which a command describes a scan and picks part of it."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from beamzoo.errors import InputError

if TYPE_CHECKING:
    from beamzoo.channel_data import ChannelData

SAMPLE_NAME = "sample"


class ScanCommand(click.Command):
    """A command with an option for each scan parameter. Its function hands them on to `open_scan`."""

    @cached_property
    def _scan_options(self) -> list[click.Parameter]:
        from beamzoo.readers.parameters import ScanParameters

        helps = {
            "transmits": "use only these transmits, from 0: 3 or 0,3,6 or START:STOP:STEP",
            "frames": "use only these frames, likewise",
            "description": "a YAML file that gives any of the scan parameters below",
        } | {name: field.description for name, field in ScanParameters.model_fields.items()}
        return [click.Option([f"--{name.replace('_', '-')}"], help=text) for name, text in helps.items()]

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        return [*super().get_params(ctx), *self._scan_options]


def open_scan(
    file: str, transmits: str | None = None, frames: str | None = None, **parameters: Any
) -> ChannelData:
    from beamzoo.readers.reading import SAMPLE, read

    scan = read(SAMPLE if file == SAMPLE_NAME and not Path(file).is_file() else file, **parameters)
    return scan.select(
        _indices(transmits, len(scan.acquisition.transmits), "--transmits"),
        _indices(frames, scan.frames, "--frames"),
    )


def _indices(text: str | None, count: int, option: str) -> list[int] | None:
    if text is None:
        return None
    chosen: list[int] = []
    try:
        for part in text.split(","):
            ends = [int(end) if end.strip() else None for end in part.split(":")]
            chosen += range(count)[slice(*ends)] if ":" in part else [int(part)]
    except (ValueError, TypeError):
        raise InputError(f"{option} {text}: write numbers from 0, such as 3 or 0,3,6 or 0:10:2.") from None
    if not chosen:
        raise InputError(f"{option} {text} selects nothing; the scan has {count}, numbered from 0.")
    return chosen


def describe_scan(scan: ChannelData) -> dict[str, str]:
    import numpy as np

    acquisition, probe = scan.acquisition, scan.acquisition.probe
    transmits, first = acquisition.transmits, scan.read_record(0, 0)

    def span(values: Any, scale: float, unit: str) -> str:
        ends = (f"{round(end / scale, 6) + 0.0:.4g}" for end in (np.min(values), np.max(values)))
        return f"{' to '.join(dict.fromkeys(ends))} {unit}"

    def labelled(scale: float, unit: str, **values: float | None) -> list[str]:
        return [
            f"{name.replace('_', ' ')} {span(value, scale, unit)}" for name, value in values.items() if value
        ]

    sizes = probe.model_dump(include={"pitch", "radius", "width", "height", "elevation_focus"})
    foci = [transmit.focus for transmit in transmits if transmit.kind != "plane"]
    starts = acquisition.t0 - [transmit.origin_time(probe, acquisition.c) for transmit in transmits]
    reach = np.array([max(starts.min(), 0), starts.max() + scan.samples / acquisition.fs]) * acquisition.c / 2
    signal = f"{'IQ' if np.iscomplexobj(first) else 'RF'}, {first.dtype}"
    rows = {
        "file": scan.source,
        "format": scan.format,
        "probe": f"{probe.name or 'unnamed'}, {probe.kind}, {probe.elements} elements",
        "elements": ", ".join(labelled(1e-3, "mm", **sizes)),
        "transmits": f"{len(transmits)} {' or '.join(sorted({transmit.kind for transmit in transmits}))}",
        "angles": span([transmit.angle for transmit in transmits], np.pi / 180, "degrees"),
        "focal distance": span(foci, 1e-3, "mm") if foci else "",
        "firing": span([np.count_nonzero(transmit.weights(probe)) for transmit in transmits], 1, "elements"),
        "listening": span([np.sum(transmit.receivers(probe) >= 0) for transmit in transmits], 1, "elements"),
        "frames": f"{scan.frames:,}",
        "samples": f"{scan.samples:,}, {signal}{', receive delays applied' * acquisition.delayed}",
        "frequencies": ", ".join(labelled(1e6, "MHz", fc=acquisition.fc, fs=acquisition.fs)),
        "bandwidth": span(acquisition.bandwidth, 0.01, "%") if acquisition.bandwidth else "",
        "sound speed": span(acquisition.c, 1, "m/s"),
        "first sample": span(acquisition.t0, 1e-6, "us after the first pulse's peak"),
        "range": span(reach, 1e-3, "mm"),
    }
    return {label: text for label, text in rows.items() if text}
