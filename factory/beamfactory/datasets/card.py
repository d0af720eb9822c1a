"""The Hugging Face card that every dataset store carries, so that it can be published."""

import re
from typing import Any

from huggingface_hub import DatasetCardData
from rich.filesize import decimal
from upath import UPath

from beamfactory.datasets.recipe import Recipe
from beamfactory.reporting.templating import TEMPLATES
from beamfactory.storage import fingerprint, write_whole
from beamzoo.models.config import CARD_FILE

_SEAL = re.compile(r"(.*)<!-- generated (\w+) -->\n", re.DOTALL)
_LONGEST_SETTING = 200


def write_card(path: UPath, recipe: Recipe, rows: int, **about: Any) -> None:
    """`about` gives any of name, description, licence and authors. A card that someone has edited is kept."""
    card = path / CARD_FILE
    if card.exists() and not _is_as_generated(card.read_bytes().decode(errors="replace")):
        return
    about = {"name": recipe.name, "description": "", "licence": "unknown", "authors": ()} | about
    metadata = DatasetCardData(
        license=about["licence"].lower(), pretty_name=about["name"], tags=["ultrasound", "zarr"]
    )
    text = TEMPLATES.get_template("dataset_card.md").render(
        **about,
        metadata=metadata.to_yaml(),
        recipe=recipe,
        rows=rows,
        size=decimal(rows * recipe.row_bytes),
        settings=_flattened(recipe.model_dump(mode="json", exclude_none=True)),
    )
    write_whole(card, f"{text}<!-- generated {fingerprint(text)} -->\n".encode())


def _is_as_generated(card: str) -> bool:
    sealed = _SEAL.fullmatch(card)
    return sealed is not None and fingerprint(sealed[1]) == sealed[2]


def _flattened(values: dict[str, Any], prefix: str = "") -> dict[str, str]:
    flat: dict[str, str] = {}
    for key, value in values.items():
        if isinstance(value, dict):
            flat |= _flattened(value, f"{prefix}{key}.")
        elif value != []:
            text = str(value)
            flat[prefix + key] = f"{len(value):,} entries" if len(text) > _LONGEST_SETTING else text
    return flat
