"""Closed-form echoes of point targets, built from the elements' firing times and nothing in focusing."""

import numpy as np

from beamzoo import Acquisition, ChannelData, Probe, Transmit

C = 1540.0


def acquire(probe="L7-4", transmits=None, fs=None, t0=0.0, **more):
    probe = Probe.parse(probe, "probe")
    return Acquisition(probe, tuple(transmits or [Transmit()]), fs or 4 * probe.fc, probe.fc, C, t0, **more)


def pulse(time, fc, cycles):
    """An analytic pulse that peaks at time 0 and lasts `cycles` at half its height."""
    return np.exp(-4 * np.log(2) * (time * fc / cycles) ** 2 + 2j * np.pi * fc * time)


def analytic_echoes(acquisition, points, samples, cycles=2.0, amplitudes=None):
    """[transmit, channel, sample]: each firing element sends a wavelet to each point, and all hear it."""
    probe, fc = acquisition.probe, acquisition.fc
    points = np.reshape(points, (-1, 2))
    amplitudes = np.ones(len(points)) if amplitudes is None else amplitudes
    ways = np.hypot(points[:, :1] - probe.x, points[:, 1:] - probe.z) / acquisition.c
    size = 2 * samples
    frequency = fc + np.fft.fftfreq(size, 1 / acquisition.fs)
    band = np.abs(frequency - fc) < 1.3 * fc / cycles
    shape = np.exp(-((np.pi * (frequency[band] - fc) * cycles / fc) ** 2) / (4 * np.log(2)))
    travel = np.exp(-2j * np.pi * ways[..., None] * frequency[band]).astype(np.complex64)
    records = []
    for transmit, t0 in zip(acquisition.transmits, acquisition.t0, strict=True):
        weights = transmit.weights(probe) / transmit.weights(probe).sum()
        delays = np.nan_to_num(transmit.delays(probe, acquisition.c)) - t0
        fired = weights[:, None] * np.exp(-2j * np.pi * delays[:, None] * frequency[band])
        incident = np.einsum("pef,ef->pf", travel, fired.astype(np.complex64)) * amplitudes[:, None]
        spectrum = np.zeros((acquisition.channels, size), np.complex64)
        heard = np.einsum("pef,pf->ef", travel, incident.astype(np.complex64))
        spectrum[:, band] = heard[transmit.receivers(probe)] * shape * size / shape.sum()
        carrier = np.exp(2j * np.pi * fc * np.arange(samples) / acquisition.fs)
        records.append(np.fft.ifft(spectrum)[:, :samples] * carrier)
    return np.array(records)


def walking(probe, centres, focus, width=65, receive=None):
    """Focused transmits along the normals at `centres`; `receive` channels move with them, if given."""
    probe, transmits = Probe.parse(probe, "probe"), []
    for centre in centres:
        x, z, angle = (float(value) for value in probe.surface(centre))
        fires = np.abs(np.arange(probe.elements) - centre) <= width / 2
        first = receive and int(np.clip(centre - receive / 2 + 0.5, 0, probe.elements - receive))
        listens = receive and np.roll(np.arange(first, first + receive), first)
        transmits.append(Transmit(angle, focus, (x, z), fires * 1.0, listens))
    return transmits


def noise_scan(acquisition, samples=600, frames=1):
    """The same seeded noise in every record, so that the scan itself takes no memory."""
    record = np.random.default_rng(0).standard_normal((acquisition.channels, samples), np.float32)
    return ChannelData(acquisition, frames, samples, lambda frame, transmit: record)


def point_scan(acquisition, points, samples=1400, **options):
    return ChannelData.from_array(analytic_echoes(acquisition, points, samples, **options).real, acquisition)


def around(point, half=2e-3, step=0.04e-3):
    offsets = np.arange(-half, half + step / 2, step)
    return {"x": point[0] + offsets, "z": point[1] + offsets}


def peak(image):
    row, column = np.unravel_index(image.envelope.argmax(), image.envelope.shape)
    return image.x[column], image.z[row]
