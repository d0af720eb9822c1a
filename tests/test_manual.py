"""Every example in the manual, run page by page in an empty folder through the real commands.

Only the long work is left out. A stage checks its study, and then leaves the stored example's run folder with
an untrained model of that study; scoring stops where it would simulate. Buckets and hubs are folders.
"""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path
from string import Template
from unittest.mock import create_autospec, patch

import h5py
import numpy as np
import pytest
import scipy.io
from click.testing import CliRunner
from ruamel.yaml import YAML

import beamfactory
import beamfactory.cli
import beamzoo
import beamzoo.cli
from beamfactory import stages
from beamfactory.cli.stages import STAGES
from beamfactory.cluster import jobs
from beamfactory.outcome import Outcome
from beamfactory.run_folder import RunFolder
from beamfactory.study_file import read_study
from beamzoo.models import save_model
from manual import PAGES, ROOT, anchors, blocks, commands, relative_links, write_files

STORED = ROOT / "tests" / "factory" / "stored"
COMMANDS = {"beamzoo": beamzoo.cli.main, "beamfactory": beamfactory.cli.main}
# Of these only the shell syntax is checked, and that a script which they name exists.
OTHER_PROGRAMS = {"kubectl", "make", "pip", "python", "ray", "taskset"}
RUN_IN_A_PROCESS_OF_THEIR_OWN = {"new-family.md", "fieldii.md", "simulator.md"}
# What a page takes to be there from an earlier one.
BEGIN_WITH_A_STUDY = {"cluster.md"}
BEGIN_WITH_A_RUN = {"models.md": "mine", "scorecard.md": "mine", "storage.md": "quickstart"}


class LongWorkError(Exception):
    """The command has accepted its arguments, and would now work for minutes."""


def _stop(*_):
    raise LongWorkError


def _leave_a_run(study, out, *_, **__):
    study = beamfactory.load_any_study(study) if isinstance(study, str) else study
    if isinstance(study, beamfactory.DatasetStudy):
        shutil.copytree(STORED / "dataset", out, dirs_exist_ok=True)
        return None
    shutil.copytree(STORED / "run", out, ignore=shutil.ignore_patterns("hub"), dirs_exist_ok=True)
    family, folder = study.trials()[0].family(), Path(out, "hub", study.name)
    shutil.rmtree(folder, ignore_errors=True)
    model = family.model(family.architecture(), family.model.build_network(family.architecture()))
    depth, reach = study.selection.depths[0], study.selection.cyst_diameter
    save_model(model, folder, name=study.name, valid_for=family.valid_for((depth - reach, depth + reach)))
    (folder / "README.md").write_text("# An untrained model\n")
    return Outcome(beamfactory.load_study(STORED / "run.yaml"), RunFolder.at(out))


def _write_scans():
    """The sample, in each of the layouts that the pages name."""
    scan = beamzoo.sample()
    acquisition = scan.acquisition
    parameters = {name: getattr(acquisition, name) for name in ("fs", "fc", "c", "t0")}
    parameters |= {"pitch": acquisition.probe.pitch, "angles": [wave.angle for wave in acquisition.transmits]}
    scipy.io.savemat("scan.mat", {"rf": scan.rf, "axes": "transmit, element, sample"} | parameters)
    np.save("rf.npy", scan.rf[1:4])
    with h5py.File("rf_dataset.hdf5", "w") as file:
        file["data/f_sampling"] = acquisition.fs
        for shot in range(3):
            file[f"data/rf_data/frame_1/shot_{shot}"] = scan.rf[shot]
    os.link("rf_dataset.hdf5", "another.hdf5")
    Path("scans").mkdir()
    for number in range(2):
        one = beamzoo.ChannelData.from_array(scan.rf[[number]], acquisition.select([2]))
        beamzoo.write_uff(one, f"scans/{number}.uff")


def _do_earlier_work(page):
    if page.name in BEGIN_WITH_A_STUDY | BEGIN_WITH_A_RUN.keys():
        _run_line("beamfactory init --like scan.mat")
    if tag := BEGIN_WITH_A_RUN.get(page.name):
        _run_line(f"beamfactory run study.yaml --set tag={tag} --out runs/{tag}")


@pytest.fixture
def user(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("BEAMZOO_HUB", raising=False)
    for stage in STAGES:
        monkeypatch.setattr(stages, stage, create_autospec(getattr(stages, stage), side_effect=_leave_a_run))
    monkeypatch.setattr(jobs, "submit", create_autospec(jobs.submit, side_effect=_leave_a_run))
    monkeypatch.setattr(jobs, "follow", create_autospec(jobs.follow))
    monkeypatch.setattr("beamfactory.scoring.scorecard.sitting.take_exams", _stop)
    shutil.copytree(ROOT / "docs", "docs", ignore=shutil.ignore_patterns("*.png"))
    _write_scans()
    _do_earlier_work(page)
    write_files(page, tmp_path)
    with patch.dict(os.environ):
        yield


def _on_this_machine(text):
    """Addresses and absolute paths become folders here."""
    return re.sub(r"\bcuda(:\d)?", "cpu", re.sub(r"\b(s3|hf):/(?=/)|(?<= )/(?=\w+/)", r"\1", text))


def _run_line(line):
    words = shlex.split(Template(_on_this_machine(line)).safe_substitute(os.environ), comments=True)
    exported = words[:1] == ["export"]
    del words[:exported]
    variables = {}
    while words and re.match(r"\w+=", words[0]):
        variables.update([words.pop(0).split("=", 1)])
    if exported:
        os.environ.update(variables)
    if "--" in words:
        del words[: words.index("--") + 1]
    if not words or "$(" in line:
        return
    if words[0] not in COMMANDS:
        assert words[0] in OTHER_PROGRAMS
        assert all((ROOT / word).is_file() for word in words if word.endswith(".py"))
        return
    assert "--address" not in words or words[1] in (*STAGES, "submit"), "this would reach a cluster"
    arguments = [str(next(Path().glob(word))) if "*" in word else word for word in words[1:]]
    result = CliRunner().invoke(COMMANDS[words[0]], arguments, env=variables)
    if not isinstance(result.exception, LongWorkError | SystemExit | None):
        raise result.exception
    assert result.exit_code == 0 or isinstance(result.exception, LongWorkError), f"{line}\n{result.output}"


def _check_yaml(block):
    """A scan description is read; a study is validated, with the quickstart around a part of one."""
    values = YAML().load(block.text)
    if "file" in values:
        beamzoo.read(block.file)
        return
    YAML().dump(values if "scanner" in values else read_study("quickstart") | values, Path("block.yaml"))
    beamfactory.load_any_study("block.yaml")


@pytest.mark.usefixtures("user")
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if blocks(page) and page.name not in RUN_IN_A_PROCESS_OF_THEIR_OWN],
    ids=lambda page: page.name,
)
def test_the_examples_run(page):
    names = {}
    for block in blocks(page):
        if block.language == "python":
            exec(compile("\n" * block.line + _on_this_machine(block.text), page, "exec"), names)
        elif block.language in ("sh", "console"):
            subprocess.run(["bash", "-n"], input="\n".join(commands(block)), text=True, check=True)
            for line in commands(block):
                _run_line(line)
        elif block.language == "yaml":
            _check_yaml(block)
        else:
            assert block.language == "text"


@pytest.mark.parametrize(
    "page", [*PAGES, *sorted(ROOT.glob("cards/*/README.md"))], ids=lambda page: str(page.relative_to(ROOT))
)
def test_links_lead_to_files_and_headings(page):
    for file, anchor in relative_links(page):
        assert file.exists()
        assert not anchor or anchor in anchors(file), f"{file.name} has no heading for #{anchor}"


def test_the_readmes_own_array_is_the_sample(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(next(block.text for block in blocks(PAGES[0]) if block.language == "python"), names)
    own, sample = (beamzoo.load("das")(names[name], [4e-3], [15e-3]).envelope for name in ("own", "scan"))
    np.testing.assert_allclose(own, sample, rtol=0.02)


def test_the_readme_leads_to_every_page():
    assert set(PAGES[1:]) - {file for file, _ in relative_links(PAGES[0])} == set()
