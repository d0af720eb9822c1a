from dataclasses import dataclass
from functools import cache

import numpy as np
import pytest
import torch

from beamfactory.datasets.recipe import Recipe
from beamfactory.families import stft_dnn
from beamfactory.families.stft_dnn import StftFamily, StftTraining
from beamfactory.families.stft_dnn.examples import GateExamples
from beamfactory.families.stft_dnn.regularisers import DropoutMasks, add_white_noise
from beamfactory.scanner_settings import ScannerSettings
from beamfactory.training.blocks import Blocks
from beamfactory.training.loop import Fit

CPU = torch.device("cpu")
SCANNER = ScannerSettings(probe="L7-4", wave="focused", focus=0.07, active_elements=65)
DATA = GateExamples(dataset=1, shard_rows=200)


@dataclass(frozen=True)
class Simulated:
    recipe: Recipe

    def read_shard(self, shard):
        return simulated_shard(self.recipe, shard)


simulated_shard = cache(Recipe.simulate)


def family(**settings):
    return StftFamily(
        SCANNER, DATA, StftTraining(**{"width": 48, "hidden_layers": 2, "batch_size": 50} | settings)
    )


def new_fit(own):
    train, validation = (
        Simulated(Recipe(scanner=SCANNER, examples=DATA, split=split, seed=0))
        for split in ("train", "validation")
    )
    return Fit(own, Blocks(train, 1000, CPU), Blocks(validation, 200, CPU), CPU)


def test_training_lowers_the_loss_far_below_that_of_returning_nothing():
    fit = new_fit(family(max_epochs=25, input_dropout=0, hidden_dropout=0))
    *_, history = fit.run()
    rows = simulated_shard(Recipe(scanner=SCANNER, examples=DATA, split="validation", seed=0), 0)
    inputs, targets = (rows[name].astype(float) for name in ("input", "target"))
    assert history.validation_loss < 0.25 * np.square(targets / np.abs(inputs).max(-1, keepdims=True)).mean()
    assert (history.epoch, history.steps) == (25, 500)


def test_a_resumed_fit_ends_with_the_same_weights():
    settings = {"max_epochs": 4, "input_noise": True, "schedule": "cosine", "weight_decay": 1e-4}
    whole, first, second = (new_fit(family(**settings)) for _ in range(3))
    list(whole.run())
    next(first.run())
    second.restore(first.save())
    list(second.run())
    assert second.history.validation_losses == whole.history.validation_losses
    torch.testing.assert_close(second.best_weights, whole.best_weights, atol=0, rtol=0)


def test_each_bins_network_stops_by_itself_and_keeps_its_best_weights(monkeypatch):
    fit = new_fit(family(patience=2))
    # The first bin's late gain comes after its patience has run out.
    losses = iter([[1, 5, 5], [2, 4, 4], [2, 6, 3], [0, 6, 4], [0, 6, 4], [9, 9, 9]])
    monkeypatch.setattr(fit, "_validate", lambda: next(losses))
    snapshots = [fit.network.weights[0].detach().clone() for _ in fit.run()]
    assert (fit.history.epoch, fit.history.best_epochs) == (5, [0, 1, 2])
    for part in range(3):
        assert torch.equal(fit.best_weights["weights.0"][part], snapshots[part][part])


def test_the_fast_dropout_gives_the_loss_and_gradients_of_ordinary_dropout(monkeypatch):
    monkeypatch.setattr(stft_dnn, "fast_dtype", lambda device: torch.float32)
    own = family(input_dropout=0.2, hidden_dropout=0.4)
    network = own.model.build_network(own.architecture())
    batch = {"input": torch.randn(20, 3, 130), "target": torch.randn(20, 3, 130)}
    masks, draw = [], DropoutMasks.like
    monkeypatch.setattr(DropoutMasks, "like", lambda *args: masks.append(draw(*args)) or masks[-1])
    fast = own.loss(network, batch)

    inputs, targets = (batch[name].transpose(0, 1) for name in ("input", "target"))
    scale = inputs.abs().amax(-1, keepdim=True)
    units = inputs / scale * (masks[0] != 0) / 0.8
    *hidden, last = network.layers()
    for (weight, bias), mask in zip(hidden, masks[1:], strict=True):
        units = torch.relu(units @ weight + bias) * (mask == 0) / 0.6
    plain = (units @ last.weight + last.bias - targets / scale).square().mean((1, 2))

    torch.testing.assert_close(fast, plain)
    gradients = (torch.autograd.grad(loss.sum(), list(network.parameters())) for loss in (fast, plain))
    torch.testing.assert_close(*gradients)


def test_masks_drop_the_stated_share_and_differ():
    masks, values = DropoutMasks(0.3, kept=1.0, dropped=0.0), torch.empty(3, 100, 100)
    first, second = masks.like(values), masks.like(values)
    assert first.mean().item() == pytest.approx(0.7, abs=0.015)
    assert (first * second).mean().item() == pytest.approx(0.49, abs=0.015)


def test_input_noise_spans_0_to_40_db():
    torch.manual_seed(0)
    clean = torch.ones(1, 2000, 2000)
    snr = -10 * (add_white_noise(clean) - clean).square().mean(-1).log10()
    assert [snr.min(), snr.median(), snr.max()] == pytest.approx([0, 20, 40], abs=1.5)
