"""Independent pieces of work on a cluster's GPUs, and on the cores that those leave free.

The GPUs' workers are actors that end with the work. The processes of ordinary tasks would live on, and keep
the GPU memory that training needs next.
"""

from collections import deque
from collections.abc import Sequence
from typing import Any

import ray
from upath import UPath

from beamfactory.cluster.capacity import Crew
from beamfactory.cluster.tasks import RETRIES, Job, do_job, on_a_core, result_of
from beamfactory.progress import Bar
from beamzoo.devices import AUTO, GPU, choose_device

# The cores wait this long for the GPUs' workers to start, or they would take all of a few long jobs.
_HEAD_START_SECONDS = 20


class _GpuWorker:
    def ready(self) -> None:
        pass

    def do(self, job: Job, folder: UPath, device: str) -> Any:
        return do_job(job, folder, device)


def require_working_gpu() -> None:
    """Ray may count a GPU that the node's build of torch cannot use."""
    task: Any = ray.remote(num_cpus=0, num_gpus=0.01, max_calls=1)(choose_device)
    result_of(task.remote(GPU))


def run_with_gpus(jobs: Sequence[Job], bar: Bar, folder: UPath, crew: Crew) -> list[Any]:
    """The jobs' results. A worker is given a job only when it is free, so the faster ones do more."""
    results: list[Any] = [None] * len(jobs)
    waiting = deque(range(len(jobs)))
    # Where cores can take over, a lost worker is not waited for.
    device, restarts = (AUTO, 0) if crew.cores else (GPU, RETRIES)
    options = {"num_gpus": crew.gpus, "max_restarts": restarts, "max_task_retries": restarts}
    actor: Any = ray.remote(_GpuWorker)
    workers = [actor.options(num_cpus=1, **options).remote() for _ in range(crew.workers)]
    # Each call's worker, or None for a core; and its job's number, or None while the worker starts.
    running: dict[Any, tuple[Any, int | None]] = {each.ready.remote(): (each, None) for each in workers}
    try:
        started, _ = ray.wait(list(running), num_returns=len(running), timeout=_HEAD_START_SECONDS)
        free: list[Any] = [None] * max(crew.cores - len(started), 0)
        while waiting or bar.running:
            ray.wait(list(running), timeout=0.25)
            for call in ray.wait(list(running), num_returns=len(running), timeout=0)[0]:
                worker, number = running.pop(call)
                if crew.cores and worker is not None and _died(call):
                    waiting.extend(() if number is None else [number])
                    free.insert(0, None)
                    continue
                result = result_of(call)
                if number is not None:
                    results[number] = result
                free.insert(0 if worker is None else len(free), worker)
            while free and waiting:
                worker, number = free.pop(), waiting.popleft()
                work = jobs[number], folder
                call = on_a_core.remote(*work) if worker is None else worker.do.remote(*work, device)
                running[call] = worker, number
            # An idle worker may hold the core that a last task is waiting for.
            while free and free[-1] is not None:
                ray.kill(free.pop())
            bar.running = sum(number is not None for _, number in running.values())
            bar.show(len(jobs) - len(waiting) - bar.running)
    finally:
        for call, (worker, _) in running.items():
            if worker is None:
                ray.cancel(call)
        for worker in workers:
            ray.kill(worker)
    return results


def _died(call: Any) -> bool:
    try:
        ray.get(call)
    except ray.exceptions.RayError as error:
        return not isinstance(error, ray.exceptions.RayTaskError)
    return False
