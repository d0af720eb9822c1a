"""The `gpu` fixture: a real GPU where there is one, otherwise a stand-in that is as strict as one.

The stand-in computes on the CPU. As on a GPU, its tensors mix with no CPU tensor other than a single
number or an index, and reach NumPy only through `.cpu()`. It has no backward pass.

It borrows torch's `lazy` device, which has no kernels until someone registers them. Unlike a dispatch mode
that holds in every thread, and unlike PrivateUse1 it can be undone and does not become the accelerator.
"""

from collections import Counter
from contextlib import contextmanager, nullcontext
from functools import cache
from unittest.mock import patch

import pytest

NAME = "lazy"

# What crossed between host and stand-in in this test: bytes "up", bytes "down", and "syncs", the times
# that the host had to wait. "ops" counts operations, each of which would be a kernel launch or a view.
traffic = Counter()
_autocast = [nullcontext]  # The last is in force.


@pytest.fixture
def gpu(monkeypatch):
    """A name to pass as `device=`. While the fixture lasts, `auto` chooses that device too."""
    from beamzoo import devices

    if devices.gpu_count():
        yield "cuda"
        return

    monkeypatch.setattr(devices, "GPU", NAME)
    monkeypatch.setattr(devices, "gpu_count", lambda: 1)
    with stand_in():
        yield NAME


@contextmanager
def stand_in():
    import torch

    traffic.clear()
    aten = torch.ops.aten
    makers = (
        *(aten.empty.memory_format, aten.empty_strided.default, aten.scalar_tensor.default),
        *(aten.zeros.default, aten.ones.default, aten.full.default, aten.eye.default, aten.eye.m),
        *(aten.arange.default, aten.arange.start, aten.arange.start_step, aten.linspace.default),
        *(aten.rand.default, aten.randn.default, aten.fft_fftfreq.default, aten.fft_rfftfreq.default),
    )

    def maker(op):
        return lambda *args, **kwargs: _tensor_type()(op(*args, **kwargs | {"device": "cpu"}))

    def copy_from(source, target, non_blocking=False):
        return _tensor_type().__torch_dispatch__(aten.copy_.default, (), (target, source))

    @contextmanager
    def autocast(device_type, *args, real=torch.autocast, **kwargs):
        """Torch has none for this device, so each operation goes through the CPU's."""
        if device_type != NAME:
            with real(device_type, *args, **kwargs):
                yield
            return
        _autocast.append(lambda: real("cpu", *args, **kwargs))
        try:
            yield
        finally:
            _autocast.pop()

    with torch.library._scoped_library("aten", "IMPL") as library, patch.object(torch, "autocast", autocast):
        for op in makers:
            library.impl(op, maker(op), "Lazy")
        library.impl(aten._copy_from.default, copy_from, "Lazy")
        yield NAME


@cache
def _tensor_type():
    """Made on first use, so that loading this plugin does not import torch."""
    import torch
    from torch.utils._pytree import tree_leaves, tree_map_only

    aten = torch.ops.aten
    indexing = {aten.index.Tensor, aten.index_put.default, aten.index_put_.default}
    indexing |= {aten._index_put_impl_.default}
    transfers = {aten._to_copy.default, aten.copy_.default, aten.to.dtype_layout, aten.to.device}
    waiting = {aten._local_scalar_dense.default, aten.nonzero.default, aten.masked_select.default}
    waiting |= {aten.item.default, aten.is_nonzero.default, aten.equal.default}

    class StandInTensor(torch.Tensor):
        __torch_function__ = torch._C._disabled_torch_function_impl

        @staticmethod
        def __new__(cls, held):
            # An ordinary tensor even in inference mode, where views of it could otherwise not be made.
            with torch.inference_mode(False):
                self = torch.Tensor._make_wrapper_subclass(
                    cls, held.shape, held.stride(), held.storage_offset(), dtype=held.dtype, device=NAME
                )
            self.held = held.resolve_conj().resolve_neg()  # the wrapper cannot carry those lazy flags
            return self

        def __repr__(self):
            return f"StandInTensor({self.held!r})"

        def numpy(self, *, force=False):
            if force:
                return self.cpu().numpy(force=True)
            raise TypeError(f"can't convert {NAME} device type tensor to numpy. Use Tensor.cpu() first.")

        def tolist(self):
            return self.cpu().tolist()

        @classmethod
        def __torch_dispatch__(cls, op, types, args=(), kwargs=None):
            kwargs = kwargs or {}
            if op is aten._has_compatible_shallow_copy_type.default:
                return False  # so that `Module.to` replaces parameters and does not graft onto them
            if op._can_decompose() and op.name().startswith(("aten::to.", "aten::type_as")):
                return op.decompose(*args, **kwargs)  # inference mode hands these over whole
            checked = (args[0], args[2:]) if op in indexing else (args, kwargs)
            tensors = [each for each in tree_leaves(checked) if isinstance(each, torch.Tensor)]
            strays = [each for each in tensors if not isinstance(each, cls)]
            writes_to_host = op._schema.is_mutable and not isinstance(kwargs.get("out", args[0]), cls | list)
            if op not in transfers and (writes_to_host or any(each.ndim for each in strays)):
                raise RuntimeError(f"Expected all tensors to be on the same device, but {op} also got cpu.")

            leaving = "device" in kwargs and kwargs["device"] and kwargs["device"].type == "cpu"
            masked = op in indexing and any(i is not None and i.dtype == torch.bool for i in args[1])
            traffic["ops"] += 1
            if op in transfers and (leaving or writes_to_host):
                traffic.update(down=tensors[-1].nbytes, syncs=1)
            elif op in transfers and strays:
                traffic.update(up=strays[0].nbytes)
            elif op in waiting or masked:
                traffic.update(syncs=1)

            given = {id(each.held): each for each in tree_leaves((args, kwargs)) if isinstance(each, cls)}
            if kwargs.get("device"):
                kwargs = kwargs | {"device": torch.device("cpu")}
            args, kwargs = tree_map_only(cls, lambda each: each.held, (args, kwargs))
            # Lazy conjugation is switched off here, but the operation may rely on it within.
            with torch._C._SetExcludeDispatchKeyGuard(torch._C.DispatchKey.Conjugate, False), _autocast[-1]():
                result = op(*args, **kwargs)
            if leaving or writes_to_host:
                return result
            return tree_map_only(
                torch.Tensor, lambda each: given[id(each)] if id(each) in given else cls(each), result
            )

    return StandInTensor
