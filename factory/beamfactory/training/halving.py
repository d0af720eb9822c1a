"""Successive halving: every grid point trains briefly, and only those with the best images go on."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import torch

from beamfactory.outcome import Outcome, blur_reference
from beamfactory.scoring.sittings import SimulatedSitting, as_table, measurements, sit, unsat
from beamfactory.scoring.subjects import trained_model
from beamfactory.scoring.summaries import blur, summarise
from beamfactory.storage import read_json, write_json, write_whole
from beamfactory.training.trial import resume_fit
from beamfactory.trials import Trial

# One epoch already tells the hopeless from the promising, so the first cut is the deepest.
_FIRST_CUT, _LATER_CUTS, _EPOCH_GROWTH = 8, 4, 3
_FINALISTS = 3


@dataclass(frozen=True)
class Rung:
    """Training to `epochs`, then a quick look at the first scan of each exam that chooses the winner."""

    outcome: Outcome
    epochs: int

    def result(self, trial: Trial) -> dict[str, float] | None:
        return read_json(self.outcome.run.scores(trial.name, self._key))  # type: ignore[no-any-return]

    def rank(self, trial: Trial) -> tuple[float, float]:
        """Lowest for the best. Blur must not push a sharp candidate out, so unmet conditions come first."""
        result = self.result(trial) or {}
        return result["unmet"], math.inf if math.isnan(result["score"]) else -result["score"]

    def climb(self, trial: Trial, device: torch.device) -> dict[str, float]:
        started, run = time.process_time(), self.outcome.run
        fit = resume_fit(trial, run, device)
        epochs = fit.run()
        while fit.history.epoch < self.epochs and next(epochs, None):
            pass
        write_whole(run.checkpoint(trial), fit.save())
        model, reference = trained_model(trial, fit.best_weights), blur_reference(trial)
        own = as_table([row for sitting in self._sittings for row in sitting.measure(model)])
        sit(run, reference, unsat(run, reference, self._sittings))
        summary = summarise(own) | {"blur": blur(own, measurements(run, reference, self._sittings))}
        selection = self.outcome.study.selection
        result = {
            "score": summary[selection.metric],
            "unmet": len(selection.unmet_conditions(summary)),
            "seconds": time.process_time() - started,
        }
        write_json(run.scores(trial.name, self._key), result)
        return result

    @property
    def _key(self) -> str:
        return f"rung-{self.epochs}-{self.outcome.study.search_key}"

    @property
    def _sittings(self) -> list[SimulatedSitting]:
        return [
            replace(sitting, exam=sitting.exam.model_copy(update={"scans": 1}))
            for sitting in self.outcome.choosing
        ]


def prune(outcome: Outcome, climb_all: Callable[[Rung, Sequence[Trial]], None]) -> None:
    """Record the finalists, whose checkpoints are left for ordinary training to finish."""
    run, alive = outcome.run, outcome.study.trials()
    rung, cut, rungs = Rung(outcome, 1), _FIRST_CUT, []
    while len(alive) > _FINALISTS:
        if pending := [trial for trial in alive if rung.result(trial) is None]:
            climb_all(rung, pending)
        seconds = sum((rung.result(trial) or {})["seconds"] for trial in alive)
        rungs.append({"epochs": rung.epochs, "trials": len(alive), "seconds": seconds})
        alive.sort(key=rung.rank)
        kept = max(_FINALISTS, len(alive) // cut)
        for trial in alive[kept:]:
            run.checkpoint(trial).unlink(missing_ok=True)
        alive, rung, cut = alive[:kept], Rung(outcome, rung.epochs * _EPOCH_GROWTH), _LATER_CUTS
    record = {
        "started": len(outcome.study.trials()),
        "rungs": rungs,
        "finalists": [trial.name for trial in alive],
    }
    write_json(run.search_record(outcome.study.search_key), record)
