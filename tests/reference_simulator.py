"""The simulator's model, summed directly in float64. It takes only the settings from the simulator."""

from itertools import pairwise

import numpy as np


def surface(probe, patches, nodes):
    """For each piece of an element: its weight, x, width, centre (y, z), and side (y, z) or direction.

    The pieces are flat `patches` or, for the smooth element, Gauss-Legendre `nodes` (across, in elevation).
    """
    focus = probe.elevation_focus or 1e4
    half_angle = np.arcsin(probe.height / 2 / focus)

    def arc(places):
        return focus * np.stack(
            [np.sin(places * half_angle), 2 * np.sin(places * half_angle / 2) ** 2], axis=1
        )

    if patches:
        edges = arc(np.linspace(-1, 1, patches[1] + 1))
        across = [
            (1 / patches[0], x, 1 / patches[0]) for x in (np.arange(patches[0]) + 0.5) / patches[0] - 0.5
        ]
        up = [(1 / patches[1], (a + b) / 2, b - a) for a, b in pairwise(edges)]
    else:
        (xs, x_weights), (ys, y_weights) = (np.polynomial.legendre.leggauss(count) for count in nodes)
        across = [(weight / 2, x / 2, 0) for x, weight in zip(xs, x_weights, strict=True)]
        up = list(zip(y_weights / 2, arc(ys), arc(ys + 1e-6) - arc(ys), strict=True))
    return [(a * b, x * probe.width, width * probe.width, *rest) for a, x, width in across for b, *rest in up]


def element_responses(scanner, positions, frequencies, nodes):
    """[scatterer, element, frequency], scaled to 1 at 10 mm."""
    probe = scanner.acquisition.probe
    dx, dz = positions[:, :1] - probe.x, positions[:, 2:] - probe.z
    x, y = dx * np.cos(probe.tilt) - dz * np.sin(probe.tilt), positions[:, 1:2]
    z = dx * np.sin(probe.tilt) + dz * np.cos(probe.tilt)
    nepers = scanner.medium.attenuation / 8.686 * 1e-4 * frequencies
    k = 2 * np.pi * frequencies / scanner.sound_speed
    lossy_k = k - 1j * nepers - 2 / np.pi * nepers * np.log(frequencies / scanner.acquisition.fc)
    total = 0
    for weight, centre_x, width, centre, side in surface(probe, scanner.patches, nodes):
        u, v, w = (part[..., None] for part in (x - centre_x, y - centre[0], z - centre[1]))
        r = np.sqrt(u**2 + v**2 + w**2)
        if scanner.patches:
            turns = k / (2 * np.pi * r)
            weight = weight * np.sinc(turns * u * width) * np.sinc(turns * (v * side[0] + w * side[1]))
        facing = (w * side[0] - v * side[1]) / np.hypot(*side) / r if scanner.baffle == "soft" else 1
        total = total + weight * facing * 0.01 / r * np.exp(-1j * lossy_k * r)
    if screen := scanner.medium.phase_screen:
        total = total * np.exp(
            -2j * np.pi * frequencies * screen.delays(probe.elements, probe.pitch)[:, None]
        )
    return total


def reference_rf(scanner, scatterers, times, period, nodes=(4, 32)):
    """RF at times[transmit, channel, k]. The echoes repeat after `period`."""
    acquisition, probe, pulse = scanner.acquisition, scanner.acquisition.probe, scanner.pulse.echo
    frequencies = np.arange(1, 2.5 * acquisition.fc * period) / period
    pulse_times = pulse.start + np.arange(len(pulse.samples)) / pulse.fs
    spectrum = np.exp(-2j * np.pi * frequencies[:, None] * pulse_times) @ pulse.samples / pulse.fs
    audible = np.abs(spectrum) > 1e-4 * np.abs(spectrum).max()
    frequencies, spectrum = frequencies[audible], spectrum[audible]
    responses = element_responses(scanner, scatterers.positions, frequencies, nodes)
    rf = np.zeros(times.shape)
    for index, transmit in enumerate(acquisition.transmits):
        delays = np.nan_to_num(transmit.delays(probe, acquisition.c))
        drive = transmit.weights(probe)[:, None] * np.exp(-2j * np.pi * frequencies * delays[:, None])
        field = np.einsum("nef,ef->nf", responses, drive) * spectrum * scatterers.amplitudes[:, None]
        for channel, element in enumerate(transmit.receivers(probe)):
            if element >= 0:
                terms = np.exp(2j * np.pi * times[index, channel][:, None] * frequencies)
                rf[index, channel] = 2 / period * (terms * (field * responses[:, element]).sum(0)).sum(1).real
    return rf


def relative_error(actual, expected):
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)


def correlation(a, b):
    a, b = (np.ravel(part).astype(float) for part in (a, b))
    return a @ b / np.sqrt((a @ a) * (b @ b))
