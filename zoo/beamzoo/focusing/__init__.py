"""The one focusing that every beamformer, classical or learned, is built on."""

from beamzoo.focusing.channels import delay_and_sum, focus, focus_lines, focus_points, reduce_channels
from beamzoo.focusing.echoes import Echoes
from beamzoo.focusing.grids import default_grid
from beamzoo.focusing.lines import Lines, is_finely_swept
from beamzoo.focusing.points import Aperture, Points
from beamzoo.focusing.spatial_spectrum import beamspace
from beamzoo.focusing.timing import travel_times

__all__ = [
    "Aperture",
    "Echoes",
    "Lines",
    "Points",
    "beamspace",
    "default_grid",
    "delay_and_sum",
    "focus",
    "focus_lines",
    "focus_points",
    "is_finely_swept",
    "reduce_channels",
    "travel_times",
]
