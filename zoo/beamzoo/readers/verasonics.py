"""Verasonics Vantage workspaces: the probe, the pulse and the sequence of events."""

from functools import cache

import numpy as np

from beamzoo import quantities
from beamzoo.acquisition import Acquisition
from beamzoo.arrays import Array
from beamzoo.channel_data import ChannelData
from beamzoo.errors import InputError
from beamzoo.probes import Probe
from beamzoo.readers import signals
from beamzoo.readers.geometry import fit_probe, fit_transmit
from beamzoo.readers.parameters import ScanParameters, ask_for
from beamzoo.readers.tree import Node
from beamzoo.readers.verasonics_buffer import ReceiveBuffer, per_element
from beamzoo.transmit import Transmit

KEYS = {"variable", "buffer", "sequence", "channel_map"}
MILLIMETRE = 1e-3


def recognises(root: Node) -> bool:
    return "Trans" in root.names and any(name in root.names for name in ("RcvData", "Receive"))


def read(root: Node, given: ScanParameters) -> ChannelData:
    trans = root["Trans"]
    c = given.complete(c=root.optional("Resource/Parameters/speedOfSound"))["c"]
    f0 = quantities.frequency(trans.number("frequency") * 1e6, "Trans.frequency")
    unit = MILLIMETRE if trans.text("units") == "mm" else c / f0
    probe = _probe(trans, unit, f0)
    lens_time = 2 * (trans.optional("lensCorrection") or 0.0) * unit / c

    number, data = _choose_buffer(root, given)
    receives, sequence = _one_frame(root, number, given)
    period = _period(receives, sequence)
    buffer = ReceiveBuffer(root, data, number, receives, period, given.channel_map)
    tx = root["TX"]
    waveform = _waveform(root, _entry(tx, sequence[0]))
    fc, bandwidth = signals.echo_band(
        (waveform.optional("Parameters") or 0) * 1e6,
        buffer.demodulation_frequency,
        waveform.array("Wvfm2Wy") if "Wvfm2Wy" in waveform else None,
    )

    @cache
    def transmit_and_start(tx_number: int) -> tuple[Transmit, float]:
        """The wave, and when the peak of its pulse starts its clock."""
        entry = _entry(tx, tx_number)
        origin_x = entry.number("Origin") * c / f0 if "Origin" in entry else None
        delays, weights = per_element(trans, entry, "Delay") / f0, per_element(trans, entry, "Apod")
        transmit, first_firing = fit_transmit(probe, delays, c, f0, weights, origin_x)
        return transmit, first_firing + lens_time + _pulse_delay(_waveform(root, entry), f0, given)

    transmits, t0 = [], []
    for index, (receive, tx_number) in enumerate(zip(receives[:period], sequence, strict=False)):
        transmit, start = transmit_and_start(tx_number)
        transmits.append(buffer.with_receivers(transmit, index))
        t0.append(2 * receive.number("startDepth") / f0 - start)
    mixed_at = buffer.demodulation_frequency if buffer.is_iq else None
    acquisition = Acquisition(probe, tuple(transmits), buffer.fs, fc, c, np.zeros(1), mixed_at, bandwidth)
    note = f"Verasonics workspace, buffer {number}, {buffer.mode}, channel map {buffer.channel_map}"
    return signals.retimed(ChannelData(acquisition, buffer.frames, buffer.samples, buffer.read, note), t0)


def _entry(structs: Node, number: int) -> Node:
    return structs if number == 1 and not isinstance(structs.value, list) else structs[str(number)]


def _probe(trans: Node, unit: float, f0: float) -> Probe:
    if (trans.optional("type") or 0) > 1:
        raise InputError(
            "The probe is a matrix, annular or row-column array; only linear and curved ones work."
        )
    band: Array = trans.array("Bandwidth") if "Bandwidth" in trans else np.zeros(0)
    return fit_probe(
        np.atleast_2d(trans.array("ElementPos"))[:, :3].T * unit,
        trans.text("name"),
        width=round((trans.optional("elementWidth") or 0) * unit, 9),
        height=(trans.optional("elevationApertureMm") or 0) * MILLIMETRE,
        elevation_focus=(trans.optional("elevationFocusMm") or 0) * MILLIMETRE,
        fc=f0,
        bandwidth=round(float(np.ptp(band) / band.mean()), 3) if band.size == 2 else None,
    )


def _choose_buffer(root: Node, given: ScanParameters) -> tuple[int, Node]:
    if given.variable is None and "RcvData" not in root:
        raise ask_for("variable", hint=f"The workspace has no RcvData; it holds {', '.join(root.names)}.")
    data = root[given.variable or "RcvData"]
    buffers = {number + 1: node for number, node in enumerate(data.entries()) if node.value is not None}
    if given.buffer and not isinstance(data.value, list):
        return given.buffer, data
    if given.buffer in buffers or (given.buffer is None and len(buffers) == 1):
        number = given.buffer or min(buffers)
        return number, buffers[number]
    choices = ", ".join(f"{number} {node.stored().shape}" for number, node in buffers.items())
    raise ask_for("buffer", hint=f"The buffers that hold data are: {choices or 'none'}.")


def _one_frame(root: Node, buffer: int, given: ScanParameters) -> tuple[list[Node], list[int]]:
    """The acquisitions in the first frame of a buffer, and the number of the TX before each."""
    receives = {
        number + 1: receive
        for number, receive in enumerate(root["Receive"].entries())
        if receive.number("framenum") == 1
        and receive.number("bufnum") == buffer
        and not receive.optional("mode")
    }
    if not receives:
        raise InputError(f"No entry of Receive fills the first frame of buffer {buffer}.")
    if given.sequence is None and "Event" in root:
        fired: dict[int, int] = {}
        for event in root["Event"].entries():
            if (number := int(event.optional("rcv") or 0)) in receives:
                fired.setdefault(number, int(event.optional("tx") or 0))
                if len(fired) == len(receives):
                    break
        fired = {number: tx for number, tx in fired.items() if tx}
        if not fired:
            raise InputError(f"No Event both transmits and receives into buffer {buffer}.")
        return [receives[number] for number in fired], list(fired.values())
    count = len(root["TX"].entries())
    sequence = given.sequence or ([1] * len(receives) if count == 1 else list(range(1, count + 1)))
    if len(sequence) != len(receives):
        raise ask_for("sequence", hint=f"A frame has {len(receives)} acquisitions, and there are {count} TX.")
    return sorted(receives.values(), key=lambda receive: receive.number("acqNum")), sequence


def _period(receives: list[Node], sequence: list[int]) -> int:
    """After how many acquisitions the sequence repeats. Fast scans pack many images into a buffer frame."""
    steps = [
        (tx, receive.optional("aperture"), receive.number("startDepth"), receive.array("Apod").tobytes())
        for receive, tx in zip(receives, sequence, strict=True)
    ]
    return next(n for n in range(1, len(steps) + 1) if len(steps) % n == 0 and steps[n:] == steps[:-n])


def _waveform(root: Node, tx: Node) -> Node:
    return _entry(root["TW"], int(tx.optional("waveform") or 1)) if "TW" in root else Node(None)


def _pulse_delay(waveform: Node, f0: float, given: ScanParameters) -> float:
    if given.pulse_delay is not None:
        return 0.0  # It is taken off later, as for every format.
    if "peak" not in waveform:
        raise ask_for("pulse_delay", hint="The workspace lacks TW.peak.")
    return float(np.median(waveform.array("peak"))) / f0
