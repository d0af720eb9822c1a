"""Choosing a device for a study, and each family's examples and loss on it."""

import os
from functools import partial

import numpy as np
import pytest
import ray
import torch
from click.testing import CliRunner

import beamfactory
from beamfactory.cli import main
from beamfactory.cluster import gpu_tasks, worker
from beamfactory.cluster.capacity import Crew
from beamfactory.cluster.gpu_tasks import require_working_gpu, run_with_gpus
from beamfactory.cluster.session import ray_session
from beamfactory.cluster.tasks import do_job
from beamfactory.devices import working_on
from beamfactory.progress import progress_bar
from beamfactory.storage import locate
from beamfactory.work import Workshop
from beamzoo.devices import choose_device, gpu_count
from beamzoo.errors import InputError
from small_study import simulated, small_study, study_file

without_a_gpu = pytest.mark.skipif(gpu_count() > 0, reason="needs a machine without a GPU")


def test_cpu_keeps_auto_off_the_gpu_for_as_long_as_the_work_lasts(gpu, tmp_path, monkeypatch):
    monkeypatch.setattr("beamfactory.cluster.tasks.use_threads", lambda _: None)  # It lasts for the process.
    assert do_job(partial(choose_device), locate(tmp_path), "cpu") == "cpu"
    assert do_job(partial(choose_device), locate(tmp_path), "auto") == gpu


@pytest.mark.parametrize("granted", [[], [0]])
def test_a_trainer_takes_only_a_gpu_that_it_was_granted(gpu, monkeypatch, granted):
    monkeypatch.setattr(ray, "get_gpu_ids", lambda: granted)
    with worker._FOR_GOOD:
        assert worker.granted_device().type == choose_device() == (gpu if granted else "cpu")


def test_cpu_keeps_training_off_gpus_and_renames_nothing(tmp_path, monkeypatch):
    study, seen = small_study(tmp_path, "resources.gpus=0.5"), []
    monkeypatch.setattr(Workshop, "simulate", lambda *_: None)
    monkeypatch.setattr(Workshop, "train", lambda self, *work: seen.extend(work))
    beamfactory.train(study, tmp_path / "out", device="cpu")
    trials, placed = seen
    assert (placed.resources.gpus, placed.key) == (0, study.key)
    assert [trial.name for trial in trials] == [trial.name for trial in study.trials()]


@without_a_gpu
@pytest.mark.parametrize("command", ["run", "simulate", "train", "select", "report", "score", "leaderboard"])
def test_cuda_without_a_gpu_is_refused_before_ray_starts(command, tmp_path, monkeypatch):
    monkeypatch.delattr(Workshop, "_start_ray")
    monkeypatch.chdir(tmp_path)
    arguments = {"score": ["das"], "leaderboard": []}.get(command, [study_file(tmp_path), "--out", "out"])
    result = CliRunner().invoke(main, [command, *arguments, "--device", "cuda"], catch_exceptions=False)
    assert result.exit_code == 1
    assert "device=cuda was asked for, but torch finds no GPU" in " ".join(result.output.split())


def test_a_device_that_cannot_be_meant_is_refused(tmp_path):
    with pytest.raises(InputError, match="Choose from: auto, cpu, cuda"):
        beamfactory.train(small_study(tmp_path), tmp_path / "out", device="cuda:1")
    with pytest.raises(InputError, match=r"contradicts resources\.gpus"):
        beamfactory.train(small_study(tmp_path, "resources.gpus=0"), tmp_path / "out", device="cuda")


def test_shards_from_a_gpu_hold_the_same_examples_and_verify_anywhere(gpu, tmp_path):
    trial = small_study(tmp_path, "training.examples=100").trials()[0]
    recipe, run = trial.recipe("train"), simulated(trial, tmp_path / "run")
    with working_on("cpu"):
        expected = recipe.simulate(0)["input"].astype(float)
        assert all(verdict.sound for verdict in beamfactory.verify(tmp_path / "run"))
    stored = run.store(recipe).read_shard(0)["input"]
    assert 0 < np.linalg.norm(stored - expected) < 0.02 * np.linalg.norm(expected)


@pytest.mark.parametrize(
    ("name", "overrides"),
    [
        ("quickstart", ["grid={}", "training.input_noise=true", "training.input_dropout=0.2"]),
        ("patch-unet-l7-4", ["training.batch_size=2"]),
        ("declutter", ["training.batch_size=2"]),
    ],
)
def test_each_familys_batches_and_loss_stay_on_the_device(gpu, name, overrides):
    trial = beamfactory.load_study(name, overrides).trials()[0]
    family, columns = trial.family(), trial.recipe("train").columns
    rows = {
        key: (torch.rand(2, *shape) + 0.5).to(gpu, getattr(torch, dtype))
        for key, (shape, dtype) in columns.items()
    }
    network = family.initial_network().to(gpu)
    for training in (True, False):
        with torch.no_grad():
            loss = family.loss(network.train(training), next(family.batches(rows, shuffle=training)))
        assert loss.device.type == gpu
        assert loss.isfinite().all()


@without_a_gpu
def test_gpu_workers_do_the_jobs_give_their_gpus_back_and_leave_a_lost_job_to_a_core(tmp_path, monkeypatch):
    def job(number, fatal=False):
        if fatal and ray.get_gpu_ids():
            os._exit(1)
        return number, bool(ray.get_gpu_ids())

    def run(jobs, cores):
        with progress_bar("Working", len(jobs)) as bar:
            return run_with_gpus(jobs, bar, locate(tmp_path), Crew(1, 1.0, cores))

    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(gpu_tasks, "_HEAD_START_SECONDS", 300)
    with ray_session():
        jobs = [partial(job, 0), partial(job, 1), partial(job, 2, fatal=True), partial(job, 3)]
        assert run(jobs, cores=1) == [(0, True), (1, True), (2, False), (3, False)]
        with pytest.raises(InputError, match="torch finds no GPU"):
            run(jobs, cores=0)
        # This waits for the GPU, which the failed run must have given back.
        with pytest.raises(InputError, match="torch finds no GPU"):
            require_working_gpu()
