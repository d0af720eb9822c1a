"""Setting up a worker process."""

import numba
import torch


def use_threads(count: int) -> None:
    """Keep to the cores that Ray has granted."""
    torch.set_num_threads(count)
    numba.set_num_threads(min(count, numba.config.NUMBA_NUM_THREADS))
    # Adam's moments for dead units decay into denormals, which are many times slower.
    torch.set_flush_denormal(True)
