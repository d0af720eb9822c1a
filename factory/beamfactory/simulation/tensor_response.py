"""An aperture's one-way response to a tile, as tensors on a GPU."""

import math
from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn import functional

from beamfactory.simulation.element_response import Table, patch_terms, patch_wave, path_factor
from beamfactory.simulation.proxies import CLUSTER, NO_PROXIES
from beamfactory.simulation.vectors import scaled, turn
from beamfactory.simulation.view import ResponsePlan
from beamzoo.arrays import to_device

# In the largest temporary: enough to dwarf the cost of launching an operation. About six exist at once.
VALUES_AT_ONCE = 2**24


def pieces(count: int, values_each: int, multiple: int = 1) -> Iterator[slice]:
    step = multiple * max(VALUES_AT_ONCE // (values_each * multiple), 1)
    return (slice(start, min(start + step, count)) for start in range(0, count, step))


def delayed(frequencies: Tensor, delay: Tensor) -> Tensor:
    """[frequency, *delay.shape]: the spectrum of an impulse at each time."""
    return torch.complex(*turn(-frequencies.view(-1, *[1] * delay.ndim), delay))


class TensorResponse:
    """Scatterers are taken a `part` at a time, which must start at a cluster's first."""

    def __init__(self, plan: ResponsePlan, frequencies: Tensor) -> None:
        device, self._frequencies = frequencies.device, frequencies
        self._delay, self._bearing, *self._gains = (to_device(each, device) for each in plan.paths)
        self._rows = to_device(plan.rows.T * plan.table.views.shape[2], device)
        self._row_weights = to_device(plan.row_weights.T, device)
        self._table = torch.view_as_real(_tabulate(plan.table, device)).flatten(1)
        proxies, elements = plan.proxies, plan.elements
        parts = proxies.weights[:, :elements].transpose(0, 2, 1), proxies.delay, proxies.gain
        self._proxies = None if proxies is NO_PROXIES else [to_device(each, device) for each in parts]
        # The values for each scatterer and frequency in the larger of `spectra` and `carriers`.
        self.width = self._delay.shape[1] * (math.ceil(elements / CLUSTER) if self._proxies else 1)

    def spectra(self, part: slice) -> Tensor:
        """[frequency, scatterer, element or proxy]"""
        lower = self._rows[part, None] + self._bearing[part, :, None]
        nodes = torch.cat([lower, lower + 1], 2)
        weights = torch.cat([self._row_weights[part, None] * gain[part, :, None] for gain in self._gains], 2)
        # One operation reads, weights and adds the table's rows, with no temporary for each.
        blend = functional.embedding_bag(
            nodes.flatten(0, 1), self._table, per_sample_weights=weights.flatten(0, 1), mode="sum"
        )
        values = torch.view_as_complex(blend.view(*nodes.shape[:2], -1, 2))
        return delayed(self._frequencies, self._delay[part]).mul_(values.permute(2, 0, 1))

    def carriers(self, part: slice) -> Tensor | None:
        """[frequency, cluster x proxy, element]: between the proxies, if there are any, and the elements."""
        if self._proxies is None:
            return None
        weights, delay, gain = (each[part.start // CLUSTER : part.stop // CLUSTER] for each in self._proxies)
        carried: Tensor = delayed(self._frequencies, delay)[:, :, None] * (weights * gain[:, None])
        return carried.flatten(1, 2)


def _tabulate(table: Table, device: torch.device) -> Tensor:
    """[view, frequency]"""
    views = to_device(table.views.reshape(4, -1, 1), device)
    patches, count = to_device(table.patches, device), table.patches.shape[1]
    turns, dispersion, nepers = to_device(table.medium.reshape(3, -1), device)
    sums = []
    for part in pieces(views.shape[1], count * len(turns)):
        terms = patch_terms(views[:, part], patches, slice(None), table.shape, table.soft_baffle)
        real, imaginary = scaled(*patch_wave(turns, [term[..., None] for term in terms]))
        sums.append(torch.complex(real.sum(1), imaginary.sum(1)))
    values = torch.cat(sums) * torch.complex(*path_factor(turns, dispersion, nepers, views[3]))
    if table.refinement is not None:
        values = values @ to_device(table.refinement, device).flatten(0, 1).T.to(values.dtype)
    return values
