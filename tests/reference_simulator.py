"""The simulator's model, summed directly in float64 over small flat patches. It shares no code with it."""

import numpy as np


def element_responses(scanner, positions, frequencies, patches):
    """[scatterer, element, frequency], scaled to 1 at 10 mm."""
    probe, (across, up) = scanner.acquisition.probe, patches
    focus = probe.elevation_focus or 1e4
    angles = np.linspace(-1, 1, up + 1) * np.arcsin(probe.height / 2 / focus)
    edges = focus * np.stack([np.sin(angles), 2 * np.sin(angles / 2) ** 2], axis=1)
    dx, dz = positions[:, :1] - probe.x, positions[:, 2:] - probe.z
    x, y = dx * np.cos(probe.tilt) - dz * np.sin(probe.tilt), positions[:, 1:2]
    z = dx * np.sin(probe.tilt) + dz * np.cos(probe.tilt)
    nepers = scanner.medium.attenuation / 8.686 * 1e-4 * frequencies
    k = 2 * np.pi * frequencies / scanner.sound_speed
    lossy_k = k - 1j * nepers - 2 / np.pi * nepers * np.log(frequencies / scanner.acquisition.fc)
    total = 0
    for centre_x in ((np.arange(across) + 0.5) / across - 0.5) * probe.width:
        for centre, side in zip((edges[1:] + edges[:-1]) / 2, np.diff(edges, axis=0), strict=True):
            u, v, w = (part[..., None] for part in (x - centre_x, y - centre[0], z - centre[1]))
            r = np.sqrt(u**2 + v**2 + w**2)
            turns = k / (2 * np.pi * r)
            size = np.sinc(turns * u * probe.width / across) * np.sinc(turns * (v * side[0] + w * side[1]))
            facing = (w * side[0] - v * side[1]) / np.hypot(*side) / r if scanner.baffle == "soft" else 1
            total = total + size * facing * np.exp(-1j * lossy_k * r) / r
    if screen := scanner.medium.phase_screen:
        total = total * np.exp(
            -2j * np.pi * frequencies * screen.delays(probe.elements, probe.pitch)[:, None]
        )
    return total * 0.01 / (across * up)


def reference_rf(scanner, scatterers, times, period, patches=(1, 60)):
    """RF at times[transmit, channel, k]. The echoes repeat after `period`."""
    acquisition, probe, pulse = scanner.acquisition, scanner.acquisition.probe, scanner.pulse.echo
    frequencies = np.arange(1, 2.2 * acquisition.fc * period) / period
    pulse_times = pulse.start + np.arange(len(pulse.samples)) / pulse.fs
    spectrum = np.exp(-2j * np.pi * frequencies[:, None] * pulse_times) @ pulse.samples / pulse.fs
    responses = element_responses(scanner, scatterers.positions, frequencies, scanner.patches or patches)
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
