"""Adam with early stopping, in a form that can be saved after any block and resumed to the same result."""

import json
import math
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import safetensors.torch
import torch
import torch.distributed as dist

from beamfactory.families import Batch, Family
from beamfactory.training.blocks import Blocks


@dataclass
class History:
    """How far training has come. `seconds` is processor time; `validation_losses` is [epoch][network]."""

    epoch: int = 0
    block: int = 0
    steps: int = 0
    seconds: float = 0.0
    validation_losses: list[list[float]] = field(default_factory=list)
    best_epochs: list[int] = field(default_factory=list)

    @property
    def validation_loss(self) -> float:
        """The mean over the networks of the loss at which each was kept."""
        return float(
            np.mean([self.validation_losses[epoch][part] for part, epoch in enumerate(self.best_epochs)])
        )


class Fit:
    """One network being trained. In a process group, each worker takes its share of every batch."""

    def __init__(
        self, family: Family[Any, Any], train: Blocks, validation: Blocks, device: torch.device
    ) -> None:
        self._family, self._train, self._validation = family, train, validation
        self._settings = family.training
        self._seed()
        self.network = family.initial_network().to(device)
        self.best_weights = {name: value.clone() for name, value in self.network.state_dict().items()}
        self.history = History()
        self._optimiser = torch.optim.Adam(
            self.network.parameters(),
            self._settings.learning_rate,
            weight_decay=self._settings.weight_decay,
            fused=True,
        )

    def run(self) -> Iterator[History]:
        """Train to the end, pausing after each block of data so that the caller can save or stop."""
        history = self.history
        while not self.finished:
            started = time.process_time()
            self._train_block()
            history.block += 1
            if history.block == len(self._train) or history.steps == self._settings.max_steps:
                self._keep_best(self._validate())
                history.epoch, history.block = history.epoch + 1, 0
            history.seconds += time.process_time() - started
            yield history

    @property
    def finished(self) -> bool:
        history = self.history
        stale = (
            bool(history.best_epochs)
            and history.epoch - 1 - max(history.best_epochs) >= self._settings.patience
        )
        return stale or self._budget_spent() >= 1

    def save(self) -> bytes:
        tensors = {f"weights/{name}": value for name, value in self.network.state_dict().items()}
        tensors |= {f"best/{name}": value for name, value in self.best_weights.items()}
        for index, state in self._optimiser.state_dict()["state"].items():
            tensors |= {f"adam{index}/{name}": value for name, value in state.items()}
        tensors["history"] = torch.tensor(list(json.dumps(asdict(self.history)).encode()), dtype=torch.uint8)
        return safetensors.torch.save({name: value.contiguous() for name, value in tensors.items()})

    def restore(self, checkpoint: bytes) -> None:
        tensors = safetensors.torch.load(checkpoint)
        self.history = History(**json.loads(tensors.pop("history").numpy().tobytes()))
        groups: dict[str, Batch] = {}
        for key, value in tensors.items():
            group, name = key.split("/", 1)
            groups.setdefault(group, {})[name] = value
        self.network.load_state_dict(groups.pop("weights"))
        for name, value in groups.pop("best").items():
            self.best_weights[name].copy_(value)
        state = {int(group.removeprefix("adam")): values for group, values in groups.items()}
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": state})

    def _seed(self, *position: int) -> None:
        entropy = np.random.SeedSequence([self._settings.seed, len(position), *position])
        torch.manual_seed(int(entropy.generate_state(1)[0]))

    def _budget_spent(self) -> float:
        epochs = self.history.epoch + self.history.block / len(self._train)
        return max(
            epochs / (self._settings.max_epochs or math.inf),
            self.history.steps / (self._settings.max_steps or math.inf),
        )

    def _train_block(self) -> None:
        history, settings = self.history, self._settings
        rows = self._train.get(history.block, [settings.seed, history.epoch])
        self._seed(history.epoch, history.block)
        self.network.train()
        for batch in self._family.batches(rows, shuffle=True):
            if settings.schedule == "cosine":
                share = (1 + math.cos(math.pi * self._budget_spent())) / 2
                self._optimiser.param_groups[0]["lr"] = settings.learning_rate * share
            self._optimiser.zero_grad()
            self._backpropagate(batch)
            self._optimiser.step()
            history.steps += 1
            if history.steps == settings.max_steps:
                return

    def _backpropagate(self, batch: Batch) -> None:
        if not dist.is_initialized():
            self._family.loss(self.network, batch).sum().backward()
            return
        share = {name: column[dist.get_rank() :: dist.get_world_size()] for name, column in batch.items()}
        # Every worker must go on drawing the same batches, whatever its own share consumes.
        with torch.random.fork_rng():
            torch.manual_seed(
                torch.initial_seed() + self.history.steps * dist.get_world_size() + dist.get_rank()
            )
            if _length(share):
                (self._family.loss(self.network, share).sum() * _length(share) / _length(batch)).backward()
        for parameter in self.network.parameters():
            if parameter.grad is None:
                parameter.grad = torch.zeros_like(parameter)
            dist.all_reduce(parameter.grad)

    @torch.no_grad()
    def _validate(self) -> list[float]:
        # The same noise in every epoch, so that only the network differs.
        self._seed(0)
        self.network.eval()
        totals, count = [], 0
        for index in range(len(self._validation)):
            for batch in self._family.batches(self._validation.get(index, [0]), shuffle=False):
                totals.append(self._family.loss(self.network, batch).reshape(-1) * _length(batch))
                count += _length(batch)
        losses = torch.stack(totals).sum(0) / count
        if dist.is_initialized():
            dist.broadcast(losses, 0)
        return list(losses.tolist())

    def _keep_best(self, losses: list[float]) -> None:
        history = self.history
        history.validation_losses.append(losses)
        history.best_epochs = history.best_epochs or [0] * len(losses)
        for part, best in enumerate(history.best_epochs):
            still_training = history.epoch - best <= self._settings.patience
            if history.epoch == 0 or (
                still_training and losses[part] < history.validation_losses[best][part]
            ):
                history.best_epochs[part] = history.epoch
                which = part if len(losses) > 1 else ...
                for name, value in self.network.state_dict().items():
                    self.best_weights[name][which] = value[which]


def _length(batch: Batch) -> int:
    return len(next(iter(batch.values())))
