"""Linear pulse-echo simulation by spatial impulse responses. See docs/simulator.md."""

from beamfactory.simulation.effects import add_noise, add_reverberation
from beamfactory.simulation.medium import Medium, PhaseScreen
from beamfactory.simulation.pulse import Pulse
from beamfactory.simulation.scanner import Scanner, beam_pattern, point_responses, simulate_scan
from beamfactory.simulation.scatterers import Scatterers

__all__ = [
    "Medium",
    "PhaseScreen",
    "Pulse",
    "Scanner",
    "Scatterers",
    "add_noise",
    "add_reverberation",
    "beam_pattern",
    "point_responses",
    "simulate_scan",
]
