"""Checking every shard of a dataset or a run folder, and simulating the bad ones again."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

from upath import UPath

from beamfactory.datasets.store import Store
from beamfactory.formats import is_run_folder
from beamfactory.progress import progress_bar
from beamfactory.run_folder import RunFolder
from beamfactory.storage import locate
from beamfactory.work import Workshop
from beamzoo.devices import AUTO

_READERS = 8


@dataclass(frozen=True)
class Verdict:
    """`faults` says what was wrong with each bad shard. `short`: the Zarr metadata hid some of the rows."""

    store: Store
    rows: int
    faults: dict[int, str]
    short: bool

    @property
    def sound(self) -> bool:
        return not self.faults and not self.short


def verify(
    where: str | os.PathLike[str], rebuild: bool = False, address: str | None = None, device: str = AUTO
) -> list[Verdict]:
    """What was found in each store. With an `address`, that cluster does the reading.

    A checksum records what was written, so checking does not depend on the `device`, which only rebuilds.
    """
    path = locate(where)
    stores = [(store, store.extent) for store in _stores(path)]
    jobs = [partial(store.fault, shard) for store, rows in stores for shard in store.recipe.shards_for(rows)]
    with Workshop(RunFolder(path), address, device) as workshop:
        faults = iter(workshop.check(jobs) if address else _check_here(jobs))
        verdicts = [
            Verdict(
                store,
                rows,
                {shard: fault for shard in store.recipe.shards_for(rows) if (fault := next(faults))},
                store.rows < rows,
            )
            for store, rows in stores
        ]
        if rebuild:
            workshop.fill([(each.store, each.rows, [*each.faults]) for each in verdicts if not each.sound])
    return verdicts


def _stores(path: UPath) -> list[Store]:
    if not is_run_folder(path):
        return [Store.open(path)]
    return [Store.open(store) for store in sorted(path.glob("datasets/*.zarr"))]


def _check_here(jobs: list[partial[str | None]]) -> list[str | None]:
    faults = []
    with ThreadPoolExecutor(_READERS) as pool, progress_bar("Checking", len(jobs)) as bar:
        for fault in pool.map(lambda job: job(), jobs):
            faults.append(fault)
            bar.advance()
    return faults
