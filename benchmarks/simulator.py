"""The simulator beside eSDIva, whose threads would fight with OpenBLAS's if it had any:

    OPENBLAS_NUM_THREADS=1 PYTHONPATH=zoo:factory:tests .venv-peers/bin/python benchmarks/simulator.py

Names on the command line choose among `CASES`. `physics` checks agreement and times nothing. The
correlations are between the two simulators, and then of ours and of eSDIva with the converged reference.
"""

import contextlib
import io
import sys
import time
from dataclasses import replace

import numpy as np
from esdiva.reception import Reception
from esdiva.transducers import ConvexArrayTransducer, LinearArrayTransducer

from beamfactory.simulation import Medium, Scatterers, point_responses, simulate_scan
from reference_simulator import correlation, reference_rf
from simulator_scenes import C52, CYST_BOX, FIELD_BOX, L74, box, gate, line, plane_waves, scanner, sector

# eSDIva's modes, and the samples that each needs for every one of ours.
MODES = {"temporal": 5, "spectral": 1}
PEER_LINES = 4
CHECKED_SCATTERERS = 4


def timed(work, repeats=1):
    """The result, and the median wall and CPU seconds."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter(), time.process_time()
        result = work()
        times.append((time.perf_counter() - start[0], time.process_time() - start[1]))
    return result, np.median(times, axis=0)


class Peer:
    """One transmit of a scanner in eSDIva, on the elements that it uses."""

    def __init__(self, ours, index, mode, patches=(1, 10)):
        acquisition, probe, self.step = ours.acquisition, ours.acquisition.probe, MODES[mode]
        transmit, self.face = acquisition.transmits[index], ours.rig.send
        used, fs = transmit.receivers(probe), acquisition.fs * self.step
        self.centre = (used.mean() - (probe.elements - 1) / 2) * probe.pitch
        # eSDIva's face is the lens's rim; ours is its middle.
        stretch = 1 + self.face.rim / probe.radius if probe.radius else 1
        arc = {"radius_of_curvature_mm": probe.radius * stretch * 1e3} if probe.radius else {}
        cycles = np.arange(-3 * 4 * self.step, 3 * 4 * self.step + 1) * probe.fc / fs
        burst = np.exp(-((np.pi * 0.75 * cycles) ** 2) / (4 * np.log(2))) * np.cos(2 * np.pi * cycles)
        with contextlib.redirect_stdout(io.StringIO()):
            send, listen = (
                (ConvexArrayTransducer if probe.radius else LinearArrayTransducer)(
                    n_elements=len(used),
                    element_width_mm=probe.width * 1e3,
                    element_height_mm=probe.height * 1e3,
                    kerf_mm=(probe.pitch * stretch - probe.width) * 1e3,
                    no_sub_x=patches[0],
                    no_sub_y=patches[1],
                    elevation_focus_mm=probe.elevation_focus * 1e3,
                    frequency_Hz=probe.fc,
                    **arc,
                )
                for _ in range(2)
            )
        send.impulse_response = listen.impulse_response = burst
        send.set_delays(transmit.delays(probe, acquisition.c)[used])
        self.clock = send.delays.max() + 2 * self.face.rim / acquisition.c
        loss = ours.medium.attenuation or None
        self.model = Reception(send, listen, fs=fs, excitation=burst, method=mode, alpha0=loss, verbose=False)

    def __call__(self, scatterers, **options):
        """RF at our sampling rate, and its first time on our clock."""
        along, depth = self.face.to_face(scatterers.positions)
        x, z = self.face.to_cartesian(along - self.centre, depth)
        positions = np.stack([x, scatterers.positions[:, 1], z - self.face.rim], axis=1) * 1e3
        rf, axis = self.model.pulse_echo_rf(positions, scatterers.amplitudes, **options)
        return rf[..., :: self.step], axis["t0"] + self.clock


def starting_at(ours, t0):
    return replace(ours, acquisition=replace(ours.acquisition, t0=np.array([t0])))


def fastest_mode(ours, index, scatterers, repeats, **options):
    runs = []
    for mode in MODES:
        peer = Peer(ours, index, mode)
        peer(Scatterers(scatterers.positions[:10], scatterers.amplitudes[:10]), **options)
        result, seconds = timed(lambda peer=peer: peer(scatterers, **options), repeats)
        runs.append((seconds, mode, result))
    return min(runs, key=lambda run: run[0][0])


def against_reference(ours, index, scatterers, mode):
    """Each simulator's correlation with the converged reference, which can afford only a few scatterers.

    The others are made faint, not removed, so that ours takes the same shortcuts as in the timed run.
    """
    few = Scatterers(scatterers.positions[:CHECKED_SCATTERERS], np.ones(CHECKED_SCATTERERS))
    theirs, t0 = Peer(ours, index, mode)(few)
    faint = np.where(np.arange(len(scatterers)) < CHECKED_SCATTERERS, 1, 1e-9)
    ours, samples = starting_at(ours, t0), theirs.shape[-1]
    rf = simulate_scan(ours, Scatterers(scatterers.positions, faint), samples).rf[index]
    one = replace(ours, acquisition=ours.acquisition.select([index]))
    times = t0 + np.arange(samples) / ours.acquisition.fs + np.zeros((1, len(rf), 1))
    exact = reference_rf(one, few, times, np.ptp(times) + 2e-6, nodes=(4, 48))
    return correlation(rf, exact), correlation(theirs, exact)


def report(name, mode, ours, theirs, matches):
    pairs = (f"{a:.3g}, {b:.3g}" for a, b in (ours, theirs, theirs / ours))
    print(f"| {name} | {mode} | {' | '.join(pairs)} | {', '.join(f'{m:.4f}' for m in matches)} |", flush=True)


def compare_scan(name, ours, scatterers, repeats=1):
    count = len(ours.acquisition.transmits)
    index = count // 2
    peer_seconds, mode, (theirs, t0) = fastest_mode(ours, index, scatterers, repeats)
    if count > 1:
        peers = [Peer(ours, line, mode) for line in range(0, count, count // PEER_LINES)]
        peer_seconds = timed(lambda: [peer(scatterers) for peer in peers])[1] * count / len(peers)
    ours = starting_at(ours, t0)
    scan, seconds = timed(lambda: simulate_scan(replace(ours), scatterers, theirs.shape[-1]), 5)
    matches = [correlation(scan.rf[index], theirs), *against_reference(ours, index, scatterers, mode)]
    report(name, mode, seconds, peer_seconds, matches)


def compare_points(count):
    ours, points = scanner(L74, [line(L74, 31)]), Scatterers(sector(count), np.ones(count))
    peer_seconds, mode, (theirs, t0) = fastest_mode(ours, 0, points, 3, per_scatterer=True)
    whole = t0 + np.arange(theirs.shape[-1]) / ours.acquisition.fs + np.zeros((1, 65, 1))
    responses, seconds = timed(lambda: point_responses(replace(ours), points.positions, whole), 5)
    near = np.argsort(np.abs(points.positions[:, 0]))[:: count // CHECKED_SCATTERERS]

    def exact(times):
        return [reference_rf(ours, Scatterers(points.positions[n], 1), times, 22e-6) for n in near]

    matches = [
        correlation(responses, theirs),
        *(correlation(rf[near], exact(whole)) for rf in (responses, theirs)),
    ]
    report(f"{count} responses of {whole.shape[-1]} samples", mode, seconds, peer_seconds, matches)
    times = gate(ours.acquisition)
    responses, seconds = timed(lambda: point_responses(replace(ours), points.positions, times), 5)
    matches = [correlation(responses[near], exact(times))]
    report(f"{count} responses in one gate", mode, seconds, peer_seconds, matches)


def physics():
    """Agreement with eSDIva's exact mode, on the same patches."""
    cases = {
        "lens": (scanner(L74, [line(L74, 20, 0.03)]), ((-8, -2, 15), (8, 2, 50))),
        "convex": (scanner(C52, [line(C52, 40, 0.06)]), ((-20, -4, 30), (30, 4, 90))),
        "attenuation": (
            scanner(L74, [line(L74, 31)], medium=Medium(attenuation=0.5)),
            ((-5, -2, 40), (5, 2, 75)),
        ),
    }
    for name, (ours, corners) in cases.items():
        scatterers = box(300, corners)
        theirs, t0 = Peer(ours, 0, "spectral", (1, 20))(scatterers)
        rf = simulate_scan(starting_at(replace(ours, patches=(1, 20)), t0), scatterers, theirs.shape[-1]).rf
        print(f"{name}: correlation {correlation(rf, theirs):.5f}")


CASES = {
    "one": lambda: compare_scan("one transmit", scanner(L74, [line(L74, 31)]), box(20_000, CYST_BOX)),
    "scan": lambda: compare_scan(
        "64 lines", scanner(L74, [line(L74, n) for n in range(64)]), box(20_000, CYST_BOX)
    ),
    "points": lambda: compare_points(200),
    "plane": lambda: compare_scan("plane wave", scanner(L74, plane_waves(1)), box(10_000, FIELD_BOX)),
    "convex": lambda: compare_scan(
        "convex", scanner(C52, [line(C52, 31, 0.06)]), box(10_000, ((-20, -4, 40), (20, 4, 80)))
    ),
    "few": lambda: compare_scan(
        "100 scatterers", scanner(L74, [line(L74, 31)]), box(100, CYST_BOX), repeats=5
    ),
    "physics": physics,
}

if __name__ == "__main__":
    print("| work | eSDIva's mode | ours: wall, CPU (s) | eSDIva | ratio | correlations |")
    for case in sys.argv[1:] or CASES:
        CASES[case]()
