"""report.html and the model card."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from huggingface_hub import ModelCardData
from ruamel.yaml import YAML

from beamfactory.outcome import Outcome
from beamfactory.reporting import tables
from beamfactory.reporting.charts import Chart, grid_charts
from beamfactory.reporting.measured_charts import measured_charts
from beamfactory.reporting.scaling_charts import scaling_charts
from beamfactory.reporting.templating import TEMPLATES
from beamfactory.scoring.scorecard.figures import printed_tables, verdicts
from beamfactory.storage import read_json
from beamfactory.study import Study
from beamzoo.models import ModelConfig


def study_yaml(study: Study) -> str:
    """All that is needed to make the model again, and no local file's name."""
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.dump(_without_paths(study.model_dump(mode="json", exclude={"measured", "resources"})), text)
    return text.getvalue()


def _without_paths(value: Any) -> Any:
    """Settings less those that name a place on this machine, which must not travel with a model."""
    if isinstance(value, dict):
        return {key: _without_paths(member) for key, member in value.items() if not _is_path(member)}
    return value


def _is_path(value: Any) -> bool:
    return any(map(_is_path, value)) if isinstance(value, list) else Path(str(value)).is_absolute()


def report_page(outcome: Outcome, winner_charts: Sequence[Chart]) -> str:
    return TEMPLATES.get_template("report.html").render(
        **_common(outcome),
        winner_charts=winner_charts,
        grid_charts=grid_charts(outcome),
        measured_charts=measured_charts(outcome),
        scaling_charts=scaling_charts(outcome),
        candidates=tables.candidate_table(outcome),
        measured=tables.measured_table(outcome) if outcome.measured else None,
        search=read_json(outcome.run.search_record(outcome.study.search_key))
        if outcome.study.search.prune
        else None,
        study_yaml=study_yaml(outcome.study),
    )


def model_card(outcome: Outcome, config: ModelConfig, charts: Sequence[Chart]) -> str:
    metadata = ModelCardData(
        license=outcome.study.licence.lower(),
        library_name="beamzoo",
        model_name=config.name,
        tags=["ultrasound", "beamforming", config.family],
    )
    return TEMPLATES.get_template("card.md").render(
        **_common(outcome),
        metadata=metadata.to_yaml(),
        config=config,
        charts=charts,
        settings=_without_paths(outcome.winner.settings),
        method=outcome.winner.family().method,
    )


def _common(outcome: Outcome) -> dict[str, Any]:
    depths = outcome.study.selection.depths
    return {
        "study": outcome.study,
        "warning": outcome.warning,
        "winner": outcome.winner,
        "history": outcome.run.history(outcome.winner),
        "trained": len(outcome.trained),
        "depths": "each of " * (len(depths) > 1) + ", ".join(f"{1e3 * depth:g}" for depth in depths),
        "valid_depths": outcome.winner.family().valid_for(outcome.valid_depths).describe().get("depth"),
        "headlines": tables.headline_table(outcome),
        "noise": tables.noise_table(outcome),
        "bench": outcome.bench.describe(),
        "scorecard": printed_tables(outcome.scorecards) if outcome.scorecards else {},
        "verdicts": verdicts(outcome.scorecards) if outcome.scorecards else {},
    }
