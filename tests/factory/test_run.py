"""One small study through every stage, on embedded Ray."""

import json
import subprocess
import sys
from dataclasses import replace

import pandas as pd
import pytest

import beamfactory
import beamzoo
from beamfactory.outcome import Outcome
from beamfactory.run_folder import RunFolder
from beamzoo.errors import BeamzooError, MismatchError

HOSTILE = "<script>alert(1)</script> [x](http://y)"
STUDY = f"""
family: stft-dnn
tag: small
description: {HOSTILE}
authors: [Ångström Lab]
scanner: {{probe: l7-4, wave: plane, angles: [-8 deg, -4 deg, 0, 4 deg, 8 deg]}}
data: {{channels: 17, depths: [15 mm, 30 mm], shard_rows: 300, sector: 40 deg}}
training: {{examples: 600, validation_examples: 300, max_epochs: 3, batch_size: 30, hidden_layers: 1}}
grid: {{width: [2, 40], learning_rate: [1e-6, 1e-3, 1e-2]}}
search: {{prune: true}}
selection:
  depths: [20 mm]
  other_depths: [29 mm]
  cysts: 1
  scatterers_per_cell: 2
  channel_snr: [10, -10]
  blur_limit: 100
  scorecard: false
scaling: {{sizes: [60, 900], seeds: 2}}
measured:
  - {{label: =cyst, file: scan.uff, lesion: "disc 5, 29, 3", background: "ring 5, 29, 5, 7"}}
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("my étude")
    (folder / "study.yaml").write_text(STUDY, encoding="utf-8")
    beamzoo.write_uff(beamzoo.sample(), folder / "scan.uff")
    command = [sys.executable, "-m", "beamfactory", "run", "study.yaml", "--out", "out"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stderr
    (folder / "printed.txt").write_text(done.stdout)
    return folder


@pytest.fixture(scope="module")
def outcome(folder):
    return Outcome(beamfactory.load_study(folder / "study.yaml"), RunFolder.at(folder / "out"))


def test_the_winner_has_the_best_cnr_and_is_reported_on_other_cysts(folder):
    results = pd.read_csv(folder / "out/results.csv")
    choice, test = results[results.scans == "selection"], results[results.scans == "test"]
    winner = choice[choice.role == "winner"].iloc[0]
    assert winner.cnr == choice.cnr.max()
    assert winner.cnr == pytest.approx((winner["cnr_at_+10dB"] + winner["cnr_at_-10dB"]) / 2)
    assert test[test.role == "winner"].cnr.item() != winner.cnr
    assert test[test.role == "baseline"].beamformer.tolist() == ["DAS", "band-limited DAS", "GCF"]
    assert sorted(test[test.role == "scaling"].examples) == [60, 60, 900, 900]
    assert results["measured_=cyst_cr"].notna().all()


def test_the_search_keeps_the_points_whose_miniatures_image_best(outcome):
    from beamfactory.training.halving import Rung

    scores = {trial.name: Rung(outcome, 0.1).result(trial)["score"] for trial in outcome.study.trials()}
    assert {trial.name for trial in outcome.trained} == set(sorted(scores, key=scores.get)[-3:])
    assert [outcome.run.history(trial).epoch for trial in outcome.trained] == [3, 3, 3]


def test_the_published_model_gives_the_figures_on_its_card(folder, outcome):
    from beamfactory.scoring.sittings import as_table
    from beamfactory.scoring.summaries import summarise

    model = beamzoo.load(folder / "out/hub/stft-dnn.small")
    again = summarise(as_table(list(outcome.reporting_at_choosing_depths[0].measure(model))))
    assert again["cnr"] == pytest.approx(model.config.scores["mean CNR (Luchies, dB)"], abs=0.02)
    assert model(beamzoo.sample()).validated
    with pytest.raises(MismatchError, match="number of transmits"):
        model(beamzoo.sample().select(transmits=[2]))


def test_the_cards_study_is_the_one_that_ran(folder, outcome):
    again = beamfactory.load_study(folder / "out/hub/stft-dnn.small/study.yaml")
    assert [trial.name for trial in again.trials()] == [trial.name for trial in outcome.study.trials()]
    assert again.selection == outcome.study.selection


def test_users_text_stays_text_and_no_path_is_published(folder):
    report = (folder / "out/report.html").read_text(encoding="utf-8")
    card = (folder / "out/hub/stft-dnn.small/README.md").read_text(encoding="utf-8")
    assert "<script>" not in report
    assert "&lt;script&gt;" in report
    assert r"\<script\>alert(1)\</script\> \[x\](http://y)" in card
    assert "Ångström Lab" in card
    assert "not a medical device" in card
    assert report.count("<img") == report.count('src="data:image/png') >= 8
    for file in (folder / "out/hub/stft-dnn.small").iterdir():
        assert b"scan.uff" not in file.read_bytes()


def test_a_winner_that_loses_to_das_is_announced_first(folder, outcome):
    from beamfactory.reporting.pages import model_card, report_page

    config = beamzoo.load(folder / "out/hub/stft-dnn.small").config
    printed = (folder / "printed.txt").read_text()
    own, das = (outcome.headlines[label]["cnr"] for label in ("stft-dnn.small", "DAS"))
    assert printed.startswith("stft-dnn.small does NOT beat DAS") == (own <= das)
    losing = replace(outcome)
    losing.headlines["stft-dnn.small"]["cnr"] = das - 1
    for page, title in ((model_card(losing, config, []), "\n# "), (report_page(losing, []), "<h1>")):
        assert 0 < page.index("does NOT beat DAS") < page.index(title)


def test_no_model_is_chosen_if_all_blur(folder, outcome):
    selection = outcome.study.selection.model_copy(update={"blur_limit": 0.1})
    strict = replace(outcome, study=outcome.study.model_copy(update={"selection": selection}))
    strict.__dict__["trained"] = outcome.trained
    with pytest.raises(BeamzooError, match="3 fail on blur"):
        _ = strict.winner


def test_a_second_run_redoes_nothing(folder, monkeypatch):
    monkeypatch.setattr("beamfactory.work.ray_session", None)
    work = [path for name in ("datasets", "trials", "scores") for path in (folder / "out" / name).rglob("*")]
    before = [path.stat().st_mtime_ns for path in work]
    weights = json.loads((folder / "out/hub/stft-dnn.small/config.json").read_text())["weights_sha256"]
    beamfactory.select(folder / "study.yaml", folder / "out")
    assert [path.stat().st_mtime_ns for path in work] == before
    assert weights in (folder / "out/hub/stft-dnn.small/config.json").read_text()
