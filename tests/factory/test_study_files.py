import math

import numpy as np
import pytest
from click.testing import CliRunner

from beamfactory import load_any_study, load_study
from beamfactory.cli import main
from beamfactory.scanner_settings import ScannerSettings
from beamfactory.study_file import shipped_studies
from beamzoo.errors import InputError
from beamzoo.readers.reading import SAMPLE

CLEAN = """\
family: stft-dnn
tag: l7-4
authors: [Zoé]
scanner:
  probe: L7-4
  wave: focused
  focus: 0.07
  fc: 5208000.0
  active_elements: 65
  attenuation: 0.5
training:
  examples: 100000
grid:
  width: [130]
selection:
  depths: [0.07]
"""
PLANE = ["scanner.wave=plane", "scanner.focus=null"]


@pytest.fixture
def write(tmp_path):
    def write(text, encoding="utf-8"):
        path = tmp_path / "mes études" / "étude 1.yaml"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text.encode(encoding))
        return path

    return write


@pytest.mark.parametrize("name", shipped_studies())
def test_shipped_studies_are_valid_and_survive_being_written_out(name):
    study = load_any_study(name)
    assert type(study).parse(study.model_dump(mode="json"), name) == study


@pytest.mark.parametrize(
    ("clean", "typed"),
    [
        ("5208000.0", "5.208e6"),
        ("5208000.0", "5.208 MHz"),
        ("5208000.0", "5.208mhz"),
        ("100000", "1e5"),
        ("100000", "100_000"),
        ("probe: L7-4", "probe: l7-4"),
        ("tag: l7-4", "tag: L7-4"),
        ("stft-dnn", "STFT-DNN"),
        ("focused", "Focused"),
        ("focus: 0.07", "focus: 7 cm  # the deepest"),
        ("0.5", "0.5 dB/cm/MHz"),
        ("[0.07]", "70 mm"),
        ("[130]", "130"),
        ("[Zoé]", "Zoé"),
        ("grid:", "search:\n#  samples: 3\ngrid:"),
        ("\n", "\r\n"),
        ("family", "\N{BYTE ORDER MARK}family"),
    ],
)
def test_a_study_as_typed_is_the_clean_one(write, clean, typed):
    assert load_study(write(CLEAN.replace(clean, typed))) == load_study(write(CLEAN))


def test_other_encodings_are_read_or_named(write):
    assert load_study(write(CLEAN, "utf-16")) == load_study(write(CLEAN))
    with pytest.raises(InputError, match="UTF-8"):
        load_study(write(CLEAN, "cp1252"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize(
    ("clean", "typed", "message"),
    [
        ("family: ", "family:\N{NO-BREAK SPACE}", "no-break spaces"),
        ("  wave", "\twave", "wave: focused.*It holds tabs"),
        ("focus: 0.07", "focus: 0.07\t", "focus: 0.07.*It holds tabs"),
        ("focus: 0.07", "focus:0.07", "focus:0.07"),
    ],
)
def test_bad_syntax_is_shown_with_any_invisible_cause(write, encoding, clean, typed, message):
    with pytest.raises(InputError, match=f"(?s)étude 1.yaml is not valid YAML.*{message}"):
        load_study(write(CLEAN.replace(clean, typed), encoding))


def test_a_duplicate_key_is_an_error(write):
    with pytest.raises(InputError, match='duplicate key "tag"'):
        load_study(write(CLEAN + "tag: again\n"))


def test_files_are_found_from_the_studys_folder(write):
    path = write(
        CLEAN + "measured: [{label: a, file: ma sonde.mat, lesion: disc 0 9 1, background: disc 4 9 1}]"
    )
    assert load_study(path).measured[0].file == str(path.with_name("ma sonde.mat"))


def test_a_measured_scan_is_scored_again_once_its_description_changes(write):
    regions = "lesion: disc 0 9 1, background: disc 4 9 1"
    path = write(
        CLEAN + f"measured: [{{label: a, file: {SAMPLE}, parameters: {{description: lab.yaml}}, {regions}}}]"
    )
    keys = []
    for speed in (1540, 1480, 1540):
        path.with_name("lab.yaml").write_text(f"c: {speed}")
        keys.append(load_study(path).measured[0].read().key)
    assert keys[0] == keys[2] != keys[1]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (["trainig.width=3"], "'trainig'. Did you mean 'training'"),
        (["training.widht=3"], "training: .*'widht'. Did you mean 'width'"),
        (["scanner.probe={name: L7-4, pich: 3e-4}"], "scanner.probe: .*Did you mean 'pitch'"),
        (["grid.widht=[3]"], "grid key 'widht'"),
        (["grid.width=[130, 0]"], "grid.width"),
        (["family=null"], "family: Field required"),
        (["tag=my probe"], "tag: 'my probe' must be"),
        (["measured=5"], "measured"),
        (["scanner.fc=5.2"], "scanner.fc: .*'5.2 MHz'"),
        (["scanner.fc=5,2 MHz"], "scanner.fc: .*decimal point"),
        (["scanner.focus=70"], "scanner.focus: .*'70 mm'"),
        (["scanner.focus=70 MHz"], "scanner.focus: .*mm"),
        (["scanner.angles=[-12, 0, 12]"], "scanner.angles.0: .*'-12 deg'"),
        (["scanner.angles=[-1.5, 0, 1.5]"], "'-1.5 deg'"),
        (["scanner.angles=[-1, 0, 1]"], "'1 deg'"),
        (["scanner.transmits=[{origin: 3 cm}]"], "origin, 30 mm, is beyond"),
        (["scanner.receive_elements=192"], "receive_elements exceeds"),
        (["scanner.cycles=2", "scanner.echo_bandwidth=0.5"], "give only one"),
        (["scanner.angles=2,5 deg"], "write '2.5 deg' or '2, 5 deg'"),
        (["training.weight_decay=true"], "weight_decay must be a number, not true"),
        (["grid.max_epochs=[true]"], "max_epochs must be a number"),
        (["selection.depths=[70]"], r"selection.depths.0: .*'70 mm'\?$"),
        (["tag=2026-13-45"], "override 'tag=2026-13-45' is not valid YAML"),
        (["scanner.cycles=0"], "cycles = 0"),
        (["training.examples=100,000"], "training.examples"),
        (PLANE, "data.depths is needed"),
        (["training.schedule=cosine"], "needs training.max_epochs"),
        (["grid.schedule=[constant, cosine]"], "needs training.max_epochs"),
        (["scaling={sizes: [10, 20], training: {schedule: cosine}}"], "needs scaling.training.max_epochs"),
        (["scaling={sizes: [10, 20], training: {examples: 5}}"], "training.examples cannot be set"),
        (["scaling.sizes=[1,000, 10,000]"], "scaling: sizes .* without commas"),
        (["scaling.sizes=[100, 100]"], "different"),
        (["scaling.sizes=[100, 1e12]"], "scaling.sizes"),
        (["selection.metric=CNR_db"], "selection.metric 'CNR_db'.* cnr, "),
        (["selection.conditions={gncr: [0.9, null]}"], "Did you mean 'gcnr'"),
        (["selection.conditions={cr: [30, 20]}"], r"selection.conditions.cr must be \[lowest"),
        (["selection.depths=[3 mm]"], "selection.depths: .* too near"),
        (["selection.other_depths=[3 mm]"], "selection.other_depths: .* too near"),
        (["selection.cyst_diameter=20 mm"], "do not reach so far"),
        (["scanner.angles=-2, 0, 2 deg"], "do not reach so far"),
        (["selection.cyst_diameter=5 um"], "cannot be resolved"),
    ],
)
def test_a_mistake_is_named_before_any_work(write, changes, message):
    with pytest.raises(InputError, match=message):
        load_study(write(CLEAN), changes)


def test_a_cap_may_come_from_the_grid(write):
    study = load_study(write(CLEAN), ["training.schedule=cosine", "grid.max_epochs=[2, 4]"])
    assert [trial.training.max_epochs for trial in study.trials()] == [2, 4]


def test_the_command_gives_one_message_and_writes_nothing(write, tmp_path):
    arguments = ["run", str(write(CLEAN)), "--out", str(tmp_path / "run"), "--set", "selection.metric=cnrr"]
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert (result.exit_code, result.output.count("\n"), (tmp_path / "run").exists()) == (1, 1, False)


def test_angles_may_share_a_unit():
    scanner = ScannerSettings.parse({"probe": "L7-4", "wave": "plane", "angles": [-1, 0, "1 deg"]}, "test")
    assert scanner.angles == pytest.approx([-math.pi / 180, 0, math.pi / 180])


def test_a_users_waveforms_set_the_echo():
    burst = np.sin(2 * np.pi * np.arange(160) / 16).tolist()  # Ten cycles at 5 MHz
    waveforms = {"fs": "80 MHz", "excitation": burst, "impulse_response": [1]}
    scanner = ScannerSettings.parse({"probe": "L7-4", "wave": "plane", "waveforms": waveforms}, "test")
    assert scanner.pulse.echo_duration == pytest.approx(2e-6, rel=0.03)
