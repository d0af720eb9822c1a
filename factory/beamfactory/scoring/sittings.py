"""An exam on one split's scans, with each beamformer's measurements stored so that they are taken once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pandas as pd

from beamfactory.datasets.recipe import Recipe, Split
from beamfactory.run_folder import RunFolder
from beamfactory.scanner_settings import ScannerSettings
from beamfactory.scoring.exam import Exam, Measurement
from beamfactory.scoring.subjects import Subject
from beamfactory.storage import fingerprint, read_json, write_json
from beamzoo.beamformer import Beamformer
from beamzoo.channel_data import ChannelData


class Sitting(Protocol):
    @property
    def key(self) -> str: ...

    def measure(self, beamformer: Beamformer) -> Iterator[Measurement]: ...


@dataclass(frozen=True)
class SimulatedSitting:
    exam: Exam
    scanner: ScannerSettings
    split: Split
    seed: int
    run: RunFolder

    @property
    def recipe(self) -> Recipe:
        return Recipe(scanner=self.scanner, examples=self.exam.scene, split=self.split, seed=self.seed)

    @property
    def key(self) -> str:
        return fingerprint(type(self.exam).__name__, self.exam.model_dump(mode="json"), self.recipe.name)

    def scan(self, number: int) -> ChannelData:
        rf = self.run.store(self.recipe).read_shard(number)["rf"][0]
        return ChannelData.from_array(rf, self.exam.scene.acquisition(self.scanner))

    def noise(self, number: int) -> np.random.Generator:
        return np.random.default_rng([int(self.key, 16), number])

    def measure(self, beamformer: Beamformer) -> Iterator[Measurement]:
        for number in range(self.exam.scans):
            yield from self.exam.measure(beamformer, self.scan(number), self.noise(number))


def unsat(run: RunFolder, subject: Subject, sittings: Sequence[Sitting]) -> list[Sitting]:
    return [sitting for sitting in sittings if read_json(run.scores(subject.name, sitting.key)) is None]


def sit(run: RunFolder, subject: Subject, sittings: Sequence[Sitting]) -> None:
    beamformer = subject.beamformer(run)
    for sitting in sittings:
        write_json(
            run.scores(subject.name, sitting.key), [row._asdict() for row in sitting.measure(beamformer)]
        )


def measurements(run: RunFolder, subject: Subject, sittings: Sequence[Sitting]) -> pd.DataFrame:
    name = subject.name
    return as_table([row for sitting in sittings for row in read_json(run.scores(name, sitting.key))])


def as_table(rows: Sequence[object]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=Measurement._fields).astype(
        {"value": float, "depth": float, "snr": float}
    )
