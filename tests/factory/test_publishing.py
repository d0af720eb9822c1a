"""Publish, then load, through each kind of hub."""

import json
import shutil
import subprocess
import sys

import pytest
from click.testing import CliRunner
from huggingface_hub import constants

import beamzoo
from beamfactory.cli.publish import publish_command
from beamfactory.publishing import publish, to_storage
from beamzoo.errors import BeamzooError, InputError
from beamzoo.models import find_model, s3
from hub_server import TOKEN, Repo
from tiny_family import flip_bit, tiny_family, write_tiny  # noqa: F401

pytestmark = pytest.mark.usefixtures("tiny_family", "hub")
NAME = "tiny.l7-4"


@pytest.fixture(params=["folder", "s3", "hf"])
def lab(request, tmp_path):
    if request.param == "s3":
        return request.getfixturevalue("s3_bucket") + "/zoo"
    return "hf://lab" if request.param == "hf" else str(tmp_path / "la zoo d'André")


remote = pytest.mark.parametrize("lab", ["s3", "hf"], indirect=True)
storage = pytest.mark.parametrize("lab", ["folder", "s3"], indirect=True)


@pytest.fixture
def first(tmp_path):
    return write_tiny(tmp_path / "first", gain=2)


@pytest.fixture
def second(tmp_path):
    return write_tiny(tmp_path / "second", gain=3)


def test_versions_load_by_tag_and_the_latest_is_the_default(lab, first, second):
    assert publish(first, lab) == f"{lab}/{NAME}@v1"
    assert publish(second, f"{lab}/{NAME}/", tag="autumn") == f"{lab}/{NAME}@autumn"
    gains = [beamzoo.load(f"{lab}/{NAME}{revision}").gain for revision in ("@v1", "@autumn", "")]
    assert gains == [2, 3, 3]
    with pytest.raises(InputError, match="revision"):
        beamzoo.load(f"{lab}/{NAME}@v9")
    with pytest.raises(InputError, match="There is no"):
        beamzoo.load(f"{lab}/tiny.other")


def test_a_version_is_never_overwritten_or_needlessly_repeated(lab, first, second):
    address = publish(first, lab)
    assert publish(first, lab) == address
    with pytest.raises(InputError, match="never overwritten"):
        publish(second, address)
    assert beamzoo.load(address).gain == beamzoo.load(f"{lab}/{NAME}").gain == 2
    assert publish(second, lab).endswith("@v2")


def test_a_labs_own_hub_serves_bare_names_before_the_built_in_models(
    lab, first, second, tmp_path, monkeypatch
):
    write_tiny(tmp_path / "cards" / NAME, gain=7)
    write_tiny(tmp_path / "cards" / "tiny.shipped", name="tiny.shipped", gain=8)
    publish(first, lab)
    publish(second, lab)
    publish(write_tiny(tmp_path / "third", name="tiny.more"), lab)
    assert beamzoo.list_models(lab) == [NAME, "tiny.more"]
    monkeypatch.setenv("BEAMZOO_HUB", lab)
    assert beamzoo.list_models() == [NAME, "tiny.more", "tiny.shipped"]
    assert [beamzoo.load(name).gain for name in (NAME, f"{NAME}@v1", "tiny.shipped")] == [3, 2, 8]
    assert find_model(NAME).summary()["scores"] == "CNR (Luchies, dB) 5.25"
    with pytest.raises(InputError, match=r"Did you mean 'tiny\.more'"):
        beamzoo.load("tiny.moer")


@remote
def test_a_pulled_model_loads_offline(lab, first, monkeypatch):
    address = publish(first, lab).removesuffix("@v1")
    folder = beamzoo.pull(address)
    beamzoo.pull(f"{address}@v1")
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setenv("BEAMZOO_HUB", lab)
    assert [beamzoo.load(name).gain for name in (address, f"{address}@v1", NAME, folder)] == [2] * 4
    assert beamzoo.list_models() == [NAME]
    with pytest.raises(BeamzooError, match="Could not reach"):
        beamzoo.load(f"{lab}/tiny.never-pulled")


@remote
@pytest.mark.parametrize("damage", [flip_bit, lambda path: path.write_bytes(path.read_bytes()[:50])])
def test_damaged_cached_weights_are_refused_offline_and_replaced_online(
    lab, first, damage, monkeypatch, caplog
):
    address = publish(first, lab)
    damage(beamzoo.pull(address) / "model.safetensors")
    with monkeypatch.context() as patch:
        patch.setattr(constants, "HF_HUB_OFFLINE", True)
        with pytest.raises(InputError, match="SHA-256"):
            beamzoo.load(address)
    caplog.clear()
    assert beamzoo.load(address).gain == 2
    assert "damaged" in caplog.text


@remote
def test_a_damaged_cached_config_is_replaced(lab, first):
    address = publish(first, lab)
    (beamzoo.pull(address) / "config.json").write_text('{"form')
    assert beamzoo.load(address).gain == 2


@storage
def test_a_hub_of_one_model_loads_as_that_model(lab, first, tmp_path):
    publish(first, lab)
    assert beamzoo.load(lab).gain == beamzoo.load(f"{lab}@v1").gain == 2
    publish(write_tiny(tmp_path / "other", name="tiny.other"), lab)
    with pytest.raises(InputError, match=r"several models.*tiny\.l7-4, tiny\.other"):
        beamzoo.load(lab)


@storage
def test_of_two_racing_publishers_one_wins_whole(lab, first, second, monkeypatch):
    address = publish(first, lab)
    monkeypatch.setattr(to_storage, "versions", lambda *_: [])  # As if it had looked a moment earlier.
    with pytest.raises(InputError, match="never overwritten"):
        publish(second, lab)
    assert beamzoo.load(address).gain == 2


@storage
def test_an_interrupted_publish_shows_nothing_and_can_be_repeated(lab, first, second, monkeypatch):
    def fail(*_, **__):
        raise OSError(28, "No space left on device")

    publish(first, lab)
    with monkeypatch.context() as patch:
        patch.setattr(to_storage.Version, "model_dump_json", fail)
        with pytest.raises(BeamzooError, match="No space left"):
            publish(second, lab)
    assert beamzoo.load(lab).gain == 2
    assert beamzoo.load(publish(second, lab)).gain == 3
    assert find_model(lab).version == "v2"


def test_a_plain_folder_on_s3_loads_publishes_and_is_never_stale(s3_bucket, first, second, tmp_path):
    address = f"{s3_bucket}/run/hub/{NAME}"
    for folder, gain in ((first, 2), (second, 3)):
        with s3.connect(address) as (fs, key):
            fs.put(f"{folder}/", key, recursive=True)
        assert beamzoo.load(address).gain == gain
    publish(address, tmp_path / "copy")
    assert (tmp_path / "copy" / NAME / "v1" / "figures" / "cyst.png").is_file()
    with pytest.raises(InputError, match="unversioned"):
        publish(first, f"{s3_bucket}/run/hub")


def test_a_missing_bucket_is_named(s3_bucket):
    with pytest.raises(InputError, match="-absent"):
        beamzoo.load(f"{s3_bucket}-absent/zoo")


def test_a_new_repository_is_private_and_holds_one_commit_of_the_right_files(hub, first, monkeypatch):
    for stray in ("checkpoint.pt", ".env", "train.py"):
        (first / stray).write_text(TOKEN)
    publish(first, "hf://lab/secret")
    publish(first, "hf://lab/open", public=True)
    repo = hub.repos["model", "lab/secret"]
    assert (repo.private, len(repo.commits), repo.tags) == (True, 2, {"v1": repo.head})
    published = {".gitattributes", "README.md", "config.json", "figures/cyst.png", "model.safetensors"}
    assert repo.commits[repo.head].keys() == published
    monkeypatch.delenv("HF_TOKEN")
    assert beamzoo.load("hf://lab/open").gain == 2
    with pytest.raises(InputError, match="HF_TOKEN"):
        beamzoo.load("hf://lab/secret")
    with pytest.raises(BeamzooError, match="HF_TOKEN"):
        publish(first, "hf://lab/new")


@pytest.mark.parametrize(("route", "gain"), [("upload", 2), ("commit", 2), ("tag", 3)])
def test_a_hub_that_fails_midway_holds_only_whole_models(hub, first, second, route, gain):
    shutil.rmtree(second / "figures")
    publish(first, "hf://lab")
    hub.broken = {route}
    with pytest.raises(BeamzooError):
        publish(second, "hf://lab")
    assert beamzoo.load(f"hf://lab/{NAME}").gain == gain
    hub.broken = set()
    assert publish(second, "hf://lab") == f"hf://lab/{NAME}@v2"
    repo = hub.repos["model", f"lab/{NAME}"]
    assert ["figures/cyst.png" in repo.commits[repo.tags[tag]] for tag in ("v1", "v2")] == [True, False]


def test_a_foreign_repository_is_neither_fetched_nor_overwritten(hub, first):
    files = {"config.json": b'{"architecture": "resnet18"}', "model.safetensors": bytes(99)}
    repo = hub.repos["model", "lab/resnet18.a1"] = Repo().commit(files)
    with pytest.raises(InputError, match="not a beamzoo model"):
        beamzoo.load("hf://lab/resnet18.a1")
    with pytest.raises(InputError, match="something other"):
        publish(first, "hf://lab/resnet18.a1")
    assert beamzoo.list_models("hf://lab") == []
    assert len(repo.commits) == 1
    assert not any("safetensors" in path for _, path in hub.requests)


def test_an_oversized_config_is_not_downloaded(hub):
    hub.repos["model", "lab/huge"] = Repo().commit({"config.json": bytes(2**20 + 1)})
    with pytest.raises(InputError, match="limit"):
        beamzoo.load("hf://lab/huge")
    assert not any(method == "GET" and "config" in path for method, path in hub.requests)


def test_another_process_finds_the_hub_from_its_environment_without_torch(hub, first):
    address = publish(first, "hf://lab")
    script = f"import beamzoo, sys; print(beamzoo.pull('{address}')); assert 'torch' not in sys.modules"
    folder = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert folder.startswith(constants.HF_HUB_CACHE)
    hub.stop()
    assert beamzoo.load(address).gain == 2


@pytest.mark.parametrize(
    ("line", "kind"),
    [
        ("token: hf_" + "a1" * 17, "token"),
        (f"export HF_TOKEN={TOKEN}", "token"),
        ("https://me:hunter2@example.org/data", "token"),
        ("beamfactory run /home/ada/study.yaml", "local path"),
        ("`--out=/scratch/run1`", "local path"),
        ("![cyst](/Users/ada/cyst.png)", "local path"),
        (r"C:\Users\ada\scan.mat", "local path"),
        (r"\\server\share\scan.mat", "local path"),
        ("see ~/runs/a", "local path"),
    ],
)
def test_a_card_that_would_leak_is_refused(hub, first, line, kind):
    (first / "README.md").write_text(f"# A model\n{line}\n")
    with pytest.raises(InputError, match=f"Line 2 .*{kind}") as refusal:
        publish(first, "hf://lab")
    assert line not in str(refusal.value)
    assert not hub.requests


def test_ordinary_card_text_is_not_mistaken_for_a_leak(first, tmp_path):
    text = "https://example.org/home/x s3://data/tmp/x runs/data/a </td> 1540 m/s, F/1.5, +6/-6/0 dB, ~1/2"
    (first / "README.md").write_text(text)
    assert publish(first, tmp_path / "zoo").endswith("@v1")


def test_only_a_whole_model_is_published(first, second, tmp_path):
    flip_bit(first / "model.safetensors")
    with pytest.raises(InputError, match="SHA-256"):
        publish(first, tmp_path / "zoo")
    (tmp_path / "private.txt").write_text("notes")
    (second / "notes.txt").symlink_to(tmp_path / "private.txt")
    with pytest.raises(InputError, match="outside its folder"):
        publish(second, tmp_path / "zoo")
    (second / "README.md").unlink()
    with pytest.raises(InputError, match="no card"):
        publish(second, tmp_path / "zoo")
    assert not (tmp_path / "zoo").exists()


@pytest.mark.parametrize(
    ("to", "options", "message"),
    [
        ("gs://bucket/zoo", {}, "Cannot publish"),
        ("hf:/lab/name", {}, "Cannot publish"),
        ("hf://lab/a/b", {}, "hf://ORG/NAME"),
        ("hf://lab", {"tag": "main"}, "never overwritten"),
        ("zoo", {"tag": "../up"}, "The tag"),
        ("zoo@v1", {"tag": "v2"}, "Two tags"),
        ("zoo", {"public": True}, "only to hf"),
        ("first/zoo", {}, "inside"),
    ],
)
def test_a_mistaken_target_is_explained(first, to, options, message, monkeypatch):
    monkeypatch.chdir(first.parent)
    with pytest.raises(InputError, match=message):
        publish(first, to, **options)


def test_the_command_prints_an_address_that_loads(first, tmp_path):
    result = CliRunner().invoke(publish_command, [str(first), "--to", str(tmp_path / "zoo"), "--tag", "1.0"])
    assert beamzoo.load(result.output.strip()).gain == 2
    assert json.loads((tmp_path / "zoo" / NAME / "1.0" / "version.json").read_text())["format_version"] == 1
