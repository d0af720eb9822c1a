"""Finding models by name or address. Nothing here imports torch or fetches weights."""

import os
import re
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path
from typing import Any

from beamzoo.acquisition import Acquisition
from beamzoo.errors import BeamzooError, InputError, unknown_name
from beamzoo.models import repository
from beamzoo.models.config import CONFIG_FILE, NAME_PATTERN, ModelConfig, NotAModelError
from beamzoo.models.stored import NotFoundError, StoredModel, UnreachableError, log

HUB_VARIABLE = "BEAMZOO_HUB"
_PACKAGE = Path(__file__).parent.parent
# A wheel carries the cards inside the package; a checkout has them at its root.
CARDS = _PACKAGE / "cards" if (_PACKAGE / "cards").is_dir() else _PACKAGE.parent.parent / "cards"
_REMOTES = {"hf": "huggingface", "s3": "s3"}

Address = str | os.PathLike[str]


def find_model(name: Address) -> StoredModel:
    """The model behind family.tag, a family of one, a folder, hf://... or s3://..., maybe @revision."""
    first, *others = find_models(name)
    if others:
        choices = ", ".join(model.config.name for model in (first, *others))
        raise InputError(f"The family {name} has several models. Name one of: {choices}.")
    return first


def find_models(name: Address) -> list[StoredModel]:
    """Like `find_model`, but a family's name gives all its models."""
    address, revision = split_revision(str(name).strip())
    if isinstance(name, os.PathLike) or re.search(r"[/\\]|^[.~]", address):
        return [_find_at(address, revision)]
    for place in filter(None, [address, _hub() and f"{_hub()}/{address}"]):
        try:
            if place == address or re.fullmatch(NAME_PATTERN, address):
                return [_find_at(place, revision)]
        except (NotFoundError, NotAModelError):
            pass
        except UnreachableError:
            if revision or not (CARDS / address).is_dir():
                raise
    known, wanted = catalogue(), address.casefold()
    matches = [model for model in known if wanted in (model.config.name.casefold(), model.config.family)]
    if not matches:
        from beamzoo.classical import CLASSICAL

        raise unknown_name("model", address, [*CLASSICAL, *(model.config.name for model in known)])
    return [_find_at(model.address, revision) for model in matches] if revision else matches


def catalogue(hub: Address | None = None) -> list[StoredModel]:
    """The models at `hub`. By default, the built-in ones and those of BEAMZOO_HUB, which take precedence."""
    if hub is not None:
        return _models_at(str(hub).rstrip("/") or "/")
    folders = (path.parent for path in CARDS.glob(f"*/{CONFIG_FILE}"))
    models = {folder.name: StoredModel(ModelConfig.read(folder), str(folder), folder) for folder in folders}
    if _hub():
        try:
            models |= {model.config.name: model for model in _models_at(_hub())}
        except BeamzooError as error:
            log.warning("%s is left out: %s", HUB_VARIABLE, error)
    return [models[name] for name in sorted(models)]


def list_models(hub: Address | None = None) -> list[str]:
    """The names of the pretrained models in `catalogue(hub)`."""
    return [model.config.name for model in catalogue(hub)]


def models_for(acquisition: Acquisition) -> list[str]:
    """The names of the pretrained models that are valid for `acquisition`."""
    return [model.config.name for model in catalogue() if not model.config.valid_for.mismatches(acquisition)]


def pull(name: Address) -> Path:
    """Fetch and check a model, so that it will load offline. Returns its local folder."""
    return find_model(name).fetch()


def _hub() -> str:
    return os.environ.get(HUB_VARIABLE, "").strip().rstrip("/")


def split_revision(name: str) -> tuple[str, str | None]:
    """Folders may have an @ in their names, and the Hub's revisions a slash."""
    match = re.fullmatch(r"(hf://[^@]*)@(.+)|(.+)@([^/\\@]+)", name)
    if match is None or Path(name).expanduser().exists():
        return name, None
    return match[1] or match[3], match[2] or match[4]


def _remote(address: str) -> Any:
    """The module that serves `address`, imported only when needed; None for a folder."""
    scheme, separator, _ = address.partition("://")
    if separator and scheme not in _REMOTES:
        raise InputError(f"{address}: a model's address is a folder, hf://ORG/NAME or s3://BUCKET/PATH.")
    return import_module(f"beamzoo.models.{_REMOTES[scheme]}") if separator else None


def _find_at(address: str, revision: str | None) -> StoredModel:
    if remote := _remote(address):
        found: StoredModel = remote.find(address.rstrip("/"), revision)
        return found
    return repository.find_in_folder(Path(address).expanduser(), revision)


def _models_at(hub: str) -> list[StoredModel]:
    def find_listed(name: str) -> StoredModel | None:
        try:
            return _find_at(f"{hub}/{name}", None)
        except (NotAModelError, NotFoundError):
            return None
        except BeamzooError as error:
            log.warning("%s is left out: %s", name, error)
            return None

    remote = _remote(hub)
    if re.fullmatch("hf://.+/.+", hub):
        return [find_model(hub)]
    names = remote.names(hub) if remote else repository.names_in_folder(Path(hub).expanduser())
    with ThreadPoolExecutor(8) as pool:
        models = [model for model in pool.map(find_listed, names) if model]
    return models if models or re.fullmatch("hf://.+", hub) else [find_model(hub)]
