"""Successive halving: every grid point is tried in miniature, and only those with the best images go on."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import torch

from beamfactory.outcome import Outcome, blur_reference
from beamfactory.scoring.sittings import SimulatedSitting, as_table, measurements, sit, unsat
from beamfactory.scoring.subjects import trained_model
from beamfactory.scoring.summaries import blur, summarise
from beamfactory.storage import read_json, write_json
from beamfactory.study import vary
from beamfactory.training.trial import resume_fit
from beamfactory.trials import Trial

# Each rung's share of a full training, and how many of its points there are for each one that goes on.
_RUNGS = ((0.1, 12), (0.3, math.inf))
_FINALISTS = 3
# Deep networks with dropout start slowly and end best. At the study's own rate they would be cut unseen.
_HASTE = 0.75


@dataclass(frozen=True)
class Rung:
    """A `share` of each point's training, then a look at the first scan of each exam that chooses."""

    outcome: Outcome
    share: float

    def miniature(self, trial: Trial) -> Trial:
        """Fewer examples and steps, at a learning rate that makes up for most of that."""
        training = trial.training
        sizes = {key: getattr(training, key) for key in ("examples", "validation_examples", "max_steps")}
        changes: dict[str, float] = {key: math.ceil(size * self.share) for key, size in sizes.items() if size}
        if "learning_rate" not in self.outcome.study.grid:
            changes["learning_rate"] = min(training.learning_rate / self.share**_HASTE, 1)
        return vary(trial, changes, "search")

    def result(self, trial: Trial) -> dict[str, float] | None:
        return read_json(self.outcome.run.scores(trial.name, self._key))  # type: ignore[no-any-return]

    def rank(self, trial: Trial) -> tuple[float, float]:
        """Lowest for the best. Blur must not push a sharp candidate out, so unmet conditions come first."""
        result = self.result(trial) or {}
        return result["unmet"], math.inf if math.isnan(result["score"]) else -result["score"]

    def climb(self, trial: Trial, device: torch.device) -> dict[str, float]:
        started, run = time.process_time(), self.outcome.run
        fit = resume_fit(self.miniature(trial), run, device)
        *_, history = fit.run()
        model, reference = trained_model(trial, fit.best_weights), blur_reference(trial)
        own = as_table([row for sitting in self._sittings for row in sitting.measure(model)])
        sit(run, reference, unsat(run, reference, self._sittings))
        summary = summarise(own) | {"blur": blur(own, measurements(run, reference, self._sittings))}
        selection = self.outcome.study.selection
        result = {
            "score": summary[selection.metric],
            "unmet": len(selection.unmet_conditions(summary)),
            "training_seconds": history.seconds,
            "seconds": time.process_time() - started,
        }
        write_json(run.scores(trial.name, self._key), result)
        return result

    @property
    def _key(self) -> str:
        return f"rung-{self.share}-{self.outcome.study.search_key}"

    @property
    def _sittings(self) -> list[SimulatedSitting]:
        return [
            replace(sitting, exam=sitting.exam.model_copy(update={"scans": 1}))
            for sitting in self.outcome.choosing
        ]


def prune(outcome: Outcome, climb_all: Callable[[Rung, Sequence[Trial]], None]) -> None:
    """Record the finalists, which are then trained as in a grid."""
    alive, rungs = outcome.study.trials(), []
    for share, cut in _RUNGS:
        if len(alive) <= _FINALISTS:
            break
        rung = Rung(outcome, share)
        if pending := [trial for trial in alive if rung.result(trial) is None]:
            climb_all(rung, pending)
        seconds = sum((rung.result(trial) or {})["seconds"] for trial in alive)
        rungs.append({"share": share, "trials": len(alive), "seconds": seconds})
        alive = sorted(alive, key=rung.rank)[: max(_FINALISTS, int(len(alive) / cut))]
    record = {
        "started": len(outcome.study.trials()),
        "rungs": rungs,
        "finalists": [trial.name for trial in alive],
    }
    write_json(outcome.run.search_record(outcome.study.search_key), record)
