"""declutter beside DAS: on Luchies and Byram's cysts, on probes that chose nothing, and on measured scans.

python benchmarks/declutter_quality.py [luchies probes measured] [--model NAME] [--picture FILE]
"""

import argparse
import os
from pathlib import Path

import numpy as np
import pandas as pd

import beamzoo
from beamfactory.run_folder import RunFolder
from beamfactory.scanner_settings import ScannerSettings
from beamfactory.scoring.cysts import CystExam
from beamfactory.scoring.scorecard.bench import BENCHES, UNFOCUSED_SNR, Bench
from beamfactory.scoring.scorecard.darkness import false_dark_without_truth
from beamfactory.scoring.scorecard.sitting import take_exams
from beamfactory.scoring.selection import Selection
from beamfactory.scoring.summaries import mean_by
from beamzoo.figures import save_panels
from beamzoo.metrics import Disc, Ring, contrast, point_spread

DATA = Path(os.environ.get("BEAMZOO_TEST_DATA", "../shared/data")) / "scans"
DAS = beamzoo.load("das")
UNSEEN = {
    "L11-4v, 3 plane waves": Bench(
        ScannerSettings(probe="L11-4v", wave="plane", angles=(-0.1, 0, 0.1), attenuation=0.5),
        (0.01, 0.02, 0.03, 0.04),
    ),
    "C5-2, focused": Bench(BENCHES["convex"].scanner, (0.02, 0.04, 0.07, 0.1)),
    "P4-2, 1 diverging wave": Bench(BENCHES["phased"].scanner, (0.03, 0.05, 0.08, 0.11)),
}


def compared(model, exams, scanner, keys, run):
    tables = {each.name: take_exams(each, exams, scanner, run) for each in (DAS, model)}
    means = pd.concat({name: mean_by(table, [*keys, "metric"]) for name, table in tables.items()}, axis=1)
    return means.unstack().swaplevel(axis=1).sort_index(axis=1)


def luchies(model, options):
    exams = Selection(depths=(70e-3,)).choosing_exams()
    table = compared(model, exams, BENCHES["focused"].scanner, ["snr"], RunFolder.at(options.scans))
    for metric in ("lateral_width", "axial_width"):
        table[metric] *= 1e3
    print(table.round(2).to_string())


def probes(model, options):
    for title, bench in UNSEEN.items():
        exams = [
            CystExam(
                scans=2,
                depth=depth,
                diameter=2 * bench.unit(depth),
                density=10,
                channel_snr=UNFOCUSED_SNR[1:2],
            )
            for depth in bench.depths
        ]
        table = compared(model, exams, bench.scanner, ["depth", "snr"], RunFolder.at(options.scans))
        print(title, table.round(2).to_string(), sep="\n")


def around(x, z, half, step):
    offsets = np.arange(-half, half + step / 2, step)
    return x + offsets, z + offsets


def measured(model, options):
    seven = beamzoo.read(DATA / "verasonics_ge9ld/ContrastTarget_7A24R.mat")
    one = seven.select(transmits=[3])
    for cyst in ((-2.2e-3, 14.9e-3), (-2.7e-3, 42.7e-3)):
        for label, beamformer, scan in (
            ("DAS, 1", DAS, one),
            ("DAS, 7", DAS, seven),
            ("model, 1", model, one),
            ("model, 7", model, seven),
        ):
            image = beamformer(scan, *around(*cyst, 4e-3, 0.05e-3))
            figures = contrast(image, Disc(*cyst, 1.3e-3), Ring(*cyst, 2.5e-3, 3.8e-3)).labelled()
            print(
                f"cyst at {1e3 * cyst[1]:.0f} mm, {label:8}",
                *(f"{key} {value:.3f} " for key, value in figures.items()),
            )
    wires = beamzoo.read(DATA / "garcia_l74/RFdata1.mat", fc=5e6).select(transmits=[3])
    for scan, wire in ((one, (-11.8e-3, 37.62e-3)), (wires, (1.93e-3, 42.24e-3))):
        das, own = (each(scan, *around(*wire, 6.5e-3, 0.04e-3)) for each in (DAS, model))
        before, after = (1e3 * point_spread(image, Disc(*wire, 1e-3)).lateral for image in (das, own))
        dark = false_dark_without_truth(own, das, Disc(*wire, 6e-3))
        print(
            f"wire at {1e3 * wire[1]:.0f} mm: {before:.2f} to {after:.2f} mm wide "
            f"({after / before - 1:+.0%}), false dark within 6 mm {dark:.2f}%"
        )
    if options.picture:
        grid = np.linspace(-20e-3, 20e-3, 400), np.linspace(3e-3, 55e-3, 640)
        images = [each(scan, *grid) for scan in (one, seven, wires) for each in (DAS, model)]
        save_panels(images[::2] + images[1::2], options.picture, columns=3)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (luchies, probes, measured)}
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--model", default="declutter.base")
    parser.add_argument("--scans", default="runs/scorecard")
    parser.add_argument("--picture")
    arguments = parser.parse_args()
    for part in arguments.parts:
        parts[part](beamzoo.load(arguments.model), arguments)
