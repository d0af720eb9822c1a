"""A model that has been found somewhere, but whose weights have not been fetched."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from beamzoo.errors import BeamzooError, InputError
from beamzoo.models.config import WEIGHTS_FILE, DamagedError, ModelConfig, read_weights

log = logging.getLogger("beamzoo")


class NotFoundError(InputError):
    """Nothing is stored at an address, or nothing that this user may see."""


class UnreachableError(BeamzooError):
    """A hub did not answer, or would not let this user in."""


@dataclass(frozen=True)
class StoredModel:
    """`folder` holds the config. A remote model's is in the cache, where `download(again)` adds weights."""

    config: ModelConfig
    address: str
    folder: Path
    version: str | None = None
    download: Callable[[bool], object] | None = None

    def fetch(self) -> Path:
        """A local folder with the config and intact weights. A damaged copy in the cache is fetched again."""
        if self.download:
            cached = (self.folder / WEIGHTS_FILE).exists()
            self.download(False)
            if cached:
                try:
                    read_weights(self.config, self.folder)
                    return self.folder
                except DamagedError as damage:
                    log.warning("The cached weights of %s are damaged; fetching them again.", self.address)
                    try:
                        self.download(True)
                    except UnreachableError as error:
                        raise DamagedError(f"{damage} {error}") from None
        read_weights(self.config, self.folder)
        return self.folder

    def summary(self) -> dict[str, str]:
        """One row of `beamzoo list`."""
        config, valid_for = self.config, self.config.valid_for
        return {
            "name": config.name,
            "probe": valid_for.probe_name or " or ".join(valid_for.probe_kinds or ["any"]),
            "waves": " or ".join(valid_for.wave_kinds or ["any"]),
            "size": f"{config.weights_bytes / 1e6:.2f} MB",
            "scores": ", ".join(f"{label} {value:.3g}" for label, value in config.scores.items()),
        }

    def details(self) -> dict[str, str]:
        """The rows of `beamzoo info`."""
        config = self.config
        rows = {
            "name": config.name,
            "location": self.address,
            "version": self.version,
            "architecture": repr(config.architecture).strip("{}").replace("'", ""),
            "weights": f"{config.parameters:,} in {self.summary()['size']}",
            "SHA-256": config.weights_sha256,
            "probe": self.summary()["probe"],
            **config.valid_for.describe(),
            "scores": self.summary()["scores"],
            "study": config.study,
            "licence": config.license,
            "authors": ", ".join(config.authors),
        }
        return {label: text for label, text in rows.items() if text}
