"""The beamformers that a study scores, in a form that can be sent to a worker."""

from dataclasses import dataclass

import safetensors.torch
import torch

from beamfactory.run_folder import RunFolder
from beamfactory.storage import fingerprint
from beamfactory.trials import Trial
from beamzoo.beamformer import Beamformer
from beamzoo.models import NeuralBeamformer


@dataclass(frozen=True)
class Subject:
    """A trial's network or, with `baseline`, one of the beamformers that it is set beside."""

    trial: Trial
    baseline: str | None = None

    @property
    def name(self) -> str:
        if self.baseline is None:
            return self.trial.name
        return (
            f"baseline-{fingerprint(self.trial.family_name, self.trial.recipe('train').name, self.baseline)}"
        )

    def beamformer(self, run: RunFolder) -> Beamformer:
        if self.baseline is None:
            return trained_model(self.trial, safetensors.torch.load(run.weights(self.trial).read_bytes()))
        return self.trial.family().baselines()[self.baseline]


def trained_model(trial: Trial, weights: dict[str, torch.Tensor]) -> NeuralBeamformer:
    family = trial.family()
    network = family.model.build_network(family.architecture())
    network.load_state_dict(weights)
    return family.model(family.architecture(), network.eval().requires_grad_(False))


def baselines_of(trial: Trial) -> dict[str, Subject]:
    return {label: Subject(trial, label) for label in trial.family().baselines()}
