"""Publishing a model or a dataset as one whole, tagged version that is never overwritten."""

from beamfactory.publishing.targets import publish

__all__ = ["publish"]
