"""The actor that owns a grid's trainers, so that killing it stops them all. It does not import torch."""

import os
from typing import Any

import ray
import ray.train
from ray.train.v2._internal.callbacks.datasets import DatasetsCallback
from ray.train.v2._internal.callbacks.placement_group_callback import PlacementGroupCleanerCallback
from ray.train.v2._internal.execution.callback import WorkerGroupCallback
from ray.train.v2.api.data_parallel_trainer import DataParallelTrainer

from beamfactory.cluster.queue import TrialQueue
from beamfactory.cluster.session import is_embedded

RESTARTS = 20
_DEFAULTS = {
    # At Ray's 2 s, a short grid mostly waits.
    "RAY_TRAIN_HEALTH_CHECK_INTERVAL_S": "0.5",
    # A busy or newly launched node can take longer than Ray's minute, and would then start over.
    "RAY_TRAIN_WORKER_GROUP_START_TIMEOUT_S": "900",
    # A process for each lane, whose warnings nothing here acts on.
    "RAY_TRAIN_ENABLE_PREEMPTION_WATCHER": "0",
}


class _NoRayData(WorkerGroupCallback):
    def before_init_train_context(self, workers: list[Any]) -> dict[str, list[Any]]:
        return {"dataset_shard_provider": [None] * len(workers)}


class _Trainer(DataParallelTrainer):
    def _create_default_callbacks(self) -> list[Any]:
        """Each one left out would start a process. The cleaner needs a real cluster's API server."""
        unused = (DatasetsCallback, PlacementGroupCleanerCallback) if is_embedded() else DatasetsCallback
        return [
            _NoRayData(),
            *(each for each in super()._create_default_callbacks() if not isinstance(each, unused)),
        ]


class Foreman(TrialQueue):
    def fit(
        self, lane: int, work: list[Any], scaling: ray.train.ScalingConfig, backend: Any, scratch: str
    ) -> None:
        """Run one lane. `work` holds a reference to its function, which only the workers unpack."""
        os.environ.update({name: os.environ.get(name, value) for name, value in _DEFAULTS.items()})
        _Trainer(
            lambda: ray.get(work[0])(lane),
            backend_config=backend,
            scaling_config=scaling,
            run_config=ray.train.RunConfig(
                name=f"lane-{lane}",
                storage_path=scratch,
                failure_config=ray.train.FailureConfig(max_failures=RESTARTS),
            ),
        ).fit()
