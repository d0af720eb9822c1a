"""Make ultrasound beamformers: simulate, store, train, select and publish."""

from typing import TYPE_CHECKING

from beamzoo.lazy import lazy_names

if TYPE_CHECKING:
    from beamfactory.dataset_study import DatasetStudy as DatasetStudy
    from beamfactory.dataset_study import load_any_study as load_any_study
    from beamfactory.datasets.scan_dataset import ScanDataset as ScanDataset
    from beamfactory.publishing import publish as publish
    from beamfactory.stages import report as report
    from beamfactory.stages import run as run
    from beamfactory.stages import select as select
    from beamfactory.stages import simulate as simulate
    from beamfactory.stages import train as train
    from beamfactory.study import Study as Study
    from beamfactory.study import load_study as load_study
    from beamfactory.verification import verify as verify

# Names are imported on first use, so that the simulator works without Ray or Zarr.
_HOMES = {
    "DatasetStudy": "dataset_study",
    "ScanDataset": "datasets.scan_dataset",
    "Study": "study",
    "load_any_study": "dataset_study",
    "load_study": "study",
    "publish": "publishing",
    "report": "stages",
    "run": "stages",
    "select": "stages",
    "simulate": "stages",
    "train": "stages",
    "verify": "verification",
}
__all__ = list(_HOMES)
__getattr__, __dir__ = lazy_names(__name__, _HOMES)
