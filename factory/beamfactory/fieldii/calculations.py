"""Fields and echoes. Each function returns (data, start_time), with time on the first axis."""

from collections.abc import Iterable
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from beamfactory.fieldii.arrays import xdc_get
from beamfactory.fieldii.controls import checked_count
from beamfactory.fieldii.impulse_response import add_trapezoids
from beamfactory.fieldii.state import program
from beamfactory.simulation.engine import Engine, engine_on
from beamfactory.simulation.rig import Rig
from beamfactory.simulation.scatterers import Scatterers, checked_positions
from beamfactory.simulation.waveform import Waveform
from beamfactory.simulation.windows import Windows
from beamzoo.arrays import Array
from beamzoo.devices import CPU
from beamzoo.errors import InputError

MAX_VALUES = 2**29

Signals = tuple[Array, float]


def calc_scat(Th1: int, Th2: int, points: Any, amplitudes: Any) -> Signals:
    """The echo [sample], summed over the receiving elements."""
    rig, scale = _rig(Th1, Th2)
    data, start_time = _echoes(rig, scale, Scatterers(points, amplitudes), summed=True)
    return data[:, 0], start_time


def calc_scat_multi(Th1: int, Th2: int, points: Any, amplitudes: Any) -> Signals:
    """The echo [sample, element], with each element's receive delay and apodization applied."""
    return _echoes(*_rig(Th1, Th2), Scatterers(points, amplitudes))


def calc_scat_all(Th1: int, Th2: int, points: Any, amplitudes: Any, dec_factor: int = 1) -> Signals:
    """The echoes [sample, sender x receiver] of each element fired alone, sampled at fs / `dec_factor`."""
    rig, scale = _rig(Th1, Th2)
    weights = np.eye(len(program().find(Th1).centres))[:, program().find(Th1).apodization.values.any(axis=0)]
    rig = replace(
        rig, delays=0 * weights, weights=weights, receivers=rig.receivers.repeat(len(weights), axis=0)
    )
    return _echoes(
        rig, scale, Scatterers(points, amplitudes), step=checked_count(dec_factor, "dec_factor", 1000)
    )


def calc_hp(Th: int, points: Any) -> Signals:
    """The emitted field [sample, point]."""
    return _pulses(*_rig(Th), points, two_way=False)


def calc_hhp(Th1: int, Th2: int, points: Any) -> Signals:
    """The pulse-echo field [sample, point]: `calc_scat` of a unit scatterer at each point."""
    return _pulses(*_rig(Th1, Th2), points, two_way=True)


def calc_h(Th: int, points: Any) -> Signals:
    """The spatial impulse response [sample, point], in m/s."""
    c, fs, positions = program().options["c"], program().options["fs"], _some_positions(points)
    if program().options["use_att"]:
        raise InputError("calc_h does not support attenuation; calc_hp does.")
    transducer = program().find(Th)
    elements, aperture = transducer.active(c)
    lag, gain = aperture.steering(positions) if aperture.steering else (aperture.lag, aperture.gain)
    rect = xdc_get(Th).T.reshape(len(transducer.centres), -1, 26)[elements]
    rectangles = np.stack(
        [rect[..., 7:10], rect[..., 19:22] - rect[..., 10:13], rect[..., 13:16] - rect[..., 10:13]], 2
    )
    arrivals = (cdist(positions, transducer.centres[elements]) / c + lag) * fs
    reach = (np.hypot(aperture.width, aperture.height) / 2 + aperture.rim) / c * fs + 2
    first = int(arrivals.min() - reach)
    h = _zeros(len(positions), int(arrivals.max() + reach) - first)
    lag, gain = (np.full(arrivals.shape, part, float) for part in (np.asarray(lag, float) * fs - first, gain))
    add_trapezoids(positions, rectangles, lag, gain, aperture.soft_baffle, c / fs, h)
    live = np.flatnonzero(h.any(axis=0)) if h.any() else [0]
    return h.T[live[0] : live[-1] + 1] * fs, (first + int(live[0])) / fs


def _rig(*handles: int) -> tuple[Rig, float]:
    """One firing of the first aperture, heard by the last; and the factor from its RF to Field II's."""
    options, transducers = program().options, [program().find(handle) for handle in handles]
    fs, sender, listener = options["fs"], transducers[0], transducers[-1]
    elements, listen = listener.active(options["c"])
    send = listen if sender is listener else sender.active(options["c"])[1]
    receivers = np.full((1, len(listener.centres)), -1)
    receivers[0, elements] = np.arange(len(elements))
    pulse = reduce(np.convolve, [each.impulse_response for each in transducers], sender.excitation)
    peak, together = np.abs(pulse).max(), np.ones((1, len(send.along)))
    waveform = Waveform(pulse / peak, fs, averagings=len(handles))
    setting = program().propagation, options["tolerance"], program().device
    rig = Rig(send, listen, 0 * together, together, receivers, waveform, *setting)
    # Field II weights each of its convolutions with the sampling interval.
    return rig, float(peak * np.prod([each.strength / fs for each in transducers]))


def _echoes(rig: Rig, scale: float, scatterers: Scatterers, summed: bool = False, step: int = 1) -> Signals:
    fs, signals = program().options["fs"], 1 if summed else rig.receivers.size
    _check_size(
        signals,
        round(np.ptp(scatterers.positions[:, 2]) * 2 / rig.propagation.c * fs / step)
        if len(scatterers)
        else 0,
    )
    heard = np.ones(1, bool) if summed else (rig.receivers.ravel() >= 0)
    parts = ((slice(None), heard, windows) for windows in rig.echo_windows(scatterers, fs / step, summed))
    data, first = _assemble(parts, signals, rig.engine)
    return data.T * scale, first * step / fs


def _pulses(rig: Rig, scale: float, points: Any, two_way: bool) -> Signals:
    fs, positions = program().options["fs"], _some_positions(points)
    parts = (
        (members, slice(None), windows) for members, windows in rig.pulse_windows(positions, fs, two_way)
    )
    data, first = _assemble(parts, len(positions), engine_on(CPU))
    return data.T * scale, first / fs


def _assemble(
    parts: Iterable[tuple[Array | slice, Array | slice, Windows]], signals: int, engine: Engine
) -> tuple[Array, int]:
    """Add up (rows, those of them that count, their windows) in a record that grows to hold them all."""
    data, first, end = _zeros(signals, 1), None, 0
    for rows, counted, windows in parts:
        starts = windows.starts[counted]
        low, high = int(starts.min()), int(starts.max()) + windows.samples.shape[1]
        first, end = (low, high) if first is None else (first, max(end, high))
        if low < first or end > first + data.shape[1]:
            # Room to spare, or many tiles would each copy the whole record.
            grown = _zeros(
                signals, max(end - min(low, first), first - low + data.shape[1]) + data.shape[1] // 2
            )
            shift = max(first - low, 0)
            grown[:, shift : shift + data.shape[1]] = data
            data, first = grown, first - shift
        data[rows, low - first : high - first] += engine.record(
            [windows], (len(windows.starts), high - low), low
        )
    return (data, 0) if first is None else (data[:, : end - first], first)


def _check_size(signals: int, samples: int) -> None:
    if signals * samples > MAX_VALUES:
        raise InputError(
            f"The result would hold {signals:,} x {samples:,} values; the limit is {MAX_VALUES:,}."
        )


def _zeros(signals: int, samples: int) -> Array:
    _check_size(signals, samples)
    return np.zeros((signals, samples))


def _some_positions(points: Any) -> Array:
    positions = checked_positions(points)
    if not len(positions):
        raise InputError("There are no points.")
    return np.ascontiguousarray(positions)
