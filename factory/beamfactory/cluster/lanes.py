"""A grid on Ray Train.

Starting a trainer costs seconds, as long as a small network takes to train. So there is one trainer, a lane,
for each set of resources, and each works through trials until none are left.
"""

import tempfile
import time
import traceback
import uuid
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import ray
import ray.train
import torch.distributed as dist
from ray.train.collective import broadcast_from_rank_zero
from ray.train.torch import TorchConfig

from beamfactory.cluster.capacity import Lanes, nodes, plan_lanes
from beamfactory.cluster.foreman import RESTARTS, Foreman
from beamfactory.cluster.session import is_embedded
from beamfactory.cluster.visibility import require_visible
from beamfactory.cluster.worker import granted_device, use_threads
from beamfactory.progress import Bar
from beamfactory.run_folder import RunFolder
from beamfactory.study import Resources
from beamfactory.training.trial import agreed, train_trial
from beamfactory.trials import Trial
from beamzoo.errors import BeamzooError

_POLL_SECONDS = 0.5


def train_trials(trials: Sequence[Trial], run: RunFolder, resources: Resources, bar: Bar) -> None:
    lanes = plan_lanes(nodes(), resources, len(trials))
    scaling = ray.train.ScalingConfig(
        num_workers=lanes.workers,
        use_gpu=lanes.gpus > 0,
        resources_per_worker={"CPU": lanes.cpus} | ({"GPU": lanes.gpus} if lanes.gpus else {}),
    )
    # Ray's own process group listens on every network interface, so it is used only where it is needed.
    backend = TorchConfig() if lanes.workers > 1 and not is_embedded() else None
    here = {"ray.io/node-id": ray.get_runtime_context().get_node_id()}
    actor: Any = ray.remote(Foreman)
    foreman = actor.options(num_cpus=0, label_selector=here, max_concurrency=lanes.count + 4).remote(
        len(trials)
    )
    # Checkpoints go straight to the run folder, so Ray Train's own folder need be seen only from this node.
    with tempfile.TemporaryDirectory(prefix="beamfactory-", ignore_cleanup_errors=True) as scratch:
        try:
            work = ray.put(partial(_work, foreman, trials, run, lanes, resources.checkpoint_seconds, scratch))
            fits = [
                foreman.fit.remote(lane, [work], scaling, backend, scratch) for lane in range(lanes.count)
            ]
            _follow(fits, foreman, bar)
        except ray.exceptions.RayError as error:
            cause = str(getattr(error, "cause", error)).strip()
            raise BeamzooError(
                f"Training stopped: its controller died, or its workers did {RESTARTS} times. {cause}"
            ) from error
        finally:
            ray.kill(foreman)


def _follow(fits: list[Any], foreman: Any, bar: Bar) -> None:
    while fits:
        done, fits = ray.wait(fits, num_returns=len(fits), timeout=_POLL_SECONDS)
        finished, bar.running, detail, failure = ray.get(foreman.status.remote())
        bar.show(finished, detail)
        if failure is not None:
            raise failure
        ray.get(done)


def _work(
    foreman: Any,
    trials: Sequence[Trial],
    run: RunFolder,
    lanes: Lanes,
    checkpoint_seconds: float,
    scratch: str,
    lane: int,
) -> None:
    use_threads(lanes.cpus)
    if lanes.workers > 1 and not dist.is_initialized():
        _meet_on_this_machine(Path(scratch))
    leads = ray.train.get_context().get_world_rank() == 0
    try:
        require_visible(run.path)
        while (index := agreed(lambda: ray.get(foreman.claim.remote(lane)))) is not None:
            described = 0.0
            for history in train_trial(trials[index], run, granted_device(), leads, checkpoint_seconds):
                if leads and history.best_epochs and time.monotonic() - described > _POLL_SECONDS:
                    foreman.describe.remote(
                        lane, f"epoch {history.epoch}, loss {history.validation_loss:.3g}"
                    )
                    described = time.monotonic()
            if leads:
                ray.get(foreman.finish.remote(lane))
    except Exception as error:
        # A lost peer is Ray Train's to restart. Any other error would only happen again.
        if dist.is_initialized() and isinstance(error, RuntimeError):
            raise
        error.add_note(traceback.format_exc())
        ray.get(foreman.fail.remote(error))


def _meet_on_this_machine(scratch: Path) -> None:
    context = ray.train.get_context()
    dist.init_process_group(
        "nccl" if granted_device().type == "cuda" else "gloo",
        init_method=(scratch / broadcast_from_rank_zero(uuid.uuid4().hex)).as_uri(),
        rank=context.get_world_rank(),
        world_size=context.get_world_size(),
    )
