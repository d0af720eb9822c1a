"""Setting up a worker process."""

from contextlib import ExitStack

import numba
import ray
import torch

from beamfactory.devices import working_on
from beamzoo.devices import CPU, choose_device

_FOR_GOOD = ExitStack()


def use_threads(count: int) -> None:
    """Keep to the cores that Ray has granted."""
    torch.set_num_threads(count)
    numba.set_num_threads(min(count, numba.config.NUMBA_NUM_THREADS))  # type: ignore[attr-defined]
    # Adam's moments for dead units decay into denormals, which are many times slower.
    torch.set_flush_denormal(True)


def granted_device() -> torch.device:
    """The GPU that Ray has granted this actor, if torch can use it. From here on `auto` means the same."""
    if choose_device() != CPU and not ray.get_gpu_ids():
        _FOR_GOOD.enter_context(working_on(CPU))
    return torch.device(choose_device())
