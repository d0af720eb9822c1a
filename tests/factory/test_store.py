import errno
import resource
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pytest
import zarr
from click.testing import CliRunner

from beamfactory.cli import main
from beamfactory.datasets.recipe import Recipe
from beamfactory.datasets.space import check_space
from beamfactory.datasets.store import DamagedStoreError, Store
from beamfactory.run_folder import RunFolder
from beamfactory.storage import files_under, locate, read_json, read_whole, write_json, write_whole
from beamfactory.work import Workshop
from beamzoo.errors import BeamzooError, InputError
from small_study import fill, small_study

SHARD = "input/c/1/0/0"


@pytest.fixture
def recipe(tmp_path):
    return small_study(tmp_path).trials()[0].recipe("train")


@pytest.fixture
def local(tmp_path):
    return RunFolder.at(tmp_path / "run")


@pytest.fixture(params=["folder", "s3"])
def run(request, tmp_path):
    return RunFolder.at(
        f"{request.getfixturevalue('s3_bucket')}/run" if request.param == "s3" else tmp_path / "run"
    )


@pytest.fixture
def simulated_shards(monkeypatch):
    """Tasks run in this process, and each shard that is simulated is noted."""
    shards, simulate = [], Recipe.simulate
    monkeypatch.setattr(Workshop, "_tasks", lambda self, label, jobs, work, **_: [job() for job in jobs])
    monkeypatch.setattr(Recipe, "simulate", lambda self, shard: shards.append(shard) or simulate(self, shard))
    return shards


def contents(store):
    return {name: read_whole(store.path / name) for name in files_under(store.path)}


def change(path, edit):
    write_whole(path, edit(read_whole(path)))


def flipped(content, at):
    return content[:at] + bytes([content[at] ^ 1]) + content[at:][1:]


@contextmanager
def files_limited_to(size):
    """Writes fail part of the way through, as on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_plain_zarr_reads_what_was_simulated(run, recipe):
    store = fill(run.store(recipe), 250)
    group = zarr.open_group(str(store.path), mode="r")
    assert group.attrs["recipe"] == recipe.to_json()
    for name in ("input", "target"):
        expected = np.concatenate([recipe.simulate(shard)[name] for shard in range(3)])
        np.testing.assert_array_equal(group[name][:], expected)
        np.testing.assert_array_equal(Store.open(store.path).read_shard(2)[name], expected[200:])


def test_rival_writers_in_any_order_leave_the_same_files_as_one(local, recipe, tmp_path):
    alone, shared = fill(local.store(recipe), 400), RunFolder.at(tmp_path / "shared").store(recipe)

    def rival(order):
        shared.reserve(400)
        for shard in order:
            shared.write_shard(shard)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(rival, [(3, 2, 1, 0), (3, 2, 1, 0), (1, 3, 0, 2)]))
    assert contents(shared) == contents(alone)


def test_a_store_grows_without_redoing_a_shard(run, recipe, simulated_shards, tmp_path):
    for rows in (200, 200, 100, 450):
        Workshop(run).simulate([(recipe, rows)])
    assert simulated_shards == [0, 1, 2, 3, 4]
    assert contents(run.store(recipe)) == contents(
        fill(RunFolder.at(tmp_path / "at once").store(recipe), 500)
    )


def test_a_second_run_does_only_what_is_missing(run, recipe, simulated_shards):
    store = fill(run.store(recipe), 400)
    before = contents(store)
    (store.path / SHARD).unlink()
    write_whole(store.path / "checksums/3.json", b"")
    simulated_shards.clear()
    Workshop(run).simulate([(recipe, 400)])
    assert simulated_shards == [1, 3]
    assert contents(store) == before


def test_a_rivals_shorter_length_loses_no_shard(local, recipe, simulated_shards):
    store = fill(local.store(recipe), 100)
    short = read_whole(store.path / "input/zarr.json")
    before = contents(fill(store, 300))
    write_whole(store.path / "input/zarr.json", short)
    assert (store.rows, store.extent, store.fault(2)) == (100, 300, None)
    Workshop(local).simulate([(recipe, 300)])
    assert contents(store) == before


DAMAGE = {
    "flipped bit": lambda path: change(path / SHARD, lambda content: flipped(content, 1000)),
    "flipped bit in the index": lambda path: change(path / SHARD, lambda content: flipped(content, -9)),
    "truncated": lambda path: change(path / SHARD, lambda content: content[:-1000]),
    "stub": lambda path: change(path / SHARD, lambda content: content[:3]),
    "empty": lambda path: write_whole(path / SHARD, b""),
    "missing": lambda path: (path / SHARD).unlink(),
    "another shard": lambda path: write_whole(path / SHARD, read_whole(path / "input/c/0/0/0")),
    "no record": lambda path: (path / "checksums/1.json").unlink(),
    "torn record": lambda path: change(path / "checksums/1.json", lambda content: content[:30]),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_is_refused_found_and_mended(local, recipe, simulated_shards, damage):
    store = fill(local.store(recipe), 300)
    before = contents(store)
    DAMAGE[damage](store.path)
    with pytest.raises(DamagedStoreError, match=r"Shard 1 of .*verify --rebuild"):
        store.read_shard(1)
    found = CliRunner().invoke(main, ["verify", str(store.path)])
    assert found.exit_code == 1
    assert "2 of 3 shards are sound.\n  Shard 1 " in found.output
    simulated_shards.clear()
    assert CliRunner().invoke(main, ["verify", str(local.path), "--rebuild"]).exit_code == 0
    assert (simulated_shards, contents(store)) == ([1], before)


def test_verify_takes_a_whole_run_and_mends_lost_metadata(run, recipe, simulated_shards):
    store = fill(run.store(recipe), 200)
    before = contents(store)
    assert CliRunner().invoke(main, ["verify", str(run.path)]).exit_code == 0
    for name in ("input", "target"):
        (store.path / name / "zarr.json").unlink()
    DAMAGE["flipped bit"](store.path)
    assert "zarr.json is missing" in CliRunner().invoke(main, ["verify", str(run.path)]).output
    assert "Rebuilt 1 shard" in CliRunner().invoke(main, ["verify", str(run.path), "--rebuild"]).output
    assert contents(store) == before


def test_a_store_of_another_revision_is_not_rebuilt(local, recipe, simulated_shards):
    store = fill(local.store(recipe), 200)
    metadata = read_json(store.path / "zarr.json")
    metadata["attributes"]["recipe"]["revision"] -= 1
    write_json(store.path / "zarr.json", metadata)
    DAMAGE["missing"](store.path)
    assert "another revision" in CliRunner().invoke(main, ["verify", str(store.path), "--rebuild"]).output
    assert store.missing_shards(200) == [1]


@pytest.mark.parametrize("override", ["seed=1", "data.dataset=3", "scanner.focus=21 mm"])
def test_a_changed_recipe_gets_its_own_store_and_trials(local, tmp_path, override):
    old, new = (small_study(tmp_path, *changes).trials()[0] for changes in ([], [override]))
    fill(local.store(old.recipe("train")), 100)
    assert local.store(new.recipe("train")).missing_shards(100) == [0]
    assert local.weights(old) != local.weights(new)


def test_a_failed_write_names_the_file_and_leaves_finished_work(local, recipe):
    store = fill(local.store(recipe), 100)
    store.reserve(200)
    before = contents(store)
    with files_limited_to(5000), pytest.raises(OSError, match=SHARD) as failure:
        store.write_shard(1)
    assert failure.value.errno == errno.EFBIG
    assert contents(store) == before


def test_a_simulation_larger_than_the_disk_is_refused(local):
    with pytest.raises(BeamzooError, match=r"Not enough disk space .* 1\.0 EB needed"):
        check_space(local.path, 10**18)


@pytest.mark.parametrize("where", ["s3://", "gs://bucket/run", "hf://lab/run"])
def test_only_folders_and_s3_are_places(where):
    with pytest.raises(InputError, match="s3://BUCKET/PATH"):
        locate(where)


def test_an_absent_bucket_is_named(s3_bucket):
    with pytest.raises(FileNotFoundError, match=r"bucket does not exist.*-absent"):
        RunFolder.at(f"{s3_bucket}-absent/run")


def test_a_whole_bucket_can_be_a_run_folder(s3_bucket, recipe):
    assert fill(RunFolder.at(s3_bucket).store(recipe), 100).missing_shards(200) == [1]
