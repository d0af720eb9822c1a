"""Where the arithmetic runs: in the processor's own kernels, or as tensors on a GPU."""

import ctypes
import re
import sys
from functools import cache

from beamzoo.errors import InputError

AUTO, CPU, GPU = "auto", "cpu", "cuda"
_DRIVER = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"


def choose_device(request: object = AUTO) -> str:
    """`cpu`, `cuda` or `cuda:N`, from one of those, a `torch.device`, or `auto`: a GPU where there is one."""
    name = str(request).strip().lower()
    if name == CPU:
        return CPU
    if name == AUTO:
        return GPU if gpu_count() else CPU
    if not (match := re.fullmatch(rf"{GPU}(?::(\d+))?", name)):
        raise InputError(f"device must be auto, cpu, cuda or cuda:N, not {request!r}.")
    if int(match[1] or 0) >= (count := gpu_count()):
        found = f"only {count}" if count else "no GPU; it may be a build for the CPU alone"
        raise InputError(f"device={name} was asked for, but torch finds {found}.")
    return name


@cache
def gpu_count() -> int:
    try:
        # Importing torch takes longer than a classical image, so first see whether there is a driver.
        ctypes.CDLL(_DRIVER)
    except OSError:
        return 0
    import torch

    return torch.cuda.device_count()
