"""Training and imaging with the 4 x 520 network, beside plain PyTorch written as the paper describes.

python benchmarks/stft_dnn.py training|imaging

Imaging uses the weights that training leaves.
"""

import argparse
import resource
import time
from unittest.mock import patch

import numpy as np
import safetensors.torch
import torch
from torch import nn

from beamfactory import load_study, phantoms
from beamfactory.families import stft_dnn
from beamfactory.outcome import Outcome
from beamfactory.run_folder import RunFolder
from beamfactory.scoring.sittings import as_table
from beamfactory.scoring.subjects import Subject, trained_model
from beamfactory.scoring.summaries import summarise
from beamfactory.simulation import simulate_scan
from beamfactory.storage import write_whole
from beamfactory.training.trial import resume_fit
from beamzoo.families.stft_dnn.gate_filter import GateFilter
from beamzoo.metrics import Box

BEST_POINT = ["grid={}", "search={}", "scaling=null", "selection.scorecard=false"]


def plain_networks():
    def one():
        layers = [nn.Dropout(0.2)]
        for inputs in (130, 520, 520, 520):
            layers += [nn.Linear(inputs, 520), nn.ReLU(), nn.Dropout(0.4)]
        return nn.Sequential(*layers, nn.Linear(520, 130))

    networks = [one() for _ in range(3)]
    for layer in (layer for network in networks for layer in linears(network)):
        nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
        nn.init.constant_(layer.bias, 0.01)
    return networks


def linears(network):
    return [layer for layer in network if isinstance(layer, nn.Linear)]


def train_plainly(networks, train, validation, epochs):
    for index, network in enumerate(networks):
        optimiser = torch.optim.Adam(network.parameters(), 1e-3)
        (inputs, targets), held_out = (normalised(rows, index) for rows in (train, validation))
        for _ in range(epochs):
            network.train()
            for batch in torch.randperm(len(inputs)).split(500):
                optimiser.zero_grad()
                nn.functional.mse_loss(network(inputs[batch]), targets[batch]).backward()
                optimiser.step()
            with torch.no_grad():
                nn.functional.mse_loss(network.eval()(held_out[0]), held_out[1])


def normalised(rows, index):
    inputs, targets = rows["input"][:, index].float(), rows["target"][:, index].float()
    scale = inputs.abs().amax(1, keepdim=True)
    return inputs / scale, targets / scale


class PlainBeamformer(GateFilter):
    """Our focusing and STFT, so that only the networks differ."""

    name, channels = "plain", 65

    def __init__(self, networks):
        self.networks = [network.eval() for network in networks]

    def filter(self, spectra, summed):
        scale = spectra.abs().amax(-1, keepdim=True).clamp_min(1e-30)
        outputs = [
            network(rows) for network, rows in zip(self.networks, (spectra / scale).unbind(1), strict=True)
        ]
        return super().filter(torch.stack(outputs, 1) * scale, summed)


def timed(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def mean_cnr(outcome, beamformer):
    return summarise(as_table(list(outcome.reporting[0].measure(beamformer))))["cnr"]


def training(outcome, trial):
    fit = resume_fit(trial, outcome.run, torch.device("cpu"))
    networks, epochs = plain_networks(), trial.training.max_epochs
    ours = timed(lambda: list(fit.run()))
    write_whole(outcome.run.weights(trial), safetensors.torch.save(fit.best_weights))
    rows = [blocks.get(0, [0]) for blocks in (fit._train, fit._validation)]
    plain = timed(lambda: train_plainly(networks, *rows, epochs))
    print(f"training, s an epoch: ours {ours / epochs:.2f}, plain {plain / epochs:.2f}, {plain / ours:.1f}x")
    with patch.object(stft_dnn, "fast_dtype", lambda device: torch.float32):
        exact = timed(lambda: next(resume_fit(trial, outcome.run, torch.device("cpu")).run()))
    print(f"without bfloat16: {exact:.2f} s, {plain / epochs / exact:.1f}x")
    figures = [
        mean_cnr(outcome, model)
        for model in (trained_model(trial, fit.best_weights), PlainBeamformer(networks))
    ]
    print(f"mean CNR after {epochs} epochs: ours {figures[0]:.2f} dB, plain {figures[1]:.2f} dB")


def imaging(outcome, model):
    scanner = outcome.study.scanner
    simulator = scanner.simulator(scanner.acquisition())
    region, cell = Box(-0.02, 0.02, 2e-3, 0.082), phantoms.resolution_cell(simulator, 0.07)
    scan = simulate_scan(
        simulator, phantoms.speckle().scatterers(region, 1, cell, np.random.default_rng(0), 0), 2400
    )
    networks = plain_networks()
    for index, network in enumerate(networks):
        for layer, (weight, bias) in zip(linears(network), model.network.layers(), strict=True):
            layer.weight.data, layer.bias.data = weight[index].T.contiguous(), bias[index, 0]
    plain, grid = PlainBeamformer(networks), (scanner.probe.x, np.linspace(0, 0.08, 1024))
    ours = min(timed(lambda: model(scan, *grid)) for _ in range(3))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    theirs = min(timed(lambda: plain(scan, *grid)) for _ in range(2))
    print(f"128 lines, s: ours {ours:.2f}, plain {theirs:.2f}, {theirs / ours:.1f}x; peak {peak:.2f} GiB")
    print(f"mean CNR: ours {mean_cnr(outcome, model):.3f} dB, plain {mean_cnr(outcome, plain):.3f} dB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["training", "imaging"])
    parser.add_argument("--out", default="runs/benchmark")
    parser.add_argument("--epochs", type=int, default=5)
    arguments = parser.parse_args()
    study = load_study("luchies2019", [*BEST_POINT, f"training.max_epochs={arguments.epochs}"])
    outcome, (trial,) = Outcome(study, RunFolder.at(arguments.out)), study.trials()
    cysts = outcome.reporting[0]
    for recipe, rows in [
        (cysts.recipe, cysts.exam.scans),
        *(trial.datasets if arguments.part == "training" else ()),
    ]:
        store = outcome.run.store(recipe)
        store.reserve(rows)
        for shard in store.missing_shards(rows):
            store.write_shard(shard)
    torch.set_flush_denormal(True)
    if arguments.part == "training":
        training(outcome, trial)
    else:
        imaging(outcome, Subject(trial).beamformer(outcome.run))


if __name__ == "__main__":
    main()
