import numpy as np
import pytest
import torch

from beamfactory.datasets.recipe import Recipe
from beamfactory.families.stft_dnn.examples import GateExamples, composition
from beamfactory.families.stft_dnn.gate import Gate
from beamfactory.scanner_settings import ScannerSettings
from beamfactory.simulation import Scatterers, simulate_scan
from beamzoo.families.stft_dnn.gate_filter import lines_of, range_step
from beamzoo.families.stft_dnn.stft import GATE, analyse
from beamzoo.focusing import Echoes, focus_lines

PAPER = ScannerSettings(probe="L7-4", wave="focused", focus=0.07, active_elements=65)
CONVEX = ScannerSettings(probe="C5-2", wave="focused", focus=0.07, active_elements=65)
PLANE = ScannerSettings(probe="GE 9L-D", wave="plane", angles=(-0.1, 0.0, 0.1))


def shard(split="train", number=0, **options):
    examples = GateExamples(shard_rows=240, **options)
    return Recipe(scanner=PAPER, examples=examples, split=split, seed=0).simulate(number)


def test_the_first_null_is_the_closed_forms():
    gate = Gate(PAPER, PAPER.acquisition(), 64, 0.07, 65)
    assert 0.07 * gate.first_null == pytest.approx(PAPER.wavelength * 0.07 / (65 * 0.298e-3), rel=0.015)


@pytest.mark.parametrize(
    ("scanner", "line"), [(PAPER, 64), (PAPER, 5), (CONVEX, 100), (PLANE, 90), (PLANE, 185)]
)
def test_an_example_is_what_imaging_makes_of_a_scan_of_the_same_scatterer(scanner, line):
    sequence, depth = scanner.acquisition(), 0.04
    gate = Gate(scanner, sequence, line, depth, 65)
    position = gate.draw(1, lambda n: np.full(n, 0.03), np.random.default_rng(1))
    lines = lines_of(sequence)[line : line + 1]
    if lines.beams:
        sequence = sequence.select(lines.beams[0])
        lines = lines_of(sequence)
    scan = simulate_scan(scanner.simulator(sequence), Scatterers(position, [1.0]), 1600)
    ranges = depth + (np.arange(GATE) - 7.5) * range_step(sequence)
    imaged = analyse(torch.from_numpy(focus_lines(Echoes(scan), lines, ranges, 65)).real, GATE)[0, 0].numpy()
    assert np.linalg.norm(gate.spectra(position)[0] - imaged) < 0.08 * np.linalg.norm(imaged)


@pytest.mark.parametrize("dataset", [1, 2, 3])
@pytest.mark.parametrize("rows", [12, 96, 1200])
def test_any_first_rows_are_balanced(dataset, rows):
    present, on_axis = composition(np.arange(rows), dataset)
    assert np.bincount(present.sum(1))[1:].tolist() == [rows // dataset] * dataset
    assert 2 * on_axis.sum() == present.sum()


def test_every_mixture_of_on_and_off_axis_occurs_equally():
    present, on_axis = composition(np.arange(240), 3)
    _, counts = np.unique(on_axis[present.all(1)], axis=0, return_counts=True)
    assert counts.tolist() == [10] * 8


def test_the_target_is_the_input_on_axis_and_zero_off_it():
    data = shard(dataset=1)
    np.testing.assert_array_equal(data["target"][::2], data["input"][::2])
    assert not data["target"][1::2].any()
    centre_bin = data["input"][:, 1].astype(float)
    apertures = centre_bin[:, :65] + 1j * centre_bin[:, 65:]
    coherence = np.abs(apertures.sum(1)) / np.abs(apertures).sum(1)
    assert np.median(coherence[::2]) > 0.5 > 0.2 > np.median(coherence[1::2])


def test_clutter_goes_into_the_input_alone_at_its_level():
    data = shard(dataset=1, clutter=(6, 6))
    clean, mixed = (data[name][::2].astype(float) for name in ("target", "input"))
    levels = 10 * np.log10(np.square(mixed - clean).sum((1, 2)) / np.square(clean).sum((1, 2)))
    np.testing.assert_allclose(levels, 6, atol=0.05)


def test_a_shard_is_repeatable_and_shares_nothing_with_other_shards_or_splits():
    first = shard(dataset=1)["input"]
    np.testing.assert_array_equal(shard(dataset=1)["input"], first)
    others = np.concatenate([shard("validation", dataset=1)["input"], shard(number=1, dataset=1)["input"]])
    assert not {row.tobytes() for row in first} & {row.tobytes() for row in others}
