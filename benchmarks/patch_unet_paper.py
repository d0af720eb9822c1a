"""The experiments in docs/patch-unet.md.

python benchmarks/patch_unet_paper.py cysts [FIGURE.png]   the paper's four cysts
python benchmarks/patch_unet_paper.py points               the widths of points at random places
python benchmarks/patch_unet_paper.py borders              the steps between pixels at patch borders
python benchmarks/patch_unet_paper.py variants DIR         short runs: patch sizes, and Scale
"""

import math
import sys

import numpy as np
import pandas as pd

import beamzoo
from beamfactory import load_study, phantoms
from beamfactory.datasets.scenes import pixels, recording
from beamfactory.outcome import Outcome
from beamfactory.run_folder import RunFolder
from beamfactory.scoring.sittings import measurements
from beamfactory.scoring.subjects import Subject
from beamfactory.scoring.summaries import summarise
from beamfactory.simulation import simulate_scan
from beamfactory.study import vary
from beamfactory.work import Workshop
from beamzoo.families.patch_unet.lattice import ROW_STEP, lattice_lines
from beamzoo.families.patch_unet.patches import overlap
from beamzoo.figures import save_panels
from beamzoo.metrics import Box, Disc, Ring, contrast, point_spread

STUDY = load_study("patch-unet-l7-4")
DEPTHS, RADIUS, SEEDS = (15e-3, 25e-3, 35e-3, 45e-3), 3e-3, range(5)
# Every batch holds the same number of pixels.
VARIANTS = {
    "patch 16": {"patch_size": 16, "batch_size": 256},
    "patch 32": {},
    "patch 64": {"patch_size": 64, "batch_size": 16},
    "patch 32, stretch": {"stretch": True},
}


def scan_of(phantom, view, rng):
    acquisition, samples = recording(STUDY.scanner, view)
    simulator = STUDY.scanner.simulator(acquisition)
    cell = phantoms.resolution_cell(simulator, 30e-3, 1.5)
    scatterers = phantom.scatterers(Box(-20e-3, 20e-3, 5e-3, view.z_max + 3e-3), 10, cell, rng)
    return simulate_scan(simulator, scatterers, samples)


def paper_ratio(values, image, depth):
    """The mean in the cyst over the mean in a circle that holds it and as much again of its surroundings."""
    inner, outer = (values[Disc(0, depth, r).mask(image.x, image.z)] for r in (RADIUS, math.sqrt(2) * RADIUS))
    return inner.mean() / outer.mean()


def cysts(figure=None):
    view, rows = Box(-9e-3, 9e-3, 9e-3, 51e-3), []
    phantom, grid = (
        phantoms.cysts([(0, z, RADIUS) for z in DEPTHS]),
        pixels(view, STUDY.scanner.wavelength / 4),
    )
    for seed in SEEDS:
        scan = scan_of(phantom, view, np.random.default_rng(seed))
        images = [beamzoo.load(name)(scan, *grid) for name in (STUDY.name, "mvdr", "das")]
        for image in images:
            for depth in DEPTHS:
                regions = Disc(0, depth, 0.8 * RADIUS), Ring(0, depth, 1.2 * RADIUS, 1.6 * RADIUS)
                papers = {
                    "paper, envelope (dB)": 20 * math.log10(paper_ratio(image.envelope, image, depth)),
                    "paper, grey levels (ratio)": paper_ratio(image.decibels(60) + 60, image, depth),
                }
                place = {"depth": 1e3 * depth, "beamformer": image.beamformer}
                rows.append(place | papers | contrast(image, *regions).labelled())
    print(pd.DataFrame(rows).groupby(["depth", "beamformer"], sort=False).mean().round(2).to_string())
    if figure:
        save_panels(images, figure)


def points():
    rng, beamformers, ratios = np.random.default_rng(0), [beamzoo.load(STUDY.name), beamzoo.load("mvdr")], []
    for _ in SEEDS:
        depths = np.arange(6e-3, 66e-3, 8e-3) + rng.uniform(0, 7e-3)
        places = list(zip(rng.uniform(-16e-3, 16e-3, len(depths)), depths, strict=True))
        scan = scan_of(phantoms.points(places), Box(-19e-3, 19e-3, 5e-3, 70e-3), rng)
        for x, z in places:
            grid = x + np.linspace(-1e-3, 1e-3, 101), z + np.linspace(-3e-4, 3e-4, 17)
            own, target = (point_spread(each(scan, *grid)).lateral for each in beamformers)
            ratios.append(own / target)
    print(f"Width over MVDR's, {len(ratios)} points: mean {np.mean(ratios):.2f}, worst {max(ratios):.2f}")


def borders():
    model, view = beamzoo.load(STUDY.name), Box(-19e-3, 19e-3, 5e-3, 70e-3)
    size = model.architecture.patch_size
    stride, rng, steps = size - overlap(size), np.random.default_rng(0), []
    for _ in SEEDS:
        scan = scan_of(phantoms.tissue(view, rng), view, rng)
        x = lattice_lines(scan.acquisition).x[stride : 17 * stride + 1]
        z = ROW_STEP * scan.acquisition.wavelength * np.arange(2 * stride, 16 * stride + 1)
        picture = model(scan, x, z).decibels(60)
        steps.append(
            [np.abs(np.diff(picture, axis=k)).mean(1 - k).reshape(-1, stride).mean(0) for k in (0, 1)]
        )
    # Into the overlap, through it and out of it.
    at_border = (np.arange(stride) + 1) % stride <= overlap(size)
    for direction, means in zip(("down", "across"), np.mean(steps, axis=0), strict=True):
        print(f"{direction}: each step at a border over the mean elsewhere", end=" ")
        print((means[at_border] / means[~at_border].mean()).round(3))


def variants(out):
    run = RunFolder.at(out)
    trials = {
        label: vary(STUDY.trials()[0], {"max_steps": 500} | changes, label)
        for label, changes in VARIANTS.items()
    }
    sittings = Outcome(STUDY, run).reporting_at_choosing_depths[-3:]  # The family's own exams.
    with Workshop(run) as workshop:
        scans = [(sitting.recipe, sitting.exam.scans) for sitting in sittings]
        workshop.simulate([*STUDY.trials()[0].datasets, *scans])
        workshop.train(list(trials.values()), STUDY)
        workshop.score(map(Subject, trials.values()), sittings)
    table = {
        label: summarise(measurements(run, Subject(trial), sittings))
        | {"validation_loss": run.history(trial).validation_loss}
        for label, trial in trials.items()
    }
    print(pd.DataFrame(table).round(4).to_string())


if __name__ == "__main__":
    {part.__name__: part for part in (cysts, points, borders, variants)}[sys.argv[1]](*sys.argv[2:])
