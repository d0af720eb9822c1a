"""The network's own pixels, and the delayed channels on them in a compact form."""

import numpy as np

from beamzoo.acquisition import Acquisition
from beamzoo.arrays import Array, Values, library_of, to_device
from beamzoo.focusing import Echoes, Lines, Points, beamspace
from beamzoo.focusing.points import FIRST, LAST
from beamzoo.focusing.spatial_spectrum import bin_phase

# MVDR's image of a point is little more than half a wavelength wide, and coarser lines would widen it.
LINES_PER_ELEMENT = 4
ROW_STEP = 0.5  # wavelengths


def lattice_lines(acquisition: Acquisition) -> Lines:
    return Lines.of(acquisition, acquisition.probe.pitch / acquisition.wavelength / LINES_PER_ELEMENT)


def plane_count(orders: int) -> int:
    return 2 * (2 * orders + 1) + 2


def channel_planes(echoes: Echoes, points: Points, orders: int) -> Values:
    """[plane, line, row], divided by `echoes.scale`.

    The planes are the real parts of the aperture's DFT bins -`orders` to `orders`, their imaginary parts, the
    root of the channels' summed power and, not divided, the number of channels.
    """
    beams, norm = beamspace(echoes, points, orders)
    library = library_of(norm)
    planes = library.empty((plane_count(orders), *norm.shape), dtype=norm.dtype, device=norm.device)
    bins = len(beams)
    for source, target in ((beams.real, planes[:bins]), (beams.imag, planes[bins:-2]), (norm, planes[-2])):
        library.multiply(source, 1 / echoes.scale, out=target)
    planes[-1] = to_device(points.count, echoes.device)
    return planes


def channel_factors(coefficients: Array, line: Points) -> Array:
    """One line's factors [row, element], from their coefficients [bin, row] on each point's own aperture."""
    first, last = (line.unpack(line.blocks[:, :, field]).T for field in (FIRST, LAST))
    _, turns = bin_phase(1, np.arange(line.slots), first, last)
    orders = np.arange(len(coefficients)) - len(coefficients) // 2
    factors: Array = np.einsum(
        "br,bre->re", coefficients, np.exp(-2j * np.pi * orders[:, None, None] * turns)
    )
    return factors
