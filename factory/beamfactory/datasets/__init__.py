"""Recipes for examples, and the Zarr stores that hold them."""
