"""What does a tile's arithmetic, once the rig has planned it: Numba kernels, or tensors on a GPU."""

from collections.abc import Iterable
from functools import cache
from typing import Any, Protocol

from beamfactory.simulation.echo_kernels import Drive
from beamfactory.simulation.kernel_engine import KernelEngine
from beamfactory.simulation.sampling_kernels import Gates
from beamfactory.simulation.view import ResponsePlan
from beamfactory.simulation.windows import Windows
from beamzoo.arrays import Array
from beamzoo.devices import CPU


class Engine(Protocol):
    """Every `Array` is NumPy's. Echo spectra and windows stay in the engine's own form, on its device."""

    def tile_scale(self, elements: int) -> int:
        """How many times larger than the processor's a tile should be."""

    def echo_spectra(
        self, send: ResponsePlan, listen: ResponsePlan, drive: Drive, amplitudes: Array, live: Array
    ) -> Any:
        """The sum of all echoes, at least on the `live` run of each transmit's elements."""

    def to_windows(
        self, spectra: Any, receivers: Array, first_bin: int, period: int, starts: Array
    ) -> Windows:
        """From echo spectra, adding the elements in receivers[transmit, channel, :]."""

    def record(self, windows: Iterable[Windows], shape: tuple[int, int], first_sample: int = 0) -> Array:
        """Their sum [signal, sample], which begins at `first_sample`. What falls outside it is dropped."""

    def field_spectra(self, send: ResponsePlan, drive: Drive) -> Array:
        """The spectrum [scatterer, transmit, frequency] of the wave that reaches each scatterer."""

    def sample_echoes(
        self, plan: ResponsePlan, drive: Drive, gates: Gates, heard: Array, rows: Array, out: Array
    ) -> None:
        """Fill out[rows][scatterer, channel, group, lane], which is zero, with the sum over transmits.

        Only the groups of times that are `heard` [block, channel, group, transmit] count.
        """


@cache
def engine_on(device: str) -> Engine:
    """For a name that `choose_device` gave."""
    if device == CPU:
        return KernelEngine()
    # Importing torch takes longer than most scans.
    from beamfactory.simulation.tensor_engine import TensorEngine

    return TensorEngine(device)
