"""A study with no family: it describes only a dataset of whole scans."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from beamfactory.datasets.card import write_card
from beamfactory.datasets.phantom_scans import PhantomScans
from beamfactory.datasets.recipe import Recipe, Split
from beamfactory.progress import console
from beamfactory.run_folder import RunFolder
from beamfactory.scanner_settings import ScannerSettings
from beamfactory.study import Resources, Study, StudyHeading
from beamfactory.study_file import is_dataset_only, read_study


class DatasetStudy(StudyHeading):
    """`scans` is how many to simulate for each split; a lone number is for training."""

    scanner: ScannerSettings
    scans: dict[Split, Annotated[int, Field(ge=1, le=10**7)]] = Field(min_length=1)
    data: PhantomScans
    resources: Resources = Resources()

    @field_validator("scans", mode="before")
    @classmethod
    def _for_training(cls, scans: Any) -> Any:
        return scans if isinstance(scans, dict) else {"train": scans}

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        self.data.columns(self.scanner)
        return self

    @property
    def datasets(self) -> list[tuple[Recipe, int]]:
        return [
            (Recipe(scanner=self.scanner, examples=self.data, split=split, seed=self.seed), count)
            for split, count in self.scans.items()
        ]

    def finish(self, run: RunFolder) -> None:
        """Put the study's licence and authors on each store's card, and say where the stores are."""
        about = self.model_dump(include={"description", "licence", "authors"})
        for recipe, _ in self.datasets:
            store = run.store(recipe)
            write_card(store.path, recipe, store.rows, name=f"{self.tag} ({recipe.split})", **about)
            console.print(f"{recipe.split}: {store.rows:,} scans in {store.path}")


def load_any_study(source: str | Path, overrides: Sequence[str] = ()) -> Study | DatasetStudy:
    """As `load_study`, but the file may also describe only a dataset."""
    values = read_study(source, overrides)
    return (DatasetStudy if is_dataset_only(values) else Study).parse(values, str(source))
