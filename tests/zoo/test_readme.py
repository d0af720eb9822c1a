import re
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[2]


def test_the_first_script_runs_and_its_own_array_is_the_sample(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL)[1], names)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["das.png", "image.png"]
    das = names["beamzoo"].load("das")
    own, sample = (das(names[name], [4e-3], [15e-3]).envelope for name in ("own", "scan"))
    np.testing.assert_allclose(own, sample, rtol=0.02)


def test_every_link_between_pages_leads_to_a_file():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("cards/*/README.md")]:
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
