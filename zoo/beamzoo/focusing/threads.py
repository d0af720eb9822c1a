"""Run kernels side by side on plain threads.

Numba's own parallel mode starts an OpenMP pool, which resets torch's thread count and spins against it.
"""

import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import numba

Task = TypeVar("Task")


def thread_count() -> int:
    """The smallest of NUMBA_NUM_THREADS (by default, the cores) and torch's count or OMP_NUM_THREADS."""
    cores: int = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
    if "torch" in sys.modules:
        return min(cores, int(sys.modules["torch"].get_num_threads()))
    requested = os.environ.get("OMP_NUM_THREADS", "")
    return min(cores, int(requested) or cores) if requested.isdecimal() else cores


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool a process, since a forked child does not inherit threads."""
    return ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="beamzoo")


def run_all(work: Callable[[Task], None], tasks: Sequence[Task]) -> None:
    waiting = iter(tasks)

    def drain() -> None:
        for task in waiting:
            work(task)

    helpers = [_pool(os.getpid()).submit(drain) for _ in range(min(thread_count(), len(tasks)) - 1)]
    try:
        drain()
    finally:
        for _ in waiting:  # After an error or Ctrl-C, leave the helpers nothing more to start.
            pass
    for helper in helpers:
        if not helper.cancel():
            helper.result()
