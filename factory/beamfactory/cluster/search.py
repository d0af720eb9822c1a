"""One rung of a pruning search as a Ray Tune experiment."""

import io
import os
import tempfile
from collections.abc import Sequence
from contextlib import redirect_stdout
from typing import Any
from unittest.mock import patch

from ray import tune

from beamfactory.cluster.capacity import nodes, plan_lanes
from beamfactory.cluster.worker import granted_device, use_threads
from beamfactory.progress import Bar, progress_bar
from beamfactory.training.halving import Rung
from beamfactory.trials import Trial

# The run folder holds the results, so Tune need not write its own logs.
_SETTINGS = {"TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1", "TUNE_DISABLE_SIGINT_HANDLER": "1"}
_RESTARTS = 3


class _Progress(tune.Callback):
    def __init__(self, bar: Bar) -> None:
        self._bar = bar

    def __getstate__(self) -> dict[str, Any]:
        """Tune pickles its callbacks for a restore that is never asked of it, and a bar holds a lock."""
        return {}

    def on_trial_complete(self, *_: Any, **__: Any) -> None:
        self._bar.advance()


def climb_on_tune(rung: Rung, trials: Sequence[Trial]) -> None:
    lanes = plan_lanes(nodes(), rung.outcome.study.resources.model_copy(update={"workers": 1}), len(trials))

    def climb(config: dict[str, int]) -> dict[str, float]:
        use_threads(lanes.cpus)
        return rung.climb(trials[config["trial"]], granted_device())

    with (
        patch.dict(os.environ, _SETTINGS),
        tempfile.TemporaryDirectory() as scratch,
        redirect_stdout(io.StringIO()),  # However quiet, Tune points users to its scratch folder.
        progress_bar(f"Trying at {rung.share:.0%}", len(trials)) as bar,
    ):
        results = tune.Tuner(
            tune.with_resources(climb, {"cpu": lanes.cpus, "gpu": lanes.gpus}),
            param_space={"trial": tune.grid_search(range(len(trials)))},
            tune_config=tune.TuneConfig(reuse_actors=True, max_concurrent_trials=lanes.count),
            run_config=tune.RunConfig(
                storage_path=scratch,
                verbose=0,
                callbacks=[_Progress(bar)],
                failure_config=tune.FailureConfig(max_failures=_RESTARTS),
            ),
        ).fit()
        for error in results.errors:
            raise getattr(error, "cause", error)
