"""What a study leaves for people: results.csv, report.html and the model in hub/."""

import tempfile
import uuid
from collections.abc import Sequence
from pathlib import Path

from upath import UPath

from beamfactory.outcome import Outcome
from beamfactory.reporting.charts import Chart, winner_charts
from beamfactory.reporting.pages import model_card, report_page, study_yaml
from beamfactory.reporting.scene_charts import scene_charts
from beamfactory.reporting.tables import results_csv
from beamfactory.scoring.subjects import Subject
from beamfactory.scoring.summaries import in_table_units
from beamfactory.storage import write_whole
from beamzoo.models import NeuralBeamformer, save_model
from beamzoo.models.config import CARD_FILE


def write_outputs(outcome: Outcome, with_report: bool) -> None:
    """Each file is kept under the study's own key, and copied to the top of the run folder."""
    charts = [*winner_charts(outcome), *scene_charts(outcome)]
    hub = f"hub/{outcome.study.name}"
    files = {f"{hub}/{name}": content for name, content in _model_files(outcome, charts).items()}
    files["results.csv"] = results_csv(outcome, with_scaling=with_report)
    if with_report:
        files["report.html"] = report_page(outcome, charts).encode()
    for folder in (outcome.run.outputs(outcome.study.key), outcome.run.path):
        write_together(folder, files)
    # An earlier study of the same name may have left a figure that this one does not have.
    for figure in (outcome.run.path / hub).glob("*.png"):
        if f"{hub}/{figure.name}" not in files:
            figure.unlink()


def write_together(folder: UPath, files: dict[str, bytes]) -> None:
    """Replace no file until all are on the disk, so that a full one leaves the old set whole."""
    if folder.protocol:  # S3 has no rename, and does not fill.
        for name, content in files.items():
            write_whole(folder / name, content)
        return
    drafts = {name: folder / f"{name}.{uuid.uuid4().hex[:8]}.partial" for name in files}
    try:
        for name, draft in drafts.items():
            write_whole(draft, files[name])
        for name, draft in drafts.items():
            draft.replace(folder / name)
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)


def _model_files(outcome: Outcome, charts: Sequence[Chart]) -> dict[str, bytes]:
    study = outcome.study
    model = Subject(outcome.winner).beamformer(outcome.run)
    assert isinstance(model, NeuralBeamformer)
    headlines = {
        label: in_table_units({key: outcome.headlines[label][key] for key in ("cnr", "cr")})
        for label in (study.name, "DAS")
    }
    scores = headlines[study.name] | {
        f"DAS's {heading}": value for heading, value in headlines["DAS"].items()
    }
    with tempfile.TemporaryDirectory() as folder:
        config = save_model(
            model,
            folder,
            name=study.name,
            valid_for=outcome.winner.family().valid_for(outcome.valid_depths),
            scores={
                heading: round(value, 2) for heading, value in scores.items() if abs(value) < float("inf")
            },
            license=study.licence,
            authors=study.authors,
            study=study.tag,
        )
        files = {path.name: path.read_bytes() for path in Path(folder).iterdir()}
    files |= {f"{chart.name}.png": chart.png for chart in charts}
    return files | {
        "study.yaml": study_yaml(study).encode(),
        CARD_FILE: model_card(outcome, config, charts).encode(),
    }
