"""A trial's network is scored where its worker computes, wherever its weights lie."""

import numpy as np

from beamfactory.devices import working_on
from beamfactory.scoring.subjects import trained_model
from point_echoes import acquire, noise_scan
from small_study import small_study


def test_a_trained_model_follows_the_workers_device(gpu, tmp_path):
    trial = small_study(tmp_path).trials()[0]
    family = trial.family()
    weights = family.model.build_network(family.architecture()).to(gpu).state_dict()
    there = trained_model(trial, weights)
    with working_on("cpu"):
        here = trained_model(trial, weights)
    assert (there.device, here.device) == (gpu, "cpu")
    image, expected = (model(noise_scan(acquire()), [0.0, 1e-3], [9e-3, 10e-3]).iq for model in (there, here))
    assert np.linalg.norm(image - expected) < 0.1 * np.linalg.norm(expected)
