"""The neural beamformers that ship with beamzoo."""
