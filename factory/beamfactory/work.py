"""Doing whatever a run folder still lacks. Ray starts only when something is missing."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

from beamfactory.cluster.session import ray_session
from beamfactory.datasets.recipe import Recipe
from beamfactory.datasets.space import check_space
from beamfactory.progress import progress_bar
from beamfactory.run_folder import RunFolder
from beamfactory.scoring.sittings import Sitting, sit, unsat
from beamfactory.scoring.subjects import Subject
from beamfactory.study import Study
from beamfactory.training.halving import Rung
from beamfactory.trials import Trial


class Workshop(ExitStack):
    """Holds the Ray session, if one was needed, until its `with` block ends."""

    def __init__(self, run: RunFolder) -> None:
        super().__init__()
        self._run = run
        self._started = False

    def simulate(self, datasets: Iterable[tuple[Recipe, int]]) -> None:
        lengths: dict[Recipe, int] = {}
        for recipe, rows in datasets:
            lengths[recipe] = max(rows, lengths.get(recipe, 0))
        stores = [(self._run.store(recipe), rows) for recipe, rows in lengths.items()]
        missing = [(store, rows, shards) for store, rows in stores if (shards := store.missing_shards(rows))]
        if not missing:
            return
        check_space(
            self._run.path, sum(len(shards) * store.recipe.shard_bytes for store, _, shards in missing)
        )
        for store, rows, _ in missing:
            store.reserve(rows)
        self._tasks(
            "Simulating",
            [partial(store.write_shard, shard) for store, _, shards in missing for shard in shards],
        )

    def train(self, trials: Sequence[Trial], study: Study) -> None:
        pending = [trial for trial in trials if self._run.history(trial) is None]
        if pending:
            self._start_ray()
            from beamfactory.cluster.lanes import train_trials

            with progress_bar("Training", len(pending)) as bar:
                train_trials(pending, self._run, study.resources, bar)

    def climb(self, rung: Rung, trials: Sequence[Trial]) -> None:
        """One rung of a pruning search."""
        self._start_ray()
        from beamfactory.cluster.search import climb_on_tune

        climb_on_tune(rung, trials)

    def score(self, subjects: Iterable[Subject], sittings: Sequence[Sitting]) -> None:
        distinct = {subject.name: subject for subject in subjects}.values()
        pending = [(subject, left) for subject in distinct if (left := unsat(self._run, subject, sittings))]
        self._tasks("Scoring", [partial(sit, self._run, subject, left) for subject, left in pending])

    def _tasks(self, label: str, jobs: Sequence[partial[Any]]) -> None:
        if jobs:
            self._start_ray()
            from beamfactory.cluster.tasks import run_tasks

            with progress_bar(label, len(jobs)) as bar:
                run_tasks(jobs, bar)

    def _start_ray(self) -> None:
        """Modules that import Ray must wait for this, which decides how Ray is imported."""
        if not self._started:
            self.enter_context(ray_session())
            self._started = True
