"""The beamformers that need no training, by name."""

from typing import Any

from beamzoo.classical.base import ClassicalBeamformer
from beamzoo.classical.das import DAS
from beamzoo.classical.fdmas import FDMAS
from beamzoo.classical.gcf import GCF
from beamzoo.classical.mvdr import MVDR

CLASSICAL: dict[str, type[ClassicalBeamformer[Any]]] = {"das": DAS, "gcf": GCF, "mvdr": MVDR, "fdmas": FDMAS}
__all__ = ["CLASSICAL", "DAS", "FDMAS", "GCF", "MVDR"]
