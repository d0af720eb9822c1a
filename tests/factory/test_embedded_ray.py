"""Whole commands with the private Ray, in an environment that does nothing to keep Ray quiet."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil
import pytest
import safetensors.torch
import torch

from beamfactory.run_folder import RunFolder
from small_study import checksums, simulated, small_study, study_file, trained

NO_DROPOUT = ("training.input_dropout=0", "training.hidden_dropout=0")
OUR_LINES = re.compile(r"The simulation will write .*|(Simulating|Training) .*|")
STRACE = [
    "strace",
    "-f",
    "--seccomp-bpf",
    "-qq",
    "-e",
    "trace=connect,bind,sendto",
    "-e",
    "signal=none",
    "-o",
]


@contextmanager
def command(folder, stage, *overrides, under=()):
    (folder / "home").mkdir()
    environment = {name: value for name, value in os.environ.items() if not re.match("RAY_|GLOO_|AWS_", name)}
    arguments = [stage, study_file(folder), "--out", "out", *(f"--set={each}" for each in overrides)]
    with (folder / "printed").open("w") as printed:
        process = subprocess.Popen(
            [*under, sys.executable, "-m", "beamfactory", *arguments],
            cwd=folder,
            env=environment | {"HOME": str(folder / "home"), "NUMBA_NUM_THREADS": "2"},
            stdout=printed,
            stderr=printed,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
        )
    try:
        yield process
        process.wait(600)
        assert [member.cmdline() for member in session_of(process)] == []
    finally:
        for member in session_of(process):
            member.kill()


def session_of(process):
    members = []
    for member in psutil.process_iter():
        with suppress(OSError, psutil.Error):
            if os.getsid(member.pid) == process.pid and member.status() != psutil.STATUS_ZOMBIE:
                members.append(member)
    return members


def other_lines(folder):
    return [line for line in (folder / "printed").read_text().splitlines() if not OUR_LINES.fullmatch(line)]


@pytest.fixture(scope="module")
def two_workers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("embedded")
    tracing = [*STRACE, str(folder / "calls")] if shutil.which("strace") else []
    with command(folder, "train", "resources.workers=2", *NO_DROPOUT, under=tracing) as process:
        pass
    assert (process.returncode, other_lines(folder)) == (0, [])
    return folder


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_ray_binds_and_contacts_only_loopback(two_workers):
    calls = [line for line in (two_workers / "calls").read_text().splitlines() if "sa_family=AF_INET" in line]
    assert {"bind", "connect"} <= {line.split()[1].partition("(")[0] for line in calls}
    assert [line for line in calls if not re.search(r'"(::1|(::ffff:)?127\.0\.0\.1)"', line)] == []
    assert [line for line in calls if "htons(53)" in line] == []
    assert not (two_workers / "home" / ".ray").exists()


def test_two_workers_give_the_data_and_the_model_of_one(two_workers, tmp_path):
    trial = small_study(tmp_path, *NO_DROPOUT).trials()[0]
    runs = RunFolder.at(two_workers / "out"), trained(trial, tmp_path / "alone")
    assert checksums(runs[0], trial) == checksums(runs[1], trial)
    assert runs[0].history(trial).steps == 24
    # Training moves a weight by up to 0.024; the shares of a batch are only rounded differently.
    weights = (safetensors.torch.load(run.weights(trial).read_bytes()) for run in runs)
    torch.testing.assert_close(*weights, atol=3e-3, rtol=0)


def test_a_workers_error_is_one_message(tmp_path):
    trial = small_study(tmp_path).trials()[0]
    store = simulated(trial, tmp_path / "out").store(trial.recipe("train"))
    shard = max(
        (path for path in store.path.rglob("*") if path.is_file()), key=lambda path: path.stat().st_size
    )
    shard.write_bytes(shard.read_bytes()[::-1])
    with command(tmp_path, "train") as process:
        pass
    (message,) = other_lines(tmp_path)
    assert process.returncode == 1
    assert re.match("Error: .*verify", message)


def test_ctrl_c_in_training_stops_everything_and_keeps_the_checkpoint(tmp_path):
    endless = ("training.max_epochs=1e9", "training.patience=1e9", "resources.checkpoint_seconds=0.1")
    trial = small_study(tmp_path, *endless).trials()[0]
    run = simulated(trial, tmp_path / "out")
    with command(tmp_path, "train", *endless) as process:
        while not run.checkpoint(trial).exists() and process.poll() is None:
            time.sleep(0.1)
        os.killpg(process.pid, signal.SIGINT)
    assert (process.returncode, other_lines(tmp_path)) == (130, ["Interrupted."])
    assert run.checkpoint(trial).exists()
