"""Pretrained models: their stored format, their valid acquisitions, and where they are found."""

from typing import TYPE_CHECKING

from beamzoo.lazy import lazy_names

if TYPE_CHECKING:
    from beamzoo.models.config import ModelConfig as ModelConfig
    from beamzoo.models.loading import load as load
    from beamzoo.models.neural import NeuralBeamformer as NeuralBeamformer
    from beamzoo.models.search import catalogue as catalogue
    from beamzoo.models.search import find_model as find_model
    from beamzoo.models.search import list_models as list_models
    from beamzoo.models.search import models_for as models_for
    from beamzoo.models.search import pull as pull
    from beamzoo.models.stored import StoredModel as StoredModel
    from beamzoo.models.validity import AcquisitionRange as AcquisitionRange
    from beamzoo.models.weights import save_model as save_model

# Listing models needs neither Numba nor torch.
_HOMES = {
    "AcquisitionRange": "validity",
    "ModelConfig": "config",
    "NeuralBeamformer": "neural",
    "StoredModel": "stored",
    "catalogue": "search",
    "find_model": "search",
    "list_models": "search",
    "load": "loading",
    "models_for": "search",
    "pull": "search",
    "save_model": "weights",
}
__all__ = list(_HOMES)
__getattr__, __dir__ = lazy_names(__name__, _HOMES)
