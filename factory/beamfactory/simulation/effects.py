"""What spoils a real scan. Each function takes a simulated scan and returns a new one."""

from dataclasses import replace

import numpy as np
from scipy import fft, ndimage

from beamfactory.simulation.scanner import Scanner, simulate_scan
from beamfactory.simulation.scatterers import Scatterers
from beamzoo import quantities
from beamzoo.arrays import Array
from beamzoo.channel_data import ChannelData
from beamzoo.devices import AUTO
from beamzoo.errors import InputError

WHOLE_RECORD = slice(None)
WALL_SCATTERERS = 512
SMOOTHING_CYCLES = 64


def add_noise(
    scan: ChannelData, snr_db: float, rng: np.random.Generator, samples: slice = WHOLE_RECORD
) -> ChannelData:
    """White Gaussian noise, `snr_db` below the mean power of the listening channels over `samples`."""
    rf, listening = _real_rf(scan), _receivers(scan) >= 0
    level = _rms(rf[listening, samples]) * 10 ** (-quantities.decibels(snr_db, "snr_db") / 20)
    noise = rng.standard_normal(rf.shape, np.float32)
    noise *= (level * listening[..., None]).astype(np.float32)
    return ChannelData.from_array(rf + noise, scan.acquisition)


def add_reverberation(
    scan: ChannelData,
    scanner: Scanner,
    scr_db: float,
    rng: np.random.Generator,
    wall: tuple[float, float] = (3e-3, 15e-3),
    device: object = AUTO,
) -> ChannelData:
    """Echoes from the depths `wall` that arrive late, at `scr_db` below the scan's own level at each depth.

    They keep the wavefronts of their shallow sources, so focusing at depth does not line them up.
    """
    rf, acquisition = _real_rf(scan), scan.acquisition
    near, far = (quantities.length(depth, "wall") for depth in wall)
    face = scanner.rig.send
    along = rng.uniform(face.along[0], face.along[-1], WALL_SCATTERERS)
    x, z = face.to_cartesian(along, rng.uniform(near, far, WALL_SCATTERERS))
    sources = Scatterers(np.stack([x, np.zeros_like(x), z], axis=1), rng.standard_normal(WALL_SCATTERERS))
    duration = 2 * np.hypot(far, np.ptp(face.along)) / scanner.sound_speed + scanner.rig.delays.max()
    length = fft.next_fast_len(max(scan.samples, int(duration * acquisition.fs)), real=True)
    from_firing = replace(scanner, acquisition=replace(acquisition, t0=np.zeros(1)))
    spectra = fft.rfft(simulate_scan(from_firing, sources, length, device).rf)
    # One random train of extra delays for all transmits, since they cross the same wall.
    spectra *= np.exp(2j * np.pi * rng.random(spectra.shape[-1])).astype(np.complex64)
    since_firing = np.rint(acquisition.t0 * acquisition.fs).astype(int)[:, None, None] + np.arange(
        scan.samples
    )
    clutter = np.take_along_axis(fft.irfft(spectra, length), since_firing % length, axis=2)
    window = round(SMOOTHING_CYCLES * acquisition.fs / acquisition.fc)
    signal, level = (
        ndimage.uniform_filter1d(np.square(part).mean(axis=(0, 1), dtype=float), window)
        for part in (rf, clutter)
    )
    clutter *= np.sqrt(np.abs(signal / level)).astype(np.float32)
    gain = _rms(rf) / _rms(clutter) * 10 ** (-quantities.decibels(scr_db, "scr_db") / 20)
    return ChannelData.from_array(rf + gain * clutter, acquisition)


def _real_rf(scan: ChannelData) -> Array:
    rf = scan.rf
    if scan.frames != 1 or np.iscomplexobj(rf):
        raise InputError("Effects apply to one frame of real RF, as `simulate_scan` returns.")
    return rf.astype(np.float32, copy=False)


def _receivers(scan: ChannelData) -> Array:
    return np.array([transmit.receivers(scan.acquisition.probe) for transmit in scan.acquisition.transmits])


def _rms(rf: Array) -> float:
    if not rf.any():
        raise InputError(
            "The scan holds no echoes in these samples, so a level relative to them is undefined."
        )
    return float(np.sqrt(np.square(rf, dtype=float).mean()))
