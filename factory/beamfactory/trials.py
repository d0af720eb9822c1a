"""One point of a study's grid."""

from dataclasses import dataclass
from typing import Any

from pydantic_core import to_jsonable_python

from beamfactory.datasets.recipe import Examples, Recipe, Split
from beamfactory.families import Family, Hyperparameters, find_family
from beamfactory.scanner_settings import ScannerSettings
from beamfactory.storage import fingerprint


@dataclass(frozen=True)
class Trial:
    family_name: str
    scanner: ScannerSettings
    data: Examples
    training: Hyperparameters
    data_seed: int

    @property
    def name(self) -> str:
        """Changes with anything that changes the trained weights, so old results are never taken for new."""
        return fingerprint(
            self.family_name, self.recipe("train").to_json(), self.training.model_dump(mode="json")
        )

    @property
    def settings(self) -> dict[str, Any]:
        """Every setting, including any that `exclude_if` keeps out of the name while it has its default."""
        return dict(to_jsonable_python(dict(self.data) | dict(self.training)))

    @property
    def datasets(self) -> list[tuple[Recipe, int]]:
        return [
            (self.recipe("train"), self.training.examples),
            (self.recipe("validation"), self.training.validation_examples),
        ]

    def recipe(self, split: Split) -> Recipe:
        return Recipe(scanner=self.scanner, examples=self.data, split=split, seed=self.data_seed)

    def family(self) -> Family[Examples, Hyperparameters]:
        return find_family(self.family_name)(self.scanner, self.data, self.training)
