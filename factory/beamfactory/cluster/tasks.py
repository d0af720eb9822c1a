"""Independent pieces of work as Ray tasks."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import ray
from upath import UPath

from beamfactory.cluster.visibility import require_visible
from beamfactory.cluster.worker import use_threads
from beamfactory.devices import working_on
from beamfactory.progress import Bar
from beamzoo.devices import CPU
from beamzoo.errors import BeamzooError

Job = partial[Any]

RETRIES = 10
# Queued beyond what can run, so that an autoscaler sees the demand.
_BACKLOG = 1000


def do_job(job: Job, folder: UPath, device: str) -> Any:
    require_visible(folder)
    use_threads(1)
    with working_on(device):
        return job()


@ray.remote(num_cpus=1, max_retries=RETRIES)
def on_a_core(job: Job, folder: UPath) -> Any:
    """Ray does not hide a node's GPUs from a task that asked for none."""
    return do_job(job, folder, CPU)


def run_tasks(jobs: Sequence[Job], bar: Bar, folder: UPath) -> list[Any]:
    """The results of jobs that work in `folder`. Only so many are queued at once, however many there are."""
    results: list[Any] = [None] * len(jobs)
    queued: dict[Any, int] = {}
    submitted = 0
    try:
        while submitted < len(jobs) or queued:
            cpus = int(ray.cluster_resources().get("CPU", 0))
            while submitted < len(jobs) and len(queued) < _BACKLOG + 4 * cpus:
                queued[on_a_core.remote(jobs[submitted], folder)] = submitted
                submitted += 1
            bar.running = min(cpus, len(queued))
            done, _ = ray.wait(list(queued), num_returns=min(len(queued), _BACKLOG // 2), timeout=0.25)
            for task in done:
                results[queued.pop(task)] = result_of(task)
            bar.show(submitted - len(queued))
    finally:
        for task in queued:
            ray.cancel(task)
    return results


def result_of(task: Any) -> Any:
    try:
        return ray.get(task)
    except ray.exceptions.RayTaskError as error:
        raise error.cause from error
    except ray.exceptions.RayError as error:
        cause = str(error).strip().splitlines()[0]
        raise BeamzooError(f"Ray gave up on a task, perhaps for want of memory: {cause}") from error
