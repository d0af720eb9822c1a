"""The package in docs/new-family.md, taken through its scaling study by the page's own commands."""

import os
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pandas as pd

from manual import ROOT, blocks, commands, write_files

PAGE = ROOT / "docs" / "new-family.md"


def declare_entry_points(folder):
    """The metadata that `pip install .` would write, kept out of the environment that runs the tests."""
    project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    metadata = folder / "pixel_gain-1.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text(f"Name: {project['name']}\nVersion: {project['version']}\n")
    lines = []
    for group, entries in project["entry-points"].items():
        lines += [f"[{group}]", *(f"{name} = {target}" for name, target in entries.items())]
    (metadata / "entry_points.txt").write_text("\n".join(lines))


def test_a_users_family_goes_through_a_scaling_study_and_images(tmp_path):
    write_files(PAGE, tmp_path)
    declare_entry_points(tmp_path)
    paths = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    _install, *lines = commands(next(block for block in blocks(PAGE) if block.language == "sh"))
    for command in lines:
        program, *arguments = shlex.split(command)
        done = subprocess.run(
            [Path(sys.executable).with_name(program), *arguments],
            cwd=tmp_path,
            env=os.environ | {"PYTHONPATH": paths},
            capture_output=True,
            text=True,
            timeout=900,
        )
        assert done.returncode == 0, done.stderr

    results = pd.read_csv(tmp_path / "run/results.csv")
    scaling = results[results.role == "scaling"]
    assert sorted(scaling.examples) == [10, 10, 100, 100, 8000, 8000]
    losses = scaling.groupby("examples").validation_loss
    assert losses.max()[8000] < losses.min()[10]
    assert "learnt MVDR's gain" in (tmp_path / "run/hub/pixel-gain.l7-4/README.md").read_text()
    assert (tmp_path / "run/report.html").exists()
    assert (tmp_path / "image.png").read_bytes().startswith(b"\x89PNG")
