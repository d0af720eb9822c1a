import time

import pytest
from click.testing import CliRunner

import beamfactory
from beamfactory import journal
from beamfactory.cli import main
from beamfactory.cluster import tasks
from beamfactory.work import Workshop
from beamzoo.errors import BeamzooError
from small_study import simulated, small_study


def status(folder):
    return " ".join(CliRunner().invoke(main, ["status", str(folder)]).output.split())


def test_status_follows_a_run_until_it_fails(tmp_path, monkeypatch):
    study, out = small_study(tmp_path, "grid.width=[8, 9]"), tmp_path / "run"
    simulated(study.trials()[0], out)
    monkeypatch.setattr(journal, "HEARTBEAT_SECONDS", 0.01)
    monkeypatch.setattr(Workshop, "_start_ray", lambda self: None)

    def one_task_then_failure(jobs, bar, folder):
        bar.running = 2
        bar.advance()
        deadline = time.monotonic() + 20
        while "shards 6 2 1 0" not in status(out):
            assert time.monotonic() < deadline, status(out)
        assert "state running" in status(out)
        with monkeypatch.context() as later:
            later.setattr(journal, "SILENCE_SECONDS", -1)
            assert "state lost" in status(out)
            assert "shards 6 0 3 0" in status(out)
        raise BeamzooError("The disk melted.")

    monkeypatch.setattr(tasks, "run_tasks", one_task_then_failure)
    with pytest.raises(BeamzooError, match="melted"):
        beamfactory.train(study, out)
    assert "stft-dnn.small stage train state failed" in status(out)
    assert "The disk melted. work done running pending failed shards 6 0 2 1 trials 0 0 2 0" in status(out)


def test_status_makes_no_folder(tmp_path):
    assert "is not a run folder" in status(tmp_path / "absent")
    assert not (tmp_path / "absent").exists()
