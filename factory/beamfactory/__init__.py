"""Make ultrasound beamformers: simulate, store, train, select and publish."""
