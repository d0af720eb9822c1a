import pytest

from beamfactory.datasets import recipe
from beamfactory.datasets.recipe import Column, Examples, Recipe
from beamfactory.datasets.store import DamagedStoreError, Store
from beamfactory.publishing import publish
from beamfactory.storage import locate
from beamzoo.errors import InputError
from beamzoo.models import repository, s3
from tiny_family import flip_bit


class Noise(Examples):
    kind = "noise"

    def columns(self, scanner):
        return {"values": Column((3,), "float32")}

    def simulate(self, scanner, rows, rng):
        return {"values": rng.normal(size=(len(rows), 3))}


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setattr(recipe, "find_plugin", lambda *_: Noise)
    scanner = {"probe": "L7-4", "wave": "plane"}
    settings = {"scanner": scanner, "examples": Noise(shard_rows=4), "split": "train", "seed": 1}
    store = Store(locate(tmp_path / "noise.zarr"), Recipe.parse(settings, "test"))
    store.reserve(8)
    store.write_shard(0)
    store.write_shard(1)
    (store.path / "README.md").write_text("# Noise\n")
    (store.path / "values" / "c" / "0" / "0.abc.partial").write_text("torn")
    return store


def test_a_dataset_published_to_a_folder_opens_as_a_store(store, tmp_path):
    assert publish(store.path, tmp_path / "noise") == f"{tmp_path}/noise@v1"
    copy = Store.open(locate(tmp_path / "noise" / "v1"))
    assert (copy.read_shard(1)["values"] == store.read_shard(1)["values"]).all()
    assert not list(tmp_path.glob("noise/**/*.partial"))


def test_a_dataset_published_to_s3_is_whole_and_is_no_model(store, s3_bucket, tmp_path):
    address = publish(store.path, f"{s3_bucket}/noise").removesuffix("@v1")
    with s3.connect(address) as (fs, key):
        (version,) = repository.versions(fs, key)
    publish(f"{address}/v1/{version.folder}", tmp_path / "back")
    assert Store.open(locate(tmp_path / "back" / "v1")).checksums(1) == store.checksums(1)
    with pytest.raises(InputError, match="dataset"):
        s3.find(address, None)


def test_a_dataset_goes_to_a_private_dataset_repository_with_its_card(store, hub):
    assert publish(store.path, "hf://lab/noise") == "hf://datasets/lab/noise@v1"
    repo = hub.repos["dataset", "lab/noise"]
    files = repo.commits[repo.tags["v1"]]
    assert repo.private
    assert files["README.md"] == b"# Noise\n"
    assert files["values/c/1/0"] == (store.path / "values/c/1/0").read_bytes()


def test_an_unfinished_or_damaged_dataset_is_not_published(store, tmp_path):
    store.reserve(12)
    with pytest.raises(DamagedStoreError, match="Shard 2"):
        publish(store.path, tmp_path / "noise")
    flip_bit(store.path / "values/c/0/0", 5)
    with pytest.raises(DamagedStoreError, match="Shard 0"):
        publish(store.path, tmp_path / "noise")
    assert not (tmp_path / "noise").exists()
