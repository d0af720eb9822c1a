"""Where the arithmetic runs: in the processor's own kernels, or as tensors on a GPU."""

import ctypes
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from beamzoo.errors import InputError

AUTO, CPU, GPU = "auto", "cpu", "cuda"
_DRIVER = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"
_cpu_only_blocks: list[None] = []


def choose_device(request: object = AUTO) -> str:
    """`cpu`, `cuda` or `cuda:N`, from one of those, a `torch.device`, or `auto`: a GPU where there is one."""
    name = str(request).strip().lower()
    if name == CPU:
        return CPU
    if name == AUTO:
        return GPU if not _cpu_only_blocks and gpu_count() else CPU
    if not (match := re.fullmatch(rf"{GPU}(?::(\d+))?", name)):
        raise InputError(f"device must be auto, cpu, cuda or cuda:N, not {request!r}.")
    if int(match[1] or 0) >= (count := gpu_count()):
        found = f"only {count}" if count else "no GPU; it may be a build for the CPU alone"
        raise InputError(f"device={name} was asked for, but torch finds {found}.")
    return name


@contextmanager
def cpu_by_default() -> Iterator[None]:
    """While the block lasts, `auto` means the CPU in every thread of this process."""
    # CUDA_VISIBLE_DEVICES would be ignored once CUDA has started, and child processes would inherit it.
    _cpu_only_blocks.append(None)
    try:
        yield
    finally:
        _cpu_only_blocks.pop()


@cache
def gpu_count() -> int:
    try:
        # Importing torch takes longer than a classical image, so first see whether there is a driver.
        ctypes.CDLL(_DRIVER)
    except OSError:
        return 0
    import torch

    # The count alone includes GPUs whose driver is too old for this build of torch.
    return torch.cuda.device_count() if torch.cuda.is_available() else 0


def at_once(count: int, device: object) -> int:
    """The size of a piece of work: `count` fits the processor's cache, but a GPU would idle on so little."""
    return count if str(device) == CPU else 16 * count


@contextmanager
def computing_on(device: str) -> Iterator[None]:
    """Inference on a GPU as precise as on the CPU, which has no TF32 and sums bfloat16 in float32."""
    if device == CPU:
        yield
        return
    import torch

    products, convolutions = torch.backends.cuda.matmul, torch.backends.cudnn.conv  # type: ignore[attr-defined]
    wanted = (
        (products, "fp32_precision", "ieee"),
        (convolutions, "fp32_precision", "ieee"),
        (products, "allow_bf16_reduced_precision_reduction", False),
    )
    before = [(owner, name, getattr(owner, name)) for owner, name, _ in wanted]
    try:
        for setting in wanted:
            setattr(*setting)
        with torch.inference_mode():
            yield
    except torch.OutOfMemoryError as error:
        raise MemoryError(f"The GPU ({device}) is full; free it, or use device=cpu.") from error
    finally:
        for setting in before:
            setattr(*setting)
