"""The smallest study that goes through every stage, and its work done without Ray."""

import json

import torch

from beamfactory import load_study
from beamfactory.run_folder import RunFolder
from beamfactory.training.trial import train_trial

CPU = torch.device("cpu")
VALUES = {
    "family": "stft-dnn",
    "tag": "small",
    "scanner": {"probe": "L7-4", "wave": "focused", "focus": "20 mm", "active_elements": 17},
    "data": {"channels": 17, "shard_rows": 100},
    "training": {
        "examples": 400,
        "validation_examples": 100,
        "batch_size": 50,
        "hidden_layers": 1,
        "width": 8,
        "max_epochs": 3,
    },
    "selection": {
        "depths": ["20 mm"],
        "cysts": 1,
        "cyst_diameter": "3 mm",
        "scatterers_per_cell": 2,
        "channel_snr": [0],
        "blur_limit": 100,
        "scorecard": False,
    },
}


def study_file(folder):
    path = folder / "small.yaml"
    path.write_text(json.dumps(VALUES))
    return str(path)


def small_study(folder, *overrides):
    return load_study(study_file(folder), overrides)


def fill(store, rows):
    store.reserve(rows)
    for shard in store.missing_shards(rows):
        store.write_shard(shard)
    return store


def simulated(trial, where):
    """A run folder that holds the trial's datasets."""
    run = RunFolder.at(where)
    for recipe, rows in trial.datasets:
        fill(run.store(recipe), rows)
    return run


def trained(trial, where):
    run = simulated(trial, where)
    list(train_trial(trial, run, CPU))
    return run


def checksums(run, trial):
    return [
        run.store(recipe).checksums(shard)
        for recipe, rows in trial.datasets
        for shard in recipe.shards_for(rows)
    ]
