"""Fitting one network. Nothing here knows of Ray or Zarr."""
