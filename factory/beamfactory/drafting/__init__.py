"""Writing a first study for the probe and sequence in a user's scan."""
