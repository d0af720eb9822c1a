"""The samples of a Verasonics receive buffer: its rows, channel order, sample modes and ring of frames."""

from dataclasses import replace

import numpy as np

from beamzoo.arrays import Array
from beamzoo.channel_data import check_record_size
from beamzoo.errors import InputError, unknown_name
from beamzoo.readers.stored import MAX_FRAMES
from beamzoo.readers.tree import Node
from beamzoo.transmit import Transmit

# Samples kept for each period of the demodulation frequency: real ones, or (I, -Q) pairs.
REAL_MODES = {"NS200BW": 4.0, "BS67BW": 4 / 3}
PAIRED_MODES = {"BS100BW": 1.0, "BS50BW": 0.5}
NO_MAP = "none"


def per_element(trans: Node, entry: Node, field: str) -> Array:
    """A field of a TX or Receive, for every element. Older software lists only the connected ones."""
    values, elements = entry.array(field), len(trans.array("ElementPos"))
    if values.size == elements:
        return values
    connected = next(iter(_channel_maps(trans, entry).values())) > 0
    if values.size != connected.sum():
        raise InputError(f"{entry.path}/{field} has {values.size} values for {elements} elements.")
    spread = np.zeros(elements)
    spread[connected] = values
    return spread


def _channel_maps(trans: Node, entry: Node) -> dict[str, Array]:
    """Each map in the file from element to buffer column, numbered from 1, with 0 for an unconnected one."""
    elements = len(trans.array("ElementPos"))
    if "HVMux" in trans and "aperture" in entry:
        tables = {name: trans.get(f"HVMux/{name}") for name in ("Aperture", "ApertureES")}
        column = int(entry.number("aperture")) - 1
    else:
        tables, column = {name: trans.get(name) for name in ("Connector", "ConnectorES")}, 0
    maps = {name: table.array().reshape(elements, -1)[:, column] for name, table in tables.items() if table}
    return {name: columns.astype(int) for name, columns in maps.items()} | {NO_MAP: np.arange(elements) + 1}


class ReceiveBuffer:
    """`receives` are the acquisitions of one stored frame; each run of `period` of them makes an image."""

    def __init__(
        self, root: Node, data: Node, number: int, receives: list[Node], period: int, channel_map: str | None
    ) -> None:
        self._stored, self._period = data.stored(), period
        if len(self._stored.shape) not in (2, 3):
            raise InputError(f"{data.path} has shape {self._stored.shape}, not (rows, channels, frames).")
        rows, self._columns, stored_frames = (*self._stored.shape, 1)[:3]
        self._read_sampling(root["Trans"], receives)
        self._rows = [slice(int(r.number("startSample")) - 1, int(r.number("endSample"))) for r in receives]
        if not all(0 <= span.start < span.stop <= rows for span in self._rows):
            last = max(span.stop for span in self._rows)
            raise InputError(f"Receive describes rows up to {last:,}, but {data.path} has {rows:,}.")
        self._length = max(span.stop - span.start for span in self._rows)
        check_record_size(self._columns, self._length)
        self.samples = self._length // 2 if self.is_iq else self._length
        self._stored_frames, self._oldest = stored_frames, _oldest_frame(root, number, stored_frames)
        if (
            self._oldest and not self._raw(self._oldest, 0).any()
        ):  # The scan stopped before the ring was full.
            self._stored_frames, self._oldest = self._oldest, 0
        self._repeats = len(receives) // period
        self.frames = self._stored_frames * self._repeats
        if self.frames > MAX_FRAMES:
            raise InputError(f"{data.path} holds {self.frames:,} frames; the limit is {MAX_FRAMES:,}.")

        maps = [_listening_maps(root["Trans"], receive) for receive in receives[:period]]
        self.channel_map = channel_map or self._best_map(maps[period // 2], period // 2)
        if self.channel_map not in maps[0]:
            raise unknown_name("channel_map", self.channel_map, maps[0])
        self._maps = [choices[self.channel_map] for choices in maps]
        if (highest := max(columns.max() for columns in self._maps)) > self._columns:
            raise InputError(f"The probe needs {highest} channels, but {data.path} has {self._columns}.")

    def _read_sampling(self, trans: Node, receives: list[Node]) -> None:
        if (
            len({(receive.text("sampleMode"), receive.optional("decimSampleRate")) for receive in receives})
            > 1
        ):
            raise InputError("The acquisitions in this buffer differ in sampleMode or decimSampleRate.")
        first = receives[0]
        self.mode = first.text("sampleMode") or "NS200BW"
        rates = REAL_MODES | PAIRED_MODES
        if self.mode not in rates:
            raise InputError(f"The sampleMode {self.mode} is not supported; these are: {', '.join(rates)}.")
        self.is_iq = self.mode in PAIRED_MODES
        if "demodFrequency" in first:
            self.demodulation_frequency = first.number("demodFrequency") * 1e6
        else:
            rate = first.optional("decimSampleRate") or first.number("samplesPerWave") * trans.number(
                "frequency"
            )
            self.demodulation_frequency = rate * 1e6 / 4
        self.fs = rates[self.mode] * self.demodulation_frequency
        if self.mode == "NS200BW" and "decimSampleRate" in first:
            self.fs = first.number("decimSampleRate") * 1e6

    def _best_map(self, maps: dict[str, Array], acquisition: int) -> str:
        """The map with the most live columns, and then the most likeness between neighbouring elements."""
        usable = [name for name, columns in maps.items() if name != NO_MAP and columns.max() <= self._columns]
        if len({maps[name].tobytes() for name in usable}) < 2:
            return usable[0] if usable else NO_MAP
        signals = self._raw((self._oldest - 1) % self._stored_frames, acquisition).astype(float)
        signals -= signals.mean(axis=1, keepdims=True)
        norms = np.linalg.norm(signals, axis=1)
        signals /= np.where(norms > 0, norms, 1)[:, np.newaxis]

        def merit(name: str) -> tuple[int, float]:
            columns = maps[name][maps[name] > 0] - 1
            return int(np.count_nonzero(norms[columns])), np.sum(signals[columns[1:]] * signals[columns[:-1]])

        return max(usable, key=merit)

    def _raw(self, stored_frame: int, acquisition: int) -> Array:
        region = (self._rows[acquisition], slice(None), slice(stored_frame, stored_frame + 1))
        return self._stored.read(region[: len(self._stored.shape)]).reshape(-1, self._columns).T

    def with_receivers(self, transmit: Transmit, index: int) -> Transmit:
        listening = self._maps[index] > 0
        if listening.all():
            return transmit
        return replace(transmit, receive=np.where(listening, np.arange(listening.size), -1))

    def read(self, frame: int, transmit: int) -> Array:
        stored_frame, repeat = divmod(frame, self._repeats)
        raw = self._raw((self._oldest + stored_frame) % self._stored_frames, repeat * self._period + transmit)
        columns = self._maps[transmit]
        record = np.zeros((columns.size, self._length), raw.dtype)
        record[columns > 0, : raw.shape[1]] = raw[columns[columns > 0] - 1]
        return self._from_pairs(record) if self.is_iq else record

    def _from_pairs(self, record: Array) -> Array:
        """IQ, with Q moved back by the quarter period that it was taken after I."""
        i, minus_q = (record[:, first : 2 * self.samples : 2].astype(np.float32) for first in (0, 1))
        padded = 2 * self.samples
        frequencies = np.fft.rfftfreq(padded, 1 / self.fs)
        delay = np.exp(-0.5j * np.pi * frequencies / self.demodulation_frequency).astype(np.complex64)
        return i - 1j * np.fft.irfft(np.fft.rfft(minus_q, padded) * delay, padded)[:, : self.samples]


def _listening_maps(trans: Node, receive: Node) -> dict[str, Array]:
    listening = per_element(trans, receive, "Apod") != 0
    return {name: columns * listening for name, columns in _channel_maps(trans, receive).items()}


def _oldest_frame(root: Node, buffer: int, stored_frames: int) -> int:
    """Where the ring starts. A buffer that was saved in part is taken in the order stored."""
    rings = root["Resource/RcvBuffer"].entries() if "Resource/RcvBuffer" in root else []
    if buffer > len(rings) or rings[buffer - 1].optional("numFrames") != stored_frames:
        return 0
    return int(rings[buffer - 1].optional("lastFrame") or 0) % stored_frames
