"""The `beamzoo` command."""
