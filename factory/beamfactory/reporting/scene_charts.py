"""The scenes of the exams that ask to be seen, as each contender images them."""

from collections.abc import Iterator

from beamfactory.datasets.scenes import pixels
from beamfactory.outcome import Outcome
from beamfactory.reporting.charts import Chart
from beamzoo.figures import bmode_figure

_MOST_FRAMES = 2


def scene_charts(outcome: Outcome) -> Iterator[Chart]:
    beamformers = {label: subject.beamformer(outcome.run) for label, subject in outcome.contenders.items()}
    for sitting in {each.exam.picture: each for each in outcome.reporting if each.exam.picture}.values():
        scan, scene = sitting.scan(0), sitting.exam.scene
        grid = pixels(scene.view, scan.acquisition.wavelength / 3)
        frames = [scan.select(frames=[frame]) for frame in range(scan.frames)[-_MOST_FRAMES:]]
        images = [beamformer(frame, *grid) for frame in frames for beamformer in beamformers.values()]
        figure = bmode_figure(images, [*beamformers] * len(frames), columns=len(beamformers), size=2.3)
        yield Chart.of(scene.kind, sitting.exam.picture, figure)
