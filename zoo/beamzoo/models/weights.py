"""Writing a model folder, and building its network again. Weights are safetensors: nothing is unpickled."""

import hashlib
import os
from pathlib import Path
from typing import Any

import safetensors.torch
import torch

from beamzoo.atomic import replacing
from beamzoo.errors import InputError
from beamzoo.models.config import CONFIG_FILE, MAX_BYTES, WEIGHTS_FILE, ModelConfig, read_weights
from beamzoo.models.neural import NeuralBeamformer
from beamzoo.plugins import find_plugin

FAMILY_GROUP = "beamzoo.families"
MAX_NETWORK_VALUES = MAX_BYTES[WEIGHTS_FILE] // 2
_SCALINGS = (torch.Tensor.mul, torch.Tensor.mul_, torch.Tensor.div, torch.Tensor.div_)


def find_family(name: str) -> type[NeuralBeamformer]:
    """The installed family of this name."""
    family: type[NeuralBeamformer] = find_plugin(FAMILY_GROUP, name, "model family")
    return family


def save_model(model: NeuralBeamformer, folder: str | os.PathLike[str], **about: Any) -> ModelConfig:
    """Write `model` into a new or empty folder, whole or not at all.

    `about` gives `name`, `valid_for` (default: the model's own), `scores`, `license`, `authors` and `study`.
    """
    state = model.network.state_dict()
    _check_finite(state, model.name)
    weights = safetensors.torch.save({key: _compact(tensor) for key, tensor in state.items()})
    described = {
        "name": model.name,
        "family": model.family,
        "architecture": model.architecture.model_dump(mode="json"),
        "valid_for": model.valid_for,
        "weights_sha256": hashlib.sha256(weights).hexdigest(),
        "weights_bytes": len(weights),
        "parameters": sum(parameter.numel() for parameter in model.network.parameters()),
    }
    config = ModelConfig.parse(described | about, f"Saving {model.name}")
    with replacing(folder) as draft:
        draft.mkdir()
        (draft / WEIGHTS_FILE).write_bytes(weights)
        (draft / CONFIG_FILE).write_bytes(
            config.model_dump_json(indent=2, exclude_none=True).encode() + b"\n"
        )
    return config


def build_model(config: ModelConfig, folder: Path, **options: Any) -> NeuralBeamformer:
    """The beamformer that `config` describes, with the weights in `folder`."""
    family = find_family(config.family)
    architecture = family.Architecture.parse(config.architecture, f"{config.name}: architecture")
    try:
        state = safetensors.torch.load(read_weights(config, folder))
    except (safetensors.SafetensorError, KeyError) as error:
        raise InputError(
            f"{config.name}: {WEIGHTS_FILE} is not a usable safetensors file ({error})."
        ) from None
    with torch.device("meta"), _SkipInitialisation():
        _check_shapes(family.build_network(architecture), state, config.name)
    _check_finite(state, config.name)
    with torch.random.fork_rng(devices=[]):  # Loading must not disturb the caller's random numbers.
        network = family.build_network(architecture)
    network.load_state_dict(state)
    model = family(
        architecture, network.eval().requires_grad_(False), config.valid_for, config.name, **options
    )
    model.config = config
    return model


class _SkipInitialisation(torch.overrides.TorchFunctionMode):
    """On the meta device, drawing and scaling initial weights imports torch's compiler: a second's work."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        scaling = func in _SCALINGS and args[0].is_floating_point() and isinstance(args[-1], int | float)
        if scaling or func in (torch.Tensor.normal_, torch.nn.init.normal_):
            return args[0] if args else kwargs["tensor"]
        if func is torch.randn and "generator" not in kwargs:
            return torch.empty(*args, **kwargs)
        return func(*args, **kwargs)


def _compact(tensor: torch.Tensor) -> torch.Tensor:
    """A copy in 16 bits, unless its values are too large or too small for them."""
    exact = tensor.detach().cpu().clone(memory_format=torch.contiguous_format)
    if not exact.is_floating_point():
        return exact
    half = exact.half()
    return half if torch.dist(half.double(), exact.double()) <= 1e-3 * exact.double().norm() else exact


def _check_finite(state: dict[str, torch.Tensor], name: str) -> None:
    for key, tensor in state.items():
        if not tensor.isfinite().all():
            raise InputError(f"{name}: the weights {key!r} hold NaN or infinity.")


def _check_shapes(outline: torch.nn.Module, state: dict[str, torch.Tensor], name: str) -> None:
    def layout(tensor: torch.Tensor | None) -> str:
        if tensor is None:
            return "absent"
        reals = tensor.dtype in (torch.float16, torch.bfloat16, torch.float32, torch.float64)
        return f"{'real' if reals else tensor.dtype} {tuple(tensor.shape)}"

    expected = outline.state_dict()
    for key in sorted(expected.keys() | state.keys()):
        stored, needed = layout(state.get(key)), layout(expected.get(key))
        if stored != needed:
            raise InputError(
                f"{name}: the weights do not match the architecture: {key!r} is {stored} "
                f"in {WEIGHTS_FILE} and {needed} in the network."
            )
    # Buffers that are computed and not stored are bounded by no file.
    values = sum(tensor.numel() for tensor in (*outline.parameters(), *outline.buffers()))
    if values > MAX_NETWORK_VALUES:
        raise InputError(f"{name}: the network holds {values:,} values; the limit is {MAX_NETWORK_VALUES:,}.")
