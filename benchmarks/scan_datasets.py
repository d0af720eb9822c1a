"""Time to write and to read one scan of the shipped phantom-scans study, in one process."""

import tempfile
import time
from statistics import median

import zarr

from beamfactory import ScanDataset, load_any_study
from beamfactory.run_folder import RunFolder

SCANS = 4
SETTINGS = {"as shipped": [], "thickness 0, tolerance 0.1": ["data.thickness=0", "data.tolerance=0.1"]}


def seconds_each(work):
    times = []
    for index in range(SCANS):
        start = time.perf_counter()
        work(index)
        times.append(time.perf_counter() - start)
    return median(times)


def measure(label, overrides, folder):
    recipe, _ = load_any_study("phantom-scans", overrides).datasets[0]
    store = RunFolder.at(folder).store(recipe)
    store.reserve(SCANS)
    write = seconds_each(store.write_shard)
    checked = seconds_each(ScanDataset(store.path).__getitem__)
    arrays = [zarr.open_array(store.path / name, mode="r") for name in recipe.columns]
    plain = seconds_each(lambda index: [array[index] for array in arrays])
    print(f"{label}: write {write:.2f} s; ScanDataset {1e3 * checked:.0f} ms; zarr {1e3 * plain:.0f} ms")


if __name__ == "__main__":
    for label, overrides in SETTINGS.items():
        with tempfile.TemporaryDirectory() as folder:
            measure(label, overrides, folder)
