import itertools
import weakref

import numpy as np
import pytest
import torch

from beamfactory.datasets.store import DamagedStoreError
from beamfactory.run_folder import RunFolder
from beamfactory.storage import read_whole, write_whole
from beamfactory.training.blocks import Blocks
from beamfactory.training.loop import Fit
from beamfactory.training.trial import train_trial
from small_study import CPU, fill, simulated, small_study, trained


@pytest.fixture
def trial(tmp_path):
    return small_study(tmp_path).trials()[0]


def epochs(trial, run, at_most=None):
    steps = train_trial(trial, run, CPU, checkpoint_seconds=0)
    return [history.epoch for history in itertools.islice(steps, at_most)]


def test_a_trial_resumes_from_s3_to_the_weights_of_an_undisturbed_one(trial, tmp_path, s3_bucket):
    run = simulated(trial, f"{s3_bucket}/run")
    assert (epochs(trial, run, at_most=2), run.history(trial)) == ([1, 2], None)
    assert (epochs(trial, run), epochs(trial, run)) == ([3], [])
    assert read_whole(run.weights(trial)) == read_whole(trained(trial, tmp_path / "calm").weights(trial))
    assert not run.checkpoint(trial).exists()


def test_a_truncated_checkpoint_starts_the_trial_again(trial, tmp_path):
    run = simulated(trial, tmp_path / "run")
    epochs(trial, run, at_most=2)
    write_whole(run.checkpoint(trial), read_whole(run.checkpoint(trial))[:-100])
    assert epochs(trial, run) == [1, 2, 3]


def test_the_slower_of_two_runs_keeps_the_others_weights(trial, tmp_path):
    run = simulated(trial, tmp_path / "run")
    slower = train_trial(trial, run, CPU, checkpoint_seconds=0)
    next(slower)
    epochs(trial, run)
    first = run.weights(trial).stat().st_ino
    assert len(list(slower)) == 2
    assert run.weights(trial).stat().st_ino == first
    assert not run.checkpoint(trial).exists()


def test_an_incomplete_dataset_is_not_trained_on(trial, tmp_path):
    run = RunFolder.at(tmp_path / "run")
    fill(run.store(trial.recipe("train")), 300).reserve(400)
    with pytest.raises(DamagedStoreError, match=r"Shard 3 .* never finished"):
        epochs(trial, run)


def test_streaming_meets_every_row_once_in_an_epoch(trial, tmp_path):
    store = fill(RunFolder.at(tmp_path / "run").store(trial.recipe("train")), 700)
    blocks = Blocks(store, 650, CPU, block_bytes=2 * store.recipe.shard_bytes)
    first, second = ([blocks.get(index, [0, epoch])["input"] for index in range(4)] for epoch in (0, 1))
    whole = Blocks(store, 650, CPU).get(0, [0])["input"]
    assert (len(blocks), max(map(len, first)), len(whole)) == (4, 200, 650)
    for epoch in (first, second):
        assert sum(map(len, epoch)) == 650
        np.testing.assert_array_equal(
            *(np.unique(rows.flatten(1), axis=0) for rows in (torch.cat(epoch), whole))
        )
    assert not torch.equal(torch.cat(first), torch.cat(second))


def test_streamed_training_holds_one_block_at_a_time(trial, tmp_path):
    run, loaded = simulated(trial, tmp_path / "run"), []

    class Watched(Blocks):
        def get(self, index, shuffle_seed):
            assert not any(block() is not None for block in loaded)
            block = super().get(index, shuffle_seed)
            loaded.append(weakref.ref(block["input"]))
            return block

    (train, rows), (validation, _) = trial.datasets
    streamed = Watched(run.store(train), rows, CPU, block_bytes=train.shard_bytes)
    fit = Fit(trial.family(), streamed, Blocks(run.store(validation), 100, CPU), CPU)
    list(fit.run())
    assert (len(loaded), fit.history.steps) == (12, 24)
