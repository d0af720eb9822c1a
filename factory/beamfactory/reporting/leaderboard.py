"""Every beamformer's scorecard in brief, bench by bench."""

import pandas as pd

from beamfactory.reporting.templating import TEMPLATES
from beamfactory.run_folder import RunFolder
from beamfactory.scoring.scorecard.bench import BENCHES, Bench
from beamfactory.scoring.scorecard.figures import brief_table
from beamfactory.scoring.scorecard.sitting import home_bench, take_scorecard
from beamzoo.classical import CLASSICAL
from beamzoo.models import StoredModel, catalogue, load

HEADING = "## Leaderboard"


def leaderboard_page(scans: str) -> str:
    """A model that fits no standard bench at all its depths brings the bench of its own card."""
    run, models = RunFolder.at(scans), catalogue()
    benches = {bench: f"`{name}`: " for name, bench in BENCHES.items()}
    for model in models:
        if not any(_fits(model, bench) for bench in benches):
            benches[home_bench(model)] = ""
    tables = {prefix + bench.describe(): _ranking(bench, models, run) for bench, prefix in benches.items()}
    return TEMPLATES.get_template("leaderboard.md").render(heading=HEADING, tables=tables)


def _fits(model: StoredModel, bench: Bench) -> bool:
    return bench.within(model.config.valid_for) == bench


def _ranking(bench: Bench, models: list[StoredModel], run: RunFolder) -> pd.DataFrame:
    addresses = {name.upper(): name for name in CLASSICAL}
    addresses |= {model.config.name: model.address for model in models if _fits(model, bench)}
    return brief_table(
        {
            label: take_scorecard(load(address, check=False), bench, run)
            for label, address in addresses.items()
        }
    )
