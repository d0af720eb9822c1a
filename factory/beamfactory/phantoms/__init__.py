"""Scenes with a known echogenicity, and the scatterers that stand for them. See docs/simulator.md."""

from beamfactory.phantoms.phantom import Phantom, Target
from beamfactory.phantoms.pictures import picture
from beamfactory.phantoms.resolution import ResolutionCell, resolution_cell
from beamfactory.phantoms.shapes import Lesion, cysts, gradient, lesions, points, speckle
from beamfactory.phantoms.tissue import tissue

__all__ = [
    "Lesion",
    "Phantom",
    "ResolutionCell",
    "Target",
    "cysts",
    "gradient",
    "lesions",
    "picture",
    "points",
    "resolution_cell",
    "speckle",
    "tissue",
]
