"""Independent pieces of work as Ray tasks."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import ray

from beamfactory.cluster.worker import use_threads
from beamfactory.progress import Bar

Job = partial[Any]


@ray.remote(num_cpus=1, max_retries=10)
def _run(job: Callable[[], None]) -> None:
    use_threads(1)
    job()


def run_tasks(jobs: Iterable[Job], bar: Bar) -> None:
    """Run jobs that store their own results. Only so many are queued at once, however many there are."""
    running: list[Any] = []

    def collect_one() -> None:
        done, running[:] = ray.wait(running)
        try:
            ray.get(done)
        except ray.exceptions.RayTaskError as error:
            raise error.cause from error
        bar.advance()

    for job in jobs:
        running.append(_run.remote(job))
        if len(running) >= 1000 + 4 * ray.cluster_resources().get("CPU", 0):
            collect_one()
    while running:
        collect_one()
