"""Setting up a worker process."""

import numba
import ray
import torch


def use_threads(count: int) -> None:
    """Keep to the cores that Ray has granted."""
    torch.set_num_threads(count)
    numba.set_num_threads(min(count, numba.config.NUMBA_NUM_THREADS))  # type: ignore[attr-defined]
    # Adam's moments for dead units decay into denormals, which are many times slower.
    torch.set_flush_denormal(True)


def granted_device() -> torch.device:
    """The GPU that Ray has granted, if there is one and this build of torch can use it."""
    return torch.device("cuda" if ray.get_gpu_ids() and torch.cuda.is_available() else "cpu")
