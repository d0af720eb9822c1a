"""declutter's random scanners, its targets and its loss."""

import numpy as np
import pytest
import torch

from beamfactory import load_study
from beamfactory.families.declutter.examples import NOISE, REFLECTORS, SOURCES
from beamfactory.families.declutter.mixing import mix
from beamfactory.families.declutter.scanners import random_settings
from beamfactory.families.declutter.scenes import GROUPS

TRIAL = load_study("declutter", ["data.shard_rows=4", "training.width=8", "training.batch_size=4"]).trials()[
    0
]


@pytest.fixture(scope="module")
def rows():
    return {name: torch.from_numpy(values) for name, values in TRIAL.recipe("train").simulate(0).items()}


def mixed(rows, **levels):
    """Even tissue, unless `levels` changes some sources by their number."""
    amplitudes = torch.zeros(len(rows["truth"]), SOURCES)
    amplitudes[:, :GROUPS] = 1
    for source, level in levels.items():
        amplitudes[:, int(source.removeprefix("source"))] = level
    batch = mix(rows, amplitudes)
    return batch, batch["powers"][:, -1] > 0


def test_scanners_cover_every_kind_and_lie_in_the_valid_range():
    rng, valid_for = np.random.default_rng(0), TRIAL.family().valid_for((0, 1))
    scanners = [random_settings(rng) for _ in range(150)]
    assert len({(scanner.probe.kind, scanner.wave) for scanner in scanners}) == 9
    assert [mismatch for each in scanners for mismatch in valid_for.mismatches(each.acquisition())] == []


def test_even_tissue_is_to_be_left_alone(rows):
    batch, recorded = mixed(rows)
    assert batch["removed"][recorded].max() < 0.02


def test_noise_as_strong_as_tissue_is_to_be_halved(rows):
    batch, recorded = mixed(rows, **{f"source{NOISE}": 1.0})
    assert batch["removed"][recorded].median() == pytest.approx(3, abs=0.7)


def test_cysts_are_where_das_is_dark_and_are_to_be_emptied(rows):
    batch, recorded = mixed(rows, source1=0.0, source2=0.0, source3=0.0)
    background, das = rows["truth"][:, 0], batch["powers"][:, 0]
    inside, outside = recorded & (background < 1e-6), recorded & (background > 0.999)
    assert das[inside].mean() < 0.2 * das[outside].mean()
    assert batch["removed"][inside].median() == 30
    assert batch["removed"][outside].median() == 0


def test_a_wire_is_to_keep_its_peak_and_lose_its_sidelobes(rows):
    batch, _ = mixed(rows, **{f"source{REFLECTORS}": 300.0})
    for das, removed in zip(batch["powers"][:, 0], batch["removed"], strict=True):
        assert removed.ravel()[das.argmax()] < 0.1
        ideal = das * 10 ** (-removed / 10)
        assert (ideal > 0.003 * das.max()).sum() < 0.7 * (das > 0.003 * das.max()).sum()


def test_darkening_tissue_costs_more_than_leaving_as_much_clutter():
    def loss(removed, target):
        batch = {
            "powers": torch.ones(1, 1, 1, 1),
            "geometry": torch.zeros(1, 5, 1, 1),
            "sharpened": 0,
            "removed": torch.full((1, 1, 1), target),
        }
        return TRIAL.family().loss(lambda *_: torch.full((1, 1, 1), removed), batch)

    assert loss(5.0, 5.0) < min(loss(4.0, 5.0), loss(6.0, 5.0))
    assert loss(15.0, 5.0) > 1.5 * loss(5.0, 15.0)


def test_a_few_steps_lower_the_loss(rows):
    torch.manual_seed(0)
    family = TRIAL.family()
    network, batch = (
        family.model.build_network(family.architecture()),
        next(family.batches(rows, shuffle=True)),
    )
    optimiser, losses = torch.optim.Adam(network.parameters(), 5e-3), []
    for _ in range(60):
        optimiser.zero_grad()
        losses.append(family.loss(network, batch))
        losses[-1].backward()
        optimiser.step()
    assert losses[-1] < 0.8 * losses[0]
