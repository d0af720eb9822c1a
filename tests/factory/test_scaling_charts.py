from types import SimpleNamespace

import pandas as pd
import pytest

from beamfactory.reporting import scaling_charts
from beamfactory.reporting.charts import Chart


@pytest.mark.parametrize(
    ("losses", "regions", "words"),
    [
        ([1, 0.1, 0.01, 0.001], ["power law"], "b = 1.000 (95% interval 1.000 to 1.000)"),
        ([1, 0.1, 0.01, 0.01], ["power law", "irreducible error"], "From 10 to 1,000"),
        ([1, 1, 0.1, 0.1], ["small data", "power law", "irreducible error"], "too few runs for an interval"),
    ],
)
def test_the_loss_chart_claims_only_what_the_runs_show(monkeypatch, losses, regions, words):
    monkeypatch.setattr(Chart, "of", lambda _, caption, figure: (caption, figure))
    runs = pd.DataFrame({"examples": [10, 100, 1000, 10_000], "validation_loss": losses})
    outcome = SimpleNamespace(study=SimpleNamespace(scaling=True), scaling=runs)
    caption, figure = next(scaling_charts.scaling_charts(outcome))
    assert figure.axes[0].get_legend_handles_labels()[1] == ["fit", *regions]
    assert words in caption
