import shutil

import numpy as np
import pytest
import torch
import zarr
from click.testing import CliRunner
from huggingface_hub import DatasetCard
from PIL import Image
from scipy.signal import hilbert
from torch.utils.data import DataLoader

import beamzoo
from beamfactory import DatasetStudy, ScanDataset, load_any_study, load_study, publish, work
from beamfactory.cli import main
from beamfactory.datasets.store import DamagedStoreError
from beamfactory.run_folder import RunFolder
from beamzoo.errors import InputError
from beamzoo.metrics import Disc, point_spread

PROBE = {"name": "L7-4", "elements": 32, "pitch": 0.3e-3, "width": 0.25e-3, "height": 4e-3, "fc": 5e6}
SCANNER = {"probe": PROBE, "wave": "plane", "angles": [-0.1, 0.1]}
DATA = {"depths": ["8 mm", "18 mm"], "thickness": 0, "tolerance": 0.1}
ONE_POINT = {"kinds": "points", "count": 1}


def study(scanner=SCANNER, scans=1, heading=None, **data):
    values = {"tag": "tiny", "scanner": scanner, "scans": scans, "data": DATA | data}
    return DatasetStudy.parse(values | (heading or {}), "test")


def first_scan(**data):
    return {name: rows[0] for name, rows in study(**data).datasets[0][0].simulate(0).items()}


def write(study, folder):
    run = RunFolder.at(folder)
    for recipe, rows in study.datasets:
        run.store(recipe).reserve(rows)
        for shard in recipe.shards_for(rows):
            run.store(recipe).write_shard(shard)
    study.finish(run)
    return run.store(study.datasets[0][0]).path


def decibels(signal, other):
    return 20 * np.log10(np.linalg.norm(np.asarray(signal, float)) / np.linalg.norm(np.asarray(other, float)))


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    heading = {"licence": "CC0-1.0", "authors": "A | B <b>"}
    data = {"phantoms": ONE_POINT, "conditions": {"channel_snr": [20, 30]}, "clean": True, "shard_rows": 2}
    return write(
        study(scans={"train": 4, "test": 2}, heading=heading, **data), tmp_path_factory.mktemp("run")
    )


@pytest.fixture
def copy(written, tmp_path):
    return shutil.copytree(str(written), tmp_path / "copy.zarr")


def test_plain_zarr_holds_enough_to_predict_each_echo(written):
    store = zarr.open_group(str(written), mode="r")
    acquisition, (x, z, *_) = store.attrs["acquisition"], store["targets"][0, 0]
    assert store["echogenicity"].shape == (4, *(len(store.attrs["grid"][axis]) for axis in "zx"))
    ways = np.hypot(np.subtract(acquisition["element_x"], x), np.subtract(acquisition["element_z"], z))
    for rf, transmit in zip(store["rf_clean"][0], acquisition["transmits"], strict=True):
        arrival = (transmit["delays"] + ways / acquisition["c"]).min()
        expected = (arrival + ways[transmit["receive"]] / acquisition["c"] - transmit["t0"]) * acquisition[
            "fs"
        ]
        assert np.abs(np.abs(hilbert(rf)).argmax(1) - expected).max() < 2.5


def test_the_stored_noise_level_is_the_one_in_the_data(written):
    dataset = ScanDataset(written)
    assert dataset.conditions == ["phantom", "channel_snr"]
    levels = []
    for item in ({name: row.numpy() for name, row in item.items()} for item in dataset):
        levels.append(float(item["conditions"][1]))
        assert decibels(item["rf_clean"], item["rf"] - item["rf_clean"]) == pytest.approx(levels[-1], abs=0.2)
    assert len(set(levels)) == 4


@pytest.mark.filterwarnings("ignore:.*fork")
def test_loader_workers_give_what_zarr_holds(written):
    dataset = ScanDataset(written, arrays=["rf"])
    _ = dataset[0]  # The parent has read before it forks.
    batches = list(DataLoader(dataset, batch_size=2, num_workers=2, timeout=60))
    assert list(batches[0]) == ["rf"]
    assert np.array_equal(torch.cat([batch["rf"] for batch in batches]), zarr.open_array(written / "rf")[:])


@pytest.mark.filterwarnings("ignore:.*fork")
def test_loader_workers_read_from_s3(s3_bucket):
    write(study(scans=2, phantoms=ONE_POINT), s3_bucket)
    dataset = ScanDataset(s3_bucket)
    expected = [item["rf"] for item in dataset]
    loaded = [item["rf"] for item in DataLoader(dataset, batch_size=None, num_workers=1, timeout=60)]
    assert torch.equal(torch.stack(loaded), torch.stack(expected))


def test_a_run_folder_serves_each_split(written):
    train, test = (ScanDataset(written.parent.parent, split) for split in ("train", "test"))
    assert (len(train), len(test)) == (4, 2)
    assert not torch.equal(train[0]["targets"], test[0]["targets"])
    with pytest.raises(InputError, match=r"0 datasets .*scans-test"):
        ScanDataset(written.parent.parent, "validation")


@pytest.mark.parametrize("damage", ["flipped", "truncated", "swapped"])
def test_a_damaged_shard_is_refused(copy, damage):
    shard = copy / "rf/c/1/0/0/0"
    good = shard.read_bytes()
    flipped = good[:99] + bytes([good[99] ^ 1]) + good[100:]
    other = (copy / "rf/c/0/0/0/0").read_bytes()
    shard.write_bytes({"flipped": flipped, "truncated": good[:999], "swapped": other}[damage])
    dataset = ScanDataset(copy)
    assert dataset[1]["rf"].any()
    with pytest.raises(DamagedStoreError, match="Shard 1"):
        dataset[2]


def test_an_unfinished_dataset_is_refused_on_opening(copy):
    (copy / "targets/c/1/0/0").unlink()
    with pytest.raises(DamagedStoreError, match="starting with number 1"):
        ScanDataset(copy)


def test_an_exported_scan_images_its_point_in_place(written, tmp_path):
    def export(index):
        arguments = ["export", str(written), index, "-o", str(tmp_path / "a.uff"), "--clean"]
        return CliRunner().invoke(main, arguments, catch_exceptions=False)

    assert export("3").exit_code == 0
    scan, item = beamzoo.read(tmp_path / "a.uff"), ScanDataset(written)[3]
    assert np.array_equal(scan.rf, item["rf_clean"])
    (x, z), offsets = item["targets"][0, :2].tolist(), np.arange(-1.5e-3, 1.5e-3, 3e-5)
    found = point_spread(beamzoo.load("das", f_number=0)(scan, x + offsets, z + offsets))
    assert (found.x, found.z) == pytest.approx((x, z), abs=1e-4)
    assert "There is no scan 4" in export("4").output


def test_a_published_dataset_has_its_card_and_opens(written, tmp_path):
    publish(written, tmp_path / "shared")
    card = DatasetCard.load(tmp_path / "shared/v1/README.md")
    assert card.data.license == "cc0-1.0"
    assert "| `rf` | 4 x 2 x 32 x" in card.text
    assert r"A \| B \<b\>" in card.text
    assert len(ScanDataset(tmp_path / "shared/v1")) == 4


def test_a_card_follows_its_store_until_someone_edits_it(tmp_path):
    store = RunFolder.at(tmp_path).store(load_study("quickstart").trials()[0].recipe("train"))
    card = store.path / "README.md"
    store.reserve(5_000)
    store.reserve(10_000)
    assert "10,000 examples" in card.read_text()
    card.write_text(edited := card.read_text().replace("unknown", "mit"))
    store.reserve(15_000)
    assert card.read_text() == edited


@pytest.mark.parametrize(
    "scanner",
    [
        SCANNER,
        {"probe": PROBE, "wave": "focused", "focus": 0.013, "active_elements": 16},
        {"probe": PROBE | {"radius": 0.03}, "wave": "diverging", "focus": 0.03},
    ],
    ids=["plane", "walking", "convex"],
)
def test_the_image_follows_the_ground_truth(scanner, tmp_path):
    pixels = np.full((40, 40), 255, np.uint8)
    pixels[20:, :20] = 0  # The lower left quarter is dark.
    Image.fromarray(pixels).save(tmp_path / "quarter.png")
    phantoms = {"kinds": "picture", "pictures": str(tmp_path / "quarter.png")}
    made = study(scanner, phantoms=phantoms, width="8 mm")
    (tmp_path / "quarter.png").unlink()
    store = write(made, tmp_path)
    assert "quarter" not in (store / "zarr.json").read_text()
    dataset = ScanDataset(store)
    image, truth = (
        beamzoo.load("das")(dataset.scan(0), dataset.x, dataset.z),
        dataset[0]["echogenicity"].numpy(),
    )
    dark, bright = Disc(-2.2e-3, 15.5e-3, 1e-3), Disc(2.2e-3, 15.5e-3, 1e-3)
    assert (truth[dark.pixels(image)].max(), truth[bright.pixels(image)].min()) == pytest.approx((1e-3, 1))
    assert decibels(bright.values(image), dark.values(image)) > 10


def test_scans_take_the_kinds_in_turn():
    kinds = ["speckle", "cysts", "lesions", "gradient", "points", "tissue"]
    phantoms = {"kinds": kinds, "contrast": [-20, -20], "count": 2, "point_level": 20, "wires": True}
    rows = study(phantoms=phantoms, shard_rows=6).datasets[0][0].simulate(0)
    levels = [np.unique(truth).tolist() for truth in rows["echogenicity"]]
    assert rows["conditions"][:, 0].tolist() == list(range(6))
    assert levels[:5] == [[1], [0, 1], pytest.approx([0.1, 1]), pytest.approx([0.1]), [0]]
    assert len(levels[5]) > 100
    assert rows["targets"][4, :, 2:].tolist() == [[10, 1], [10, 1]]


def test_each_condition_acts_on_the_same_phantom():
    def spoilt(**conditions):
        return first_scan(phantoms={"kinds": "speckle"}, conditions=conditions, clean=True)

    plain = spoilt()["rf"]
    cluttered = spoilt(signal_to_clutter=6)
    assert np.array_equal(cluttered["rf_clean"], plain)
    assert decibels(plain, cluttered["rf"] - plain) == pytest.approx(6, abs=0.01)
    aberrated = spoilt(aberration="40 ns", aberration_length="2 mm")
    assert np.array_equal(aberrated["rf_clean"], plain)
    assert decibels(plain, aberrated["rf"] - plain) < 3
    dead = spoilt(dead_elements=3)
    assert dead["dead"].sum() == 3
    assert np.array_equal(~dead["rf"].any((0, 2)), dead["dead"])


def test_sound_speed_and_attenuation_act_on_a_points_echo():
    plain, slow, lossy = (
        first_scan(phantoms=ONE_POINT, conditions=conditions, scanner=SCANNER | {"angles": [0]}, width="2 mm")
        for conditions in ({}, {"sound_speed": 1480}, {"attenuation": 0.5})
    )
    depth = plain["targets"][0, 1]
    early, late = (np.abs(hilbert(scan["rf"][0, 16])).argmax() / 20e6 for scan in (plain, slow))
    assert late - early == pytest.approx(2 * depth * (1 / 1480 - 1 / 1540), abs=0.06e-6)
    assert decibels(plain["rf"][0, 16], lossy["rf"][0, 16]) == pytest.approx(0.5 * 5 * 200 * depth, rel=0.1)


def test_the_command_writes_a_study_with_no_family(tmp_path, monkeypatch):
    monkeypatch.setattr(work.Workshop, "_tasks", lambda self, label, jobs, *_, **__: [job() for job in jobs])
    small = ["scans=1", "data.depths=[10 mm, 14 mm]", "data.width=3 mm", "data.thickness=0"]
    arguments = ["phantom-scans", "--out", str(tmp_path), *(f"--set={change}" for change in small)]
    assert CliRunner().invoke(main, ["simulate", *arguments], catch_exceptions=False).exit_code == 0
    assert ScanDataset(tmp_path)[0]["rf"].shape[:2] == (3, 128)
    assert "`beamfactory simulate`" in CliRunner().invoke(main, ["run", *arguments]).output


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("data.depths=40 mm", "top and the bottom"),
        ("data.pixel=2 um", "data.pixel gives"),
        ("data.phantoms.kinds=[cyst]", "data.phantoms.kinds.0: .*'cysts'"),
        ("data.phantoms.kinds=picture", "need the other"),
        ("data.phantoms.pictures=absent.png", "Cannot read absent.png"),
        ("data.conditions.aberration=30", "data.conditions.aberration.*'30 ns'"),
        ("data.conditions.aberration_length=null", "needs both"),
        ("data.conditions.dead_elements=128", "fewer than the 128"),
        ("data.conditions.snr=10", "Unknown key 'snr'"),
        ("scans={training: 5}", "scans.training"),
    ],
)
def test_a_mistake_is_named_before_any_work(change, message):
    with pytest.raises(InputError, match=message):
        load_any_study("phantom-scans", [change])
