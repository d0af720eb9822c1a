"""Where a run keeps its work. Everything is named by what made it, so nothing is overwritten or mistaken."""

import os
from dataclasses import dataclass
from typing import Self

from upath import UPath

from beamfactory.datasets.recipe import Recipe
from beamfactory.datasets.store import Store
from beamfactory.formats import is_run_folder, mark_run_folder
from beamfactory.journal import JOURNALS
from beamfactory.storage import locate, read_json
from beamfactory.training.loop import History
from beamfactory.trials import Trial


@dataclass(frozen=True)
class RunFolder:
    path: UPath

    @classmethod
    def at(cls, where: str | os.PathLike[str] | UPath) -> Self:
        """Open a run folder, or start one."""
        path = locate(where)
        if not is_run_folder(path):
            mark_run_folder(path)
        return cls(path)

    def store(self, recipe: Recipe) -> Store:
        return Store(self.path / "datasets" / f"{recipe.name}.zarr", recipe)

    def checkpoint(self, trial: Trial) -> UPath:
        return self.path / "trials" / trial.name / "checkpoint.safetensors"

    def weights(self, trial: Trial) -> UPath:
        return self.path / "trials" / trial.name / "weights.safetensors"

    def record(self, trial: Trial) -> UPath:
        """Written last: a trial is finished once this exists."""
        return self.path / "trials" / trial.name / "trial.json"

    def history(self, trial: Trial) -> History | None:
        record = read_json(self.record(trial))
        return None if record is None else History(**record["history"])

    def scores(self, subject: str, exam: str) -> UPath:
        return self.path / "scores" / subject / f"{exam}.json"

    def search_record(self, search_key: str) -> UPath:
        """Written last: which trials a pruning search kept, and what it spent."""
        return self.path / "searches" / f"{search_key}.json"

    def journal(self, study_key: str) -> UPath:
        return self.path / JOURNALS / f"{study_key}.json"

    def outputs(self, study_key: str) -> UPath:
        """One study's results. Those of the latest are copied to the top of the folder."""
        return self.path / "studies" / study_key
