"""The thin layer that runs work on Ray."""
