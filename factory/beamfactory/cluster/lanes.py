"""A grid on Ray Train.

Starting a trainer costs seconds, as long as a small network takes to train. So there is one trainer, a lane,
for each set of resources, and each works through trials until none are left.
"""

import logging
import uuid
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import partial
from typing import Any

import ray
import ray.train
import torch.distributed as dist
from ray.train.backend import Backend
from ray.train.torch import TorchConfig, TorchTrainer, get_device

from beamfactory.cluster.queue import TrialQueue
from beamfactory.cluster.worker import use_threads
from beamfactory.progress import Bar
from beamfactory.run_folder import RunFolder
from beamfactory.study import Resources
from beamfactory.training.trial import train_trial
from beamfactory.trials import Trial
from beamzoo.errors import BeamzooError

_RESTARTS = 20


@dataclass
class _NoProcessGroup(TorchConfig):
    """One worker needs no process group, whose store would listen on every network interface."""

    @property
    def backend_cls(self) -> type[Backend]:
        return Backend


def train_trials(trials: Sequence[Trial], run: RunFolder, resources: Resources, bar: Bar) -> None:
    available = ray.cluster_resources()
    gpus = resources.gpus if resources.gpus is not None else 0.25 * ("GPU" in available)
    slots = min(
        available.get("CPU", 0) // (resources.cpus or 1), available.get("GPU", 0) // gpus if gpus else 1e9
    )
    lanes = min(len(trials), resources.parallel_trials or max(1, int(slots) // resources.workers))
    # With fewer trials than cores, each takes more of the smallest node's cores.
    smallest = min(
        node["Resources"]["CPU"] for node in ray.nodes() if node["Alive"] and "CPU" in node["Resources"]
    )
    cpus = resources.cpus or max(1, int(smallest // (lanes * resources.workers)))
    scaling = ray.train.ScalingConfig(
        num_workers=resources.workers,
        use_gpu=gpus > 0,
        resources_per_worker={"CPU": cpus} | ({"GPU": gpus} if gpus else {}),
    )
    here = {"ray.io/node-id": ray.get_runtime_context().get_node_id()}
    queue: Any = ray.remote(num_cpus=0, label_selector=here)(TrialQueue).remote(len(trials))
    logging.getLogger("ray.train").setLevel(logging.ERROR)
    pool = ThreadPoolExecutor(lanes)
    try:
        fits = [
            pool.submit(_fit, partial(_work, lane, queue, trials, run, cpus), scaling, run)
            for lane in range(lanes)
        ]
        _follow(fits, queue, bar)
    finally:
        # After a failure the other lanes are not waited for: they end with the session.
        pool.shutdown(wait=False)


def _fit(work: partial[None], scaling: ray.train.ScalingConfig, run: RunFolder) -> None:
    TorchTrainer(
        lambda: work(),
        torch_config=TorchConfig() if scaling.num_workers != 1 else _NoProcessGroup(),
        scaling_config=scaling,
        run_config=ray.train.RunConfig(
            name=f"lane-{uuid.uuid4().hex[:8]}",
            storage_path=str(run.scratch),
            failure_config=ray.train.FailureConfig(max_failures=_RESTARTS),
        ),
    ).fit()


def _follow(fits: list[Future[None]], queue: Any, bar: Bar) -> None:
    while True:
        done, running = wait(fits, timeout=1.0)
        finished, detail, failure = ray.get(queue.status.remote())
        bar.show(finished, detail)
        if failure is not None:
            raise failure
        for fit in done:
            if fit.exception():
                raise BeamzooError(f"Training workers died {_RESTARTS} times. Last cause: {fit.exception()}")
        if not running:
            return


def _work(lane: int, queue: Any, trials: Sequence[Trial], run: RunFolder, cpus: int) -> None:
    use_threads(cpus)
    leads = ray.train.get_context().get_world_rank() == 0
    while (index := ray.get(queue.claim.remote(lane))) is not None:
        try:
            for history in train_trial(trials[index], run, get_device(), writes=leads):
                if leads and history.best_epochs:
                    queue.describe.remote(lane, f"epoch {history.epoch}, loss {history.validation_loss:.3g}")
        except Exception as error:
            # A lost peer is Ray Train's to restart. Any other error would only happen again.
            if dist.is_initialized() and isinstance(error, RuntimeError):
                raise
            ray.get(queue.fail.remote(error))
            return
        if leads:
            ray.get(queue.finish.remote(lane))
        if dist.is_initialized():
            dist.barrier()
