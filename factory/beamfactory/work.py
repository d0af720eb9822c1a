"""Doing whatever a run folder still lacks. Ray starts only when something is missing."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from beamfactory.cluster.session import is_embedded, ray_session
from beamfactory.datasets.recipe import Recipe
from beamfactory.datasets.space import check_space
from beamfactory.datasets.store import Store
from beamfactory.devices import checked_device
from beamfactory.journal import Journal, Work
from beamfactory.progress import Bar, progress_bar
from beamfactory.run_folder import RunFolder
from beamfactory.scoring.sittings import Sitting, sit, unsat
from beamfactory.scoring.subjects import Subject
from beamfactory.study import Resources, Study
from beamfactory.training.halving import Rung
from beamfactory.trials import Trial
from beamzoo.devices import AUTO, GPU, choose_device


class Workshop(ExitStack):
    """Holds the Ray session, if one was needed, until its `with` block ends. `address` names a cluster."""

    def __init__(self, run: RunFolder, address: str | None = None, device: str = AUTO) -> None:
        super().__init__()
        self.journal = Journal()
        self._run, self._address, self._device = run, address, checked_device(device)
        self._needed: Resources | None = None
        self._started = self._on_gpus = False
        # The private Ray has only this machine's GPUs.
        if address is None and not ("ray" in sys.modules and sys.modules["ray"].is_initialized()):
            choose_device(self._device)

    def expect_training(self, study: Study) -> None:
        """Count the grid as pending, and have a cluster that could never train it refused at the start."""
        searched = study.search.prune and self._run.search_record(study.search_key).exists()
        if self._plan_trials(study.trials(), searched):
            self._needed = study.resources

    def simulate(self, datasets: Iterable[tuple[Recipe, int]]) -> None:
        lengths: dict[Recipe, int] = {}
        for recipe, rows in datasets:
            lengths[recipe] = max(rows, lengths.get(recipe, 0))
        stores = [(self._run.store(recipe), rows) for recipe, rows in lengths.items()]
        self.fill([(store, rows, store.missing_shards(rows)) for store, rows in stores])

    def fill(self, stores: Sequence[tuple[Store, int, list[int]]]) -> None:
        """Write some shards of each store, which is to have at least so many rows."""
        done: dict[tuple[str, int], bool] = {}
        for store, rows, shards in stores:
            name, missing = store.path.name, set(shards)
            done |= {(name, shard): shard not in missing for shard in store.recipe.shards_for(rows)}
        self.journal.tallies["shards"].plan(done)
        if jobs := [partial(store.write_shard, shard) for store, _, shards in stores for shard in shards]:
            check_space(
                self._run.path, sum(len(shards) * store.recipe.shard_bytes for store, _, shards in stores)
            )
            for store, rows, _ in stores:
                store.reserve(rows)
            self._tasks("Simulating", jobs, "shards", computing=True)
        # Again, because a rival run that wants fewer rows may have written its length at the same moment.
        for store, rows, _ in stores:
            store.reserve(rows)

    def train(self, trials: Sequence[Trial], study: Study) -> None:
        if pending := self._plan_trials(trials):
            with self._step("Training", len(pending), "trials") as bar:
                from beamfactory.cluster.lanes import train_trials

                train_trials(pending, self._run, study.resources, bar)

    def climb(self, rung: Rung, trials: Sequence[Trial]) -> None:
        """One rung of a pruning search."""
        self._start_ray()
        from beamfactory.cluster.search import climb_on_tune

        climb_on_tune(rung, trials)

    def score(self, subjects: Iterable[Subject], sittings: Sequence[Sitting]) -> None:
        distinct = {subject.name: subject for subject in subjects}
        left = {name: unsat(self._run, subject, sittings) for name, subject in distinct.items()}
        keys = tuple(sitting.key for sitting in sittings)
        self.journal.tallies["scores"].plan({(name, keys): not left[name] for name in distinct})
        if jobs := [partial(sit, self._run, distinct[name], left[name]) for name in distinct if left[name]]:
            self._tasks("Scoring", jobs, "scores", computing=True)

    def check(self, jobs: Sequence[partial[str | None]]) -> list[str | None]:
        """What each job finds wrong with its shard."""
        return self._tasks("Checking", jobs, "shards", computing=False)

    def _tasks(self, label: str, jobs: Sequence[partial[Any]], work: Work, computing: bool) -> list[Any]:
        with self._step(label, len(jobs), work) as bar:
            from beamfactory.cluster.capacity import nodes, plan_crew
            from beamfactory.cluster.gpu_tasks import run_with_gpus
            from beamfactory.cluster.tasks import run_tasks

            if computing and self._on_gpus:
                return run_with_gpus(jobs, bar, self._run.path, plan_crew(nodes(), self._device, len(jobs)))
            return run_tasks(jobs, bar, self._run.path)

    def _plan_trials(self, trials: Sequence[Trial], searched: bool = False) -> list[Trial]:
        done = {trial.name: searched or self._run.history(trial) is not None for trial in trials}
        self.journal.tallies["trials"].plan(done)
        return [trial for trial in trials if not done[trial.name]]

    @contextmanager
    def _step(self, label: str, total: int, work: Work) -> Iterator[Bar]:
        self._start_ray()
        with progress_bar(label, total) as bar, self.journal.tallies[work].following(bar):
            yield bar

    def _start_ray(self) -> None:
        """Ray takes a second to import, so the modules that need it wait for this."""
        if self._started:
            return
        self.enter_context(ray_session(self._address))
        self._started = True
        from beamfactory.cluster.capacity import nodes, plan_lanes, uses_gpus
        from beamfactory.cluster.gpu_tasks import require_working_gpu
        from beamfactory.cluster.visibility import check_workers_see

        self._on_gpus = uses_gpus(nodes(), self._device)
        # Every task needs one CPU.
        plan_lanes(nodes(), self._needed or Resources(gpus=0), 1)
        if not is_embedded():
            check_workers_see(self._run.path)
            if self._device == GPU:
                require_working_gpu()
