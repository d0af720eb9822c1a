"""Names for array types, and the few steps in which NumPy's arrays and torch's tensors differ."""

import sys
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from beamzoo.devices import CPU

Array: TypeAlias = NDArray[Any]
Values: TypeAlias = Any  # A NumPy array on the CPU, a tensor on a GPU.


def is_tensor(values: object) -> bool:
    return "torch" in sys.modules and isinstance(values, sys.modules["torch"].Tensor)


def library_of(*values: object) -> Any:
    """`torch` if any of `values` is a tensor, or else `numpy`."""
    return sys.modules["torch"] if any(map(is_tensor, values)) else np


def to_device(array: Array, device: Any) -> Values:
    """`array` as `device` computes with it: itself on the CPU, a tensor elsewhere. This does not wait."""
    if str(device) == CPU:
        return array
    import torch

    return torch.from_numpy(np.require(array, requirements=("C", "W"))).to(device, non_blocking=True)


def from_tensor(tensor: Any) -> Values:
    """The inverse of `torch.as_tensor`: a tensor on a GPU stays there."""
    return tensor.numpy() if tensor.device.type == CPU else tensor


def to_host(values: Values) -> Array:
    array: Array = values.contiguous().cpu().numpy() if is_tensor(values) else values
    return array
