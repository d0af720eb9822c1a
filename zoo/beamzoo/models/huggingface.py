"""Models on the Hugging Face Hub, through its own client: HF_ENDPOINT, the token and the cache all apply."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import httpx2
from huggingface_hub import HfApi, constants, errors

from beamzoo.errors import BeamzooError, InputError
from beamzoo.models.config import (
    CONFIG_FILE,
    NAME_PATTERN,
    WEIGHTS_FILE,
    DamagedError,
    ModelConfig,
    NotAModelError,
    check_size,
    read_member,
)
from beamzoo.models.stored import NotFoundError, StoredModel, UnreachableError

SCHEME = "hf://"
_LOG_IN = "If it is private, run `hf auth login` or set HF_TOKEN."


@contextmanager
def connect(address: str) -> Iterator[tuple[HfApi, str]]:
    """The client and the repository's id, with the client's errors put into plain words."""
    try:
        yield HfApi(library_name="beamzoo"), address.removeprefix(SCHEME)
    except errors.HFValidationError as error:
        raise InputError(f"{address} is not of the form hf://ORG/NAME@REVISION. {error}") from None
    except errors.RevisionNotFoundError:
        raise InputError(f"{address} has no such revision.") from None
    except errors.GatedRepoError:
        raise UnreachableError(f"{address} is gated: ask for access on its page, then log in.") from None
    except errors.RepositoryNotFoundError:
        raise NotFoundError(f"There is no repository {address} at {constants.ENDPOINT}. {_LOG_IN}") from None
    except errors.HfHubHTTPError as error:
        status = error.response.status_code
        hint = (
            " Run `hf auth login` or set HF_TOKEN to a token that may do this."
            if status in (401, 403)
            else ""
        )
        reason = f"{status} {error.server_message or error.response.reason_phrase}".rstrip(".")
        raise UnreachableError(f"{address}: the Hub answered {reason}.{hint}") from None
    except (
        errors.RevisionResolutionError,
        errors.LocalEntryNotFoundError,
        errors.DryRunError,
        errors.OfflineModeIsEnabled,
        httpx2.TransportError,
    ) as error:
        cause = "HF_HUB_OFFLINE is set" if constants.HF_HUB_OFFLINE else error.__cause__ or error
        raise UnreachableError(f"Could not reach {address} at {constants.ENDPOINT}: {cause}.") from None
    except BeamzooError:
        raise
    except (ValueError, RuntimeError) as error:  # How the client reports failed transfers and a bad card.
        raise UnreachableError(f"{address}: {error} {error.__cause__ or ''}".strip()) from None


def find(address: str, revision: str | None) -> StoredModel:
    """Fetches only the config, and pins the commit so that the weights will belong to it."""
    shown = f"{address}@{revision}" if revision else address
    with connect(shown) as (api, _):
        commit = api.resolve_revision(address.removeprefix(SCHEME), revision=revision).resolved
    folder = _download(address, commit, CONFIG_FILE, False).parent
    try:
        config = ModelConfig.from_json(read_member(folder, CONFIG_FILE), shown)
    except DamagedError:
        _download(address, commit, CONFIG_FILE, True)
        config = ModelConfig.from_json(read_member(folder, CONFIG_FILE), shown)
    return StoredModel(
        config, address, folder, revision or commit, partial(_download, address, commit, WEIGHTS_FILE)
    )


def names(hub: str) -> list[str]:
    """An organisation's repositories that are named like models; those in the cache when offline."""
    try:
        with connect(hub) as (api, owner):
            found = [model.id.partition("/")[2] for model in api.list_models(author=owner)]
    except UnreachableError:
        prefix = f"models--{hub.removeprefix(SCHEME)}--"
        found = [path.name.removeprefix(prefix) for path in Path(constants.HF_HUB_CACHE).glob(f"{prefix}*")]
        if not found:
            raise
    return sorted(name for name in found if re.fullmatch(NAME_PATTERN, name))


def _download(address: str, commit: str, name: str, again: bool) -> Path:
    with connect(address) as (api, repo):
        try:
            check_size(
                name, api.hf_hub_download(repo, name, revision=commit, dry_run=True).file_size or 0, address
            )
            return Path(api.hf_hub_download(repo, name, revision=commit, force_download=again))
        except errors.RemoteEntryNotFoundError:
            raise NotAModelError(f"{address} is not a beamzoo model: it has no {name}.") from None
