"""A head and two workers, one with a logical GPU, on S3."""

import os
import subprocess
import sys
from unittest.mock import patch

import pytest
import ray
from click.testing import CliRunner

import beamfactory
import beamzoo
from beamfactory.cli import main
from beamfactory.cluster.jobs import follow, list_jobs, pack_study
from beamfactory.cluster.session import ray_session
from beamfactory.run_folder import RunFolder
from beamfactory.storage import files_under, read_whole, write_whole
from ray_cluster import running_cluster
from s3_server import free_ports, make_bucket
from small_study import checksums, simulated, small_study, study_file

GRID = "grid.width=[8, 9]"


def invoke(*arguments):
    result = CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)
    return result.exit_code, " ".join(result.output.split())


@pytest.fixture(scope="module")
def cluster(s3_server):
    with patch.dict(os.environ, s3_server), running_cluster({"num_cpus": 2, "num_gpus": 1}, {}) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def jobs_api(cluster):
    return f"http://{cluster.webui_url}"


@pytest.fixture(scope="module")
def submitted(jobs_api, s3_server, tmp_path_factory):
    out, study = f"{make_bucket(s3_server)}/my run", study_file(tmp_path_factory.mktemp("study"))
    code, log = invoke("submit", study, "--set", GRID, "--out", out, "--address", jobs_api)
    assert code == 0, log
    assert f"Model: {out}/hub/stft-dnn.small" in log
    assert "Traceback" not in log
    return out


def test_another_process_loads_the_submitted_model_by_name(submitted, tmp_path):
    script = "import beamzoo; print(beamzoo.load('stft-dnn.small').architecture.width)"
    environment = os.environ | {"BEAMZOO_HUB": f"{submitted}/hub", "HF_HOME": str(tmp_path)}
    loaded = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert loaded.stdout.strip() in ("8", "9"), loaded.stderr


def test_status_shows_the_job_and_its_work(submitted, jobs_api):
    _, shown = invoke("status", submitted, "--address", jobs_api)
    assert f"succeeded {submitted}" in shown
    assert "state finished" in shown
    assert "shards 9 0 0 0 trials 2 0 0 0 scores 9 0 0 0" in shown


def test_the_job_shipped_the_code_and_packed_both_trials_onto_one_gpu(submitted, cluster, jobs_api):
    with ray_session(cluster.address):
        groups = ray.util.placement_group_table().values()
        assert [group["bundles"][0]["GPU"] for group in groups] == [0.5, 0.5]
        shipped = list_jobs(jobs_api)[0].runtime_env["py_modules"]
        where = ray.remote(lambda: [beamzoo.__file__, beamfactory.__file__])
        for file in ray.get(where.options(runtime_env={"py_modules": shipped}).remote()):
            assert "py_modules_files" in file


def test_the_cluster_makes_and_mends_the_same_data_as_one_process(submitted, cluster, tmp_path):
    trial, run = small_study(tmp_path).trials()[0], RunFolder.at(submitted)
    assert checksums(run, trial) == checksums(simulated(trial, tmp_path / "alone"), trial)
    shard = run.store(trial.recipe("train")).path / "target/c/2/0/0"
    sound = read_whole(shard)
    write_whole(shard, sound[:-1])
    code, output = invoke("verify", submitted, "--rebuild", "--address", cluster.address)
    assert (code, read_whole(shard)) == (0, sound)
    assert "Shard 2 is truncated" in output


def test_a_detached_job_with_impossible_resources_fails_before_any_work(jobs_api, tmp_path):
    options = ["--set", "resources.cpus=3", "--out", tmp_path / "out", "--address", jobs_api, "--detach"]
    code, output = invoke("submit", study_file(tmp_path), *options)
    assert (code, "Error" in output) == (0, False)
    with pytest.raises(beamzoo.errors.BeamzooError, match="failed"):
        follow(output.split()[0], jobs_api, print)
    assert (
        "3 CPUs and 1 GPUs each, which this cluster can never supply" in invoke("status", tmp_path / "out")[1]
    )
    assert not any("/c/" in name for name in files_under(RunFolder.at(tmp_path / "out").path))


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_a_folder_that_workers_cannot_see_is_refused_before_any_work(cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # Like a node's own disk, this path leads elsewhere in every other process.
    code, output = invoke(
        "run", study_file(tmp_path), "--out", "/proc/self/cwd/out", "--address", cluster.address
    )
    assert code == 1
    assert "2 node(s) cannot use /proc/self/cwd/out" in output
    assert not [*tmp_path.glob("out/datasets/*/checksums"), *tmp_path.glob("out/.probe*")]


def test_the_jobs_api_needs_the_token(jobs_api, tmp_path, monkeypatch):
    command = [sys.executable, "-m", "beamfactory", "status", "--address", jobs_api]
    refused = subprocess.run(
        command, env=os.environ | {"RAY_AUTH_TOKEN": "wrong"}, capture_output=True, text=True
    )
    assert refused.returncode == 1
    assert refused.stderr.startswith(f"Error: The Ray cluster at {jobs_api} refused access.")


@pytest.mark.parametrize(
    ("command", "out", "address", "cause"),
    [
        ("run", "out", "127.0.0.1:{}", "No Ray cluster answers"),
        ("run", "out", "http://127.0.0.1:{}", "is for `beamfactory submit`"),
        ("submit", "s3://bucket/run", "127.0.0.1:{}", "that of Ray's dashboard"),
        ("submit", "s3://bucket/run", "http://127.0.0.1:{}", "Failed to connect"),
        ("submit", "out", "http://127.0.0.1:{}", "means nothing on a cluster"),
    ],
)
def test_a_wrong_address_or_folder_is_explained(cluster, tmp_path, monkeypatch, command, out, address, cause):
    monkeypatch.chdir(tmp_path)
    code, output = invoke(
        command, study_file(tmp_path), "--out", out, "--address", address.format(*free_ports(1))
    )
    assert code == 1
    assert cause in output


@pytest.mark.parametrize(
    "files",
    [
        "file: HERE/scan.uff",
        "file: HERE/å.yaml",
        "file: HERE/scan.uff, parameters: {description: HERE/å.yaml}",
    ],
)
def test_a_packed_study_has_the_same_trials_and_carries_its_scans(tmp_path, files):
    (here := tmp_path / "laptop").mkdir()
    beamzoo.write_uff(beamzoo.sample(), here / "scan.uff")
    (here / "å.yaml").write_text("file: scan.uff\nc: 1500")
    files = files.replace("HERE", str(here))
    scan = f"{{label: å, {files}, lesion: 'disc 5,29,3', background: 'ring 5,29,5,7'}}"
    study = small_study(tmp_path, GRID, "training.learning_rate=1e-5", f"measured=[{scan}]")
    (tmp_path / "parcel").mkdir()
    pack_study(study, tmp_path / "parcel")
    packed = beamfactory.load_study(tmp_path / "parcel" / "study.yaml")
    assert [trial.name for trial in packed.trials()] == [trial.name for trial in study.trials()]
    key = study.measured[0].read().key
    here.rename(tmp_path / "gone")
    assert packed.measured[0].read().key == key
