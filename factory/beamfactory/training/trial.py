"""Training one trial from a run folder's datasets to its stored weights."""

import time
from collections.abc import Iterator
from dataclasses import asdict

import safetensors.torch
import torch

from beamfactory.run_folder import RunFolder
from beamfactory.storage import write_json, write_whole
from beamfactory.training.blocks import Blocks
from beamfactory.training.loop import Fit, History
from beamfactory.trials import Trial

CHECKPOINT_SECONDS = 15.0


def resume_fit(trial: Trial, run: RunFolder, device: torch.device) -> Fit:
    train, validation = (Blocks(run.store(recipe), rows, device) for recipe, rows in trial.datasets)
    fit = Fit(trial.family(), train, validation, device)
    if run.checkpoint(trial).exists():
        fit.restore(run.checkpoint(trial).read_bytes())
    return fit


def train_trial(trial: Trial, run: RunFolder, device: torch.device, writes: bool = True) -> Iterator[History]:
    """Go on from the last checkpoint. Of several workers on one trial, only one `writes`."""
    if run.history(trial) is not None:
        return
    fit = resume_fit(trial, run, device)
    saved = time.monotonic()
    for history in fit.run():
        if writes and time.monotonic() - saved > CHECKPOINT_SECONDS:
            write_whole(run.checkpoint(trial), fit.save())
            saved = time.monotonic()
        yield history
    if writes:
        # Stored, and so scored, in the 16 bits in which the winner is published.
        weights = {
            name: value.half() if value.is_floating_point() else value
            for name, value in fit.best_weights.items()
        }
        write_whole(run.weights(trial), safetensors.torch.save(weights))
        write_json(run.record(trial), {"settings": trial.settings, "history": asdict(fit.history)})
        run.checkpoint(trial).unlink(missing_ok=True)
