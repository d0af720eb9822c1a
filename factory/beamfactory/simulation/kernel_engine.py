"""The `Engine` of the processor: it lays out the Numba kernels' working space and calls them."""

import math
from collections.abc import Iterable

import numpy as np

from beamfactory.simulation import echo_kernels, sampling_kernels
from beamfactory.simulation.echo_kernels import Drive, Response, complex_vectors
from beamfactory.simulation.element_kernels import refine_table, sum_patches
from beamfactory.simulation.element_response import Table
from beamfactory.simulation.proxies import GROUP
from beamfactory.simulation.sampling_kernels import Gates
from beamfactory.simulation.vectors import BLOCK
from beamfactory.simulation.view import ResponsePlan
from beamfactory.simulation.windows import Windows, overlap_add, to_windows
from beamzoo.arrays import Array
from beamzoo.focusing.lanes import WIDTH


class KernelEngine:
    to_windows = staticmethod(to_windows)

    def tile_scale(self, elements: int) -> int:
        return 1

    def echo_spectra(
        self, send: ResponsePlan, listen: ResponsePlan, drive: Drive, amplitudes: Array, live: Array
    ) -> Array:
        sent = _response(send)
        returned = sent if listen is send else _response(listen)
        room = GROUP * math.ceil(listen.elements / GROUP)
        spectra = complex_vectors(len(drive.frequencies), len(live), room)
        echo_kernels.echo_spectra(
            sent, send.proxies, returned, listen.proxies, drive, amplitudes, live, spectra
        )
        return spectra

    def record(self, windows: Iterable[Windows], shape: tuple[int, int], first_sample: int = 0) -> Array:
        rf = np.zeros(shape, np.float32)
        for samples, starts in windows:
            overlap_add(samples, starts, first_sample, rf)
        return rf

    def field_spectra(self, send: ResponsePlan, drive: Drive) -> Array:
        spectra = np.empty((len(send.paths.delay), len(drive.delays), drive.frequencies.size), np.complex64)
        echo_kernels.field_spectra(_response(send), drive, spectra)
        return spectra

    def sample_echoes(
        self, plan: ResponsePlan, drive: Drive, gates: Gates, heard: Array, rows: Array, out: Array
    ) -> None:
        spaces = complex_vectors(*gates.when.shape), complex_vectors(BLOCK)
        sampling_kernels.sample_echoes(_response(plan), drive, gates, heard, *spaces, rows, out)


def _response(plan: ResponsePlan) -> Response:
    rows, bearings = plan.table.views.shape[1:]
    values = _tabulate(plan.table).reshape(-1, rows, bearings, 2, WIDTH)
    # An odd count keeps a block's scatterers from falling on the same cache sets.
    spaces = complex_vectors(bearings), complex_vectors(BLOCK, plan.paths.delay.shape[1] | 1)
    return Response(plan.paths, values, plan.rows, plan.row_weights, *spaces)


def _tabulate(table: Table) -> Array:
    """[band, view]"""
    views, terms = table.views.reshape(4, -1), np.empty_like(table.patches[:4])
    coarse = complex_vectors(table.medium.shape[1], views.shape[1])
    sum_patches(views, table.patches, table.shape, table.medium, table.soft_baffle, terms, coarse)
    if table.refinement is None:
        return coarse
    values = complex_vectors(len(table.refinement), views.shape[1])
    refine_table(coarse, np.ascontiguousarray(table.refinement.transpose(0, 2, 1)), values)
    return values
