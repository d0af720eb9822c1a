"""The stored format and the loader."""

import hashlib
import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch

import beamzoo
from beamzoo.errors import BeamzooError, InputError
from beamzoo.models import find_model, save_model
from beamzoo.models.weights import find_family
from tiny_family import flip_bit, tiny_family, tiny_model, write_tiny  # noqa: F401

pytestmark = pytest.mark.usefixtures("tiny_family")


@pytest.fixture
def folder(tmp_path):
    return write_tiny(tmp_path / "mod\N{LATIN SMALL LETTER E WITH GRAVE}le @home")


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def swap_weights(folder, content):
    (folder / "model.safetensors").write_bytes(content)
    edit_config(folder, weights_sha256=hashlib.sha256(content).hexdigest())


def test_weights_are_stored_in_16_bits_and_run_in_32(folder):
    stored = safetensors.torch.load_file(folder / "model.safetensors")
    assert {tensor.dtype for tensor in stored.values()} == {torch.float16}
    model = beamzoo.load(str(folder))
    assert model.network.weight.dtype == torch.float32
    np.testing.assert_allclose(model.network.weight, 0.1, rtol=1e-3)
    assert (model.name, model.config.parameters, model.network.training) == ("tiny.l7-4", 20, False)
    assert model.valid_for == tiny_model().valid_for


@pytest.mark.parametrize("gain", [1e-12, 1e9])
def test_weights_beyond_16_bits_keep_their_value(tmp_path, gain):
    assert beamzoo.load(write_tiny(tmp_path / "m", gain=gain)).gain == pytest.approx(gain, rel=1e-6, abs=0)


def test_a_model_stored_in_format_1_still_opens():
    model = beamzoo.load(Path(__file__).parent / "stored_model")
    assert (model.gain, model.valid_for.depths) == (2, (10e-3, 30e-3))


def test_loading_leaves_the_callers_random_numbers_alone(folder):
    before = torch.get_rng_state()
    beamzoo.load(folder)
    assert torch.equal(before, torch.get_rng_state())


def test_saving_never_replaces_a_model_or_stores_nan(folder, tmp_path):
    with pytest.raises(BeamzooError, match="Could not write"):
        save_model(tiny_model(gain=3), folder)
    assert beamzoo.load(folder).gain == 2
    with pytest.raises(InputError, match="NaN"):
        save_model(tiny_model(gain=np.nan), tmp_path / "diverged")
    assert list(tmp_path.iterdir()) == [folder]


def test_a_flipped_bit_is_caught(folder):
    flip_bit(folder / "model.safetensors")
    with pytest.raises(InputError, match="SHA-256"):
        beamzoo.load(folder)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"architecture": {"width": 5}}, r"'bias' is real \(4,\) .* real \(5,\)"),
        ({"architecture": {"width": 10**6}}, "do not match"),  # Four terabytes, were it allocated.
        ({"architecture": {"table": 10**12}}, "limit"),
        ({"architecture": {"width": 10**9}}, "width"),
        ({"architecture": {"widht": 4}}, "Did you mean 'width'"),
        ({"family": "os", "name": "os.system"}, "Unknown model family"),
        ({"name": "../tiny.up"}, "name"),
        ({"name": "other.l7-4"}, "tiny.TAG"),
        ({"format_version": 2}, "Upgrade"),
        ({"format": None}, "not a beamzoo model"),
        ({"authors": ["\x1b[2J"]}, "authors"),
        ({"valid_for": {"fc": [6e6, 5e6]}}, "lowest, highest"),
    ],
)
def test_a_wrong_config_is_explained(folder, changes, message):
    edit_config(folder, **changes)
    with pytest.raises(InputError, match=message):
        beamzoo.load(folder)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"bias": None}, "'bias' is absent"),
        ({"extra": torch.ones(1)}, "absent in the network"),
        ({"bias": torch.ones(4, dtype=torch.int8)}, "int8"),
        ({"bias": torch.full((4,), torch.inf)}, "infinity"),
    ],
)
def test_loading_is_strict(folder, changes, message):
    state = tiny_model().network.state_dict() | changes
    swap_weights(folder, safetensors.torch.save({k: v for k, v in state.items() if v is not None}))
    with pytest.raises(InputError, match=message):
        beamzoo.load(folder)


def test_a_pickle_is_never_taken_for_weights(folder):
    swap_weights(folder, pickle.dumps(tiny_model().network.state_dict()))
    with pytest.raises(InputError, match="not a usable safetensors"):
        beamzoo.load(folder)
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(InputError, match=r"no model\.safetensors"):
        beamzoo.load(folder)


def test_a_link_out_of_the_folder_is_not_followed(folder, tmp_path):
    (folder / "model.safetensors").symlink_to((folder / "model.safetensors").rename(tmp_path / "outside"))
    with pytest.raises(InputError, match="outside its folder"):
        beamzoo.load(folder)


def test_a_config_saved_on_windows_opens_and_a_torn_one_is_named(folder):
    path = folder / "config.json"
    text = path.read_text()
    path.write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert beamzoo.load(folder).gain == 2
    for broken in (text[:100], "[" * 100_000):
        path.write_text(broken)
        with pytest.raises(InputError, match=r"config\.json is damaged"):
            beamzoo.load(folder)


def test_built_in_models_load_by_name_and_by_family(tmp_path, monkeypatch):
    write_tiny(tmp_path / "cards" / "tiny.l7-4")
    assert beamzoo.list_models() == ["tiny.l7-4"]
    assert [beamzoo.load(name).name for name in ("tiny.l7-4", "tiny.L7-4", "tiny")] == ["tiny.l7-4"] * 3
    assert find_model("tiny").details()["depth"] == "10 to 30 mm"
    with pytest.raises(InputError, match=r"Did you mean 'tiny\.l7-4'.*das"):
        beamzoo.load("tiny.l74")
    with pytest.raises(InputError, match="f_number"):
        beamzoo.load("tiny", f_number=1)
    with pytest.raises(InputError, match="no revision"):
        beamzoo.load("tiny.l7-4@v1")
    monkeypatch.chdir(write_tiny(tmp_path / "run" / "mine", gain=5).parent)
    assert beamzoo.load("mine").gain == 5


@pytest.mark.parametrize("name", ["", "no/such/folder", "https://example.org/model", __file__])
def test_what_is_no_model_is_refused(name):
    with pytest.raises(InputError, match="model"):
        beamzoo.load(name)


def test_classical_beamformers_and_the_catalogue_need_no_torch():
    script = (
        "import beamzoo, sys; beamzoo.list_models(); beamzoo.load('DAS', f_number=2); print(*sys.modules)"
    )
    modules = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout
    assert not {"torch", "matplotlib", "ray", "zarr"} & set(modules.split())


def test_checking_shapes_does_not_import_torchs_compiler(tmp_path):
    family = find_family("stft-dnn")
    architecture = family.Architecture(channels=4, hidden_layers=1, width=4)
    save_model(family(architecture, family.build_network(architecture)), tmp_path / "model")
    script = "import beamzoo, sys; beamzoo.load(sys.argv[1]); assert 'sympy' not in sys.modules"
    subprocess.run([sys.executable, "-c", script, tmp_path / "model"], check=True)
