"""A study: what to simulate, the grid to train, and how to choose. Validated before any work starts."""

import math
import random
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    ConfigDict,
    Field,
    SerializeAsAny,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from beamfactory.datasets.recipe import Examples
from beamfactory.families import Hyperparameters, find_family
from beamfactory.scanner_settings import ScannerSettings
from beamfactory.scoring.measured import MeasuredScan
from beamfactory.scoring.selection import Selection
from beamfactory.storage import fingerprint
from beamfactory.study_checks import check_cysts, check_metrics, check_trials
from beamfactory.study_file import is_dataset_only, read_study
from beamfactory.trials import Trial
from beamfactory.typed_values import Listed, Lowered
from beamzoo.errors import InputError, unknown_name
from beamzoo.settings import Settings, describe_problems

MAX_TRIALS = 10_000
CHECKPOINT_SECONDS = 15.0


class Search(Settings):
    """`samples` draws that many points of the grid at random. `prune` stops the poor ones early, by CNR."""

    samples: int | None = Field(default=None, ge=1, le=MAX_TRIALS)
    prune: bool = False


class Scaling(Settings):
    """Retrain the winner at several dataset sizes. `training` overrides its settings for those runs."""

    sizes: tuple[int, ...] = Field(min_length=2, max_length=50)
    seeds: int = Field(default=5, ge=1, le=100)
    training: dict[str, Any] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _check_sizes(self) -> Self:
        if min(self.sizes) < 1 or len(set(self.sizes)) < 2:
            raise InputError(
                f"sizes must be two or more different numbers of examples, not {list(self.sizes)}. "
                "Write them without commas, as 10000 or 1e4."
            )
        for key in self.training.keys() & {"examples", "seed"}:
            raise InputError(f"training.{key} cannot be set here, since sizes and seeds vary it.")
        return self


class Resources(Settings):
    """For each worker of a trial: `cpus`, and `gpus`, of which a fraction packs several trials onto one."""

    workers: int = Field(default=1, ge=1)
    cpus: int | None = Field(default=None, ge=1)
    gpus: float | None = Field(default=None, ge=0, le=1)
    parallel_trials: int | None = Field(default=None, ge=1)
    checkpoint_seconds: float = Field(default=CHECKPOINT_SECONDS, gt=0)


class StudyHeading(Settings):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    tag: Annotated[str, Lowered]
    description: str = Field(default="", max_length=2000)
    licence: str = Field(default="unknown", max_length=200)
    authors: Annotated[tuple[str, ...], Listed] = ()
    seed: int = Field(default=0, ge=0)

    @field_validator("tag")
    @classmethod
    def _check_tag(cls, tag: str) -> str:
        if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,59}", tag):
            raise InputError(
                f"{tag!r} must be up to 60 plain letters, digits, dashes or underscores, as l7-4."
            )
        return tag


class Study(StudyHeading):
    family: Annotated[str, Lowered]
    scanner: ScannerSettings
    data: SerializeAsAny[Examples] = Field(default={}, validate_default=True)
    training: SerializeAsAny[Hyperparameters] = Field(default={}, validate_default=True)
    grid: dict[str, Annotated[list[Any], Listed]] = Field(default_factory=dict)
    search: Search = Search()
    selection: Selection
    scaling: Scaling | None = None
    measured: tuple[MeasuredScan, ...] = ()
    resources: Resources = Resources()

    @field_validator("family")
    @classmethod
    def _check_family(cls, name: str) -> str:
        find_family(name)
        return name

    @field_validator("data", "training", mode="plain")
    @classmethod
    def _as_the_family_defines(cls, values: Any, info: ValidationInfo) -> Any:
        if "family" not in info.data:
            return values
        family = find_family(info.data["family"])
        return (family.Data if info.field_name == "data" else family.Training).model_validate(values or {})

    @model_validator(mode="after")
    def _check_grid(self) -> Self:
        base = self._base()
        for key, values in self.grid.items():
            if not values:
                raise InputError(f"grid.{key} lists no value.")
            for value in values:
                vary(base, {key: value}, "grid")
        if (self.search.samples or self._grid_size()) > MAX_TRIALS:
            raise InputError(
                f"The grid has {self._grid_size():,} points; set search.samples to at most {MAX_TRIALS:,}."
            )
        return self

    @model_validator(mode="after")
    def _check_across_sections(self) -> Self:
        trials = self.trials()
        check_trials(trials)
        if self.scaling is not None:
            sizes = ({"examples": size} for size in self.scaling.sizes)
            check_trials((vary(trials[0], size, "scaling.sizes") for size in sizes), "scaling.training")
            retrained = (vary(trial, self.scaling.training, "scaling.training") for trial in trials)
            check_trials(retrained, "scaling.training")
        check_metrics(self.selection, find_family(self.family).exams(self.scanner, self.data))
        check_cysts(self.selection, self.scanner)
        return self

    @property
    def name(self) -> str:
        return f"{self.family}.{self.tag}"

    @property
    def key(self) -> str:
        return fingerprint(self.model_dump(mode="json", exclude={"resources"}))

    @property
    def search_key(self) -> str:
        return fingerprint(
            [trial.name for trial in self.trials()],
            self.selection.model_dump(mode="json", exclude={"scorecard"}),
        )

    def trials(self) -> list[Trial]:
        """The grid's points, or a seeded sample of them; a larger sample begins with the smaller one."""
        size = self._grid_size()
        numbers = dict.fromkeys(range(size) if self.search.samples is None else ())
        rng = random.Random(self.seed)
        while len(numbers) < min(size, self.search.samples or size):
            numbers[rng.randrange(size)] = None
        trials = [vary(self._base(), self._grid_point(number), "grid") for number in numbers]
        return list({trial.name: trial for trial in trials}.values())

    def scaling_trials(self, winner: Trial) -> list[Trial]:
        if self.scaling is None:
            return []
        return [
            vary(winner, self.scaling.training | {"examples": size, "seed": seed}, "scaling")
            for size in sorted(set(self.scaling.sizes), reverse=True)
            for seed in range(self.scaling.seeds)
        ]

    def _base(self) -> Trial:
        return Trial(self.family, self.scanner, self.data, self.training, self.seed)

    def _grid_size(self) -> int:
        return math.prod(map(len, self.grid.values()))

    def _grid_point(self, number: int) -> dict[str, Any]:
        point = {}
        for key, values in sorted(self.grid.items()):
            number, choice = divmod(number, len(values))
            point[key] = values[choice]
        return point


def vary(trial: Trial, changes: dict[str, Any], section: str) -> Trial:
    """`trial` with some data or training settings changed."""
    for key in changes.keys() - trial.settings.keys():
        raise unknown_name(f"{section} key", key, trial.settings)

    def changed(settings: Any) -> Any:
        own = {key: value for key, value in changes.items() if key in type(settings).model_fields}
        try:
            return settings.model_validate(settings.model_dump() | own)
        except ValidationError as error:
            raise InputError(f"{section}.{describe_problems(error)}") from None

    return Trial(
        trial.family_name, trial.scanner, changed(trial.data), changed(trial.training), trial.data_seed
    )


def load_study(source: str | Path, overrides: Sequence[str] = ()) -> Study:
    """Read a YAML file or a shipped study. An override reads like "training.max_epochs=10"."""
    values = read_study(source, overrides)
    if is_dataset_only(values):
        raise InputError(
            f"{source} names no family to train. `beamfactory simulate` writes a study that is only data."
        )
    return Study.parse(values, str(source))
