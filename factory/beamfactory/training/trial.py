"""Training one trial from a run folder's datasets to its stored weights."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import asdict
from typing import Any, TypeVar

import safetensors.torch
import torch
import torch.distributed as dist
from safetensors import SafetensorError

from beamfactory.run_folder import RunFolder
from beamfactory.storage import read_whole, write_json, write_whole
from beamfactory.study import CHECKPOINT_SECONDS
from beamfactory.training.blocks import Blocks
from beamfactory.training.loop import Fit, History
from beamfactory.trials import Trial

T = TypeVar("T")


def agreed(decide: Callable[[], T]) -> T:
    """In a process group the first worker decides for all, which might each see something different."""
    if not dist.is_initialized():
        return decide()
    box: list[Any] = [decide() if dist.get_rank() == 0 else None]
    dist.broadcast_object_list(box)
    return box[0]  # type: ignore[no-any-return]


def resume_fit(trial: Trial, run: RunFolder, device: torch.device) -> Fit:
    train, validation = (Blocks(run.store(recipe), rows, device) for recipe, rows in trial.datasets)
    fit = Fit(trial.family(), train, validation, device)
    if checkpoint := agreed(lambda: read_whole(run.checkpoint(trial))):
        # Starting again gives the same weights as a sound checkpoint would.
        with suppress(SafetensorError):
            fit.restore(checkpoint)
    return fit


def train_trial(
    trial: Trial,
    run: RunFolder,
    device: torch.device,
    writes: bool = True,
    checkpoint_seconds: float = CHECKPOINT_SECONDS,
) -> Iterator[History]:
    """Go on from the last checkpoint. Of several workers on one trial, only one `writes`."""
    if agreed(lambda: run.history(trial) is not None):
        return
    fit = resume_fit(trial, run, device)
    saved = time.monotonic()
    for history in fit.run():
        if writes and time.monotonic() - saved > checkpoint_seconds:
            write_whole(run.checkpoint(trial), fit.save())
            saved = time.monotonic()
        yield history
    if writes:
        _store_result(trial, run, fit)


def _store_result(trial: Trial, run: RunFolder, fit: Fit) -> None:
    """If another run has finished the trial meanwhile, its weights stay: they may have been scored."""
    if run.history(trial) is None:
        # Stored, and so scored, in the 16 bits in which the winner is published.
        weights = {
            name: value.half() if value.is_floating_point() else value
            for name, value in fit.best_weights.items()
        }
        write_whole(run.weights(trial), safetensors.torch.save(weights))
        write_json(run.record(trial), {"settings": trial.settings, "history": asdict(fit.history)})
    run.checkpoint(trial).unlink(missing_ok=True)
