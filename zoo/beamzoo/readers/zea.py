"""The HDF5 files of the zea toolbox, with tracks or in the older layout without."""

from dataclasses import replace

import numpy as np

from beamzoo.acquisition import Acquisition
from beamzoo.arrays import Array
from beamzoo.channel_data import ChannelData
from beamzoo.errors import InputError
from beamzoo.readers import signals
from beamzoo.readers.geometry import fit_probe, fit_transmit
from beamzoo.readers.parameters import ScanParameters, ask_for
from beamzoo.readers.stored import Records
from beamzoo.readers.tree import Node

KEYS = {"track"}


def recognises(root: Node) -> bool:
    return root.is_hdf5 and ("tracks" in root or ("data/raw_data" in root and "scan" in root))


def read(root: Node, given: ScanParameters) -> ChannelData:
    track = _choose_track(root, given)
    scan, facts = track["scan"], root.get("probe") or track["scan"]
    records = Records(track["data/raw_data"].stored(), ("frame", "transmit", "sample", "element", "iq"))
    count = records.transmits

    def rows(name: str) -> Array:
        return scan.array(name).reshape(count, -1)

    values = given.complete(fs=scan.optional("sampling_frequency"), c=scan.optional("sound_speed"))
    sent = _common_value(scan, "center_frequency")
    mixed_at = _common_value(scan, "demodulation_frequency") if "demodulation_frequency" in scan else sent
    pulses = rows("waveforms_two_way") if "waveforms_two_way" in scan else None
    fc, bandwidth = signals.echo_band(sent, mixed_at or sent, None if pulses is None else pulses[0])
    positions = (facts if "probe_geometry" in facts else scan).array("probe_geometry").T
    probe = fit_probe(
        positions,
        facts.text("name"),
        width=round(facts.optional("element_width") or 0, 9),
        height=round(facts.optional("element_height") or 0, 9),
        fc=facts.optional("probe_center_frequency"),
        bandwidth=(facts.optional("probe_bandwidth_percent") or 0) / 100,
    )

    weights = rows("tx_apodizations") if "tx_apodizations" in scan else [None] * count
    origins = (
        rows("transmit_origins")[:, 0] - positions[0].mean() if "transmit_origins" in scan else [None] * count
    )
    fits = [
        fit_transmit(probe, delays, values["c"], sent, row, origin_x)
        for delays, row, origin_x in zip(rows("t0_delays"), weights, origins, strict=True)
    ]
    transmits = [transmit for transmit, _ in fits]
    if "rx_aperture_indices" in scan:
        receivers = rows("rx_aperture_indices").astype(int)
        transmits = [replace(wave, receive=row) for wave, row in zip(transmits, receivers, strict=True)]

    t0 = (scan.array("initial_times") if "initial_times" in scan else 0.0) - np.array([t for _, t in fits])
    if given.pulse_delay is None:
        t0 -= 1 / sent if pulses is None else [signals.peak_time(pulse) for pulse in pulses]
    if (thickness := facts.optional("lens_thickness")) and (speed := facts.optional("lens_sound_speed")):
        t0 -= 2 * thickness / speed
    is_iq = track["data/raw_data"].stored().shape[-1] == 2
    acquisition = Acquisition(
        probe,
        tuple(transmits),
        values["fs"],
        fc,
        values["c"],
        np.zeros(1),
        mixed_at if is_iq else None,
        bandwidth,
    )
    return signals.retimed(records.scan(acquisition, f"zea, {track.path}".rstrip(", ")), t0)


def _choose_track(root: Node, given: ScanParameters) -> Node:
    if "tracks" not in root:
        return root
    tracks = [name for name in root["tracks"].names if f"tracks/{name}/data/raw_data" in root]
    if not tracks:
        raise InputError("This zea file holds no channel data (raw_data).")
    if given.track is None and len(tracks) == 1:
        return root[f"tracks/{tracks[0]}"]
    if f"track_{given.track}" not in tracks:
        raise ask_for("track", hint=f"These hold channel data: {', '.join(tracks)}.")
    return root[f"tracks/track_{given.track}"]


def _common_value(scan: Node, name: str) -> float:
    values = np.unique(scan.array(name))
    if values.size > 1:
        raise InputError(f"The transmits differ in {name}; a scan must have one.")
    return float(values[0])
