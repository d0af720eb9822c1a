"""The seam at which a model family plugs into the factory."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import ClassVar, Generic, Literal, TypeAlias, TypeVar

import torch
from pydantic import Field

from beamfactory.datasets.recipe import Examples
from beamfactory.scanner_settings import ScannerSettings
from beamfactory.scoring.exam import Exam
from beamzoo.beamformer import Beamformer
from beamzoo.models import AcquisitionRange, NeuralBeamformer
from beamzoo.plugins import find_plugin
from beamzoo.settings import Settings

Batch: TypeAlias = dict[str, torch.Tensor]


class Hyperparameters(Settings):
    """What every family's training has. A family adds its own, and a study's grid can vary any of them."""

    examples: int = Field(default=100_000, ge=1, le=10**11)
    validation_examples: int = Field(default=10_000, ge=1, le=10**8)
    batch_size: int = Field(default=500, ge=1, le=10**6)
    learning_rate: float = Field(default=1e-3, gt=0, le=1)
    schedule: Literal["constant", "cosine"] = "constant"
    weight_decay: float = Field(default=0.0, ge=0, le=1)
    patience: int = Field(default=20, ge=1)
    max_epochs: int | None = Field(default=None, ge=1)
    max_steps: int | None = Field(default=None, ge=1)
    seed: int = Field(default=0, ge=0)


DataT = TypeVar("DataT", bound=Examples)
TrainingT = TypeVar("TrainingT", bound=Hyperparameters)


class Family(ABC, Generic[DataT, TrainingT]):
    """How one kind of network learns, at one grid point. Declared in the group `beamfactory.families`."""

    model: ClassVar[type[NeuralBeamformer]]
    Data: ClassVar[type[Examples]]
    Training: ClassVar[type[Hyperparameters]]
    # For the model card: what the network does, and what it learnt from.
    method: ClassVar[str]

    def __init__(self, scanner: ScannerSettings, data: DataT, training: TrainingT) -> None:
        self.scanner, self.data, self.training = scanner, data, training

    @abstractmethod
    def architecture(self) -> Settings:
        """The `model.Architecture` to train."""

    @abstractmethod
    def loss(self, network: torch.nn.Module, batch: Batch) -> torch.Tensor:
        """The batch's mean loss.

        Networks that train side by side, stacked along the first axis of every parameter, return one loss
        each, and each then stops early by itself.
        """

    @abstractmethod
    def baselines(self) -> dict[str, Beamformer]:
        """What the model is reported beside, by label. "DAS" is required; the blur limit is set by
        "band-limited DAS" where there is one, and otherwise by "DAS"."""

    @classmethod
    def exams(cls, scanner: ScannerSettings, data: DataT) -> list[Exam]:
        """Exams beyond the cysts and points that every family sits. A study can select by their metrics."""
        return []

    def initial_network(self) -> torch.nn.Module:
        """The network that training starts from."""
        return self.model.build_network(self.architecture())

    def batches(self, rows: Batch, shuffle: bool) -> Iterator[Batch]:
        """One pass over some rows of a dataset. Random choices must come from torch's global generator."""
        count = len(next(iter(rows.values())))
        order = torch.randperm(count) if shuffle else torch.arange(count)
        for chosen in order.to(next(iter(rows.values())).device).split(self.training.batch_size):
            yield {name: column.index_select(0, chosen) for name, column in rows.items()}

    def valid_for(self, depths: tuple[float, float]) -> AcquisitionRange:
        return AcquisitionRange.around(self.scanner.acquisition(), depths=depths)


def find_family(name: str) -> "type[Family[Examples, Hyperparameters]]":
    return find_plugin("beamfactory.families", name, "family")  # type: ignore[no-any-return]
