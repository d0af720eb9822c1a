"""Pulses and clocks."""

from dataclasses import replace
from typing import Any

import numpy as np

from beamzoo.arrays import Array
from beamzoo.channel_data import ChannelData

# The rate at which Verasonics and zea store a pulse.
WAVEFORM_RATE = 250e6
_PADDED_LENGTH = 2**15
# Beyond this gap between the sending and receiving frequencies, the scan is of a harmonic.
HARMONIC_GAP = 0.25


def echo_band(sent: float, received: float, pulse: Array | None) -> tuple[float, float | None]:
    """The echoes' centre frequency and, where the two-way pulse tells it, their fractional width at -6 dB."""
    if abs(sent / received - 1) > HARMONIC_GAP:
        return received, None
    if pulse is None or pulse.ndim > 1 or not pulse.any():
        return sent, None
    spectrum = np.abs(np.fft.rfft(pulse, _PADDED_LENGTH))
    width = np.ptp(np.flatnonzero(spectrum > spectrum.max() / 2)) * WAVEFORM_RATE / _PADDED_LENGTH
    return sent, round(float(width) / sent, 3)


def peak_time(waveform: Array) -> float:
    """From the start of a stored pulse to the peak of its envelope."""
    envelope = np.abs(np.fft.ifft(np.fft.rfft(waveform, _PADDED_LENGTH), _PADDED_LENGTH))
    return float(envelope.argmax() / WAVEFORM_RATE)


def retimed(scan: ChannelData, t0: Any) -> ChannelData:
    """The same samples, with the first at `t0`.

    Complex samples are turned in phase, as if mixed down on the new clock; otherwise transmits whose clocks
    move by different amounts would no longer add up.
    """
    old, new = scan.acquisition, replace(scan.acquisition, t0=t0)
    frequency = old.fc if old.demodulation_frequency is None else old.demodulation_frequency
    turns = np.exp(-2j * np.pi * frequency * (new.t0 - old.t0)).astype(np.complex64)

    def read_record(frame: int, transmit: int) -> Array:
        record = scan.read_record(frame, transmit)
        return record * turns[transmit] if np.iscomplexobj(record) else record

    return replace(scan, acquisition=new, read_record=read_record)
