"""Where things lie in a scene that is centred on the array's axis."""

from beamzoo.metrics import Box, Disc, Region


def box_around(depth: float, unit: float, half_width: float, half_height: float) -> Box:
    """The half sizes are multiples of `unit`. The box stops short of the array."""
    across, down = half_width * unit, half_height * unit
    return Box(-across, across, max(depth - down, unit / 2), depth + down)


def cyst_regions(depth: float, radius: float) -> tuple[Region, Region]:
    """The lesion is the inner 80% of the radius; the background lies beyond 120%, at the same depths."""
    return Disc(0, depth, 0.8 * radius), box_around(depth, radius, 2.4, 0.8) - Disc(0, depth, 1.2 * radius)
