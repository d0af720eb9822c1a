"""Check a base install: each named model loads and images a scan, with neither Ray nor Zarr present."""

import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np

import beamzoo

assert Path(beamzoo.__file__).is_relative_to(sys.prefix), "this is the checkout, not the installed package"
assert find_spec("ray") is None
assert find_spec("zarr") is None
assert sorted(sys.argv[1:]) == beamzoo.list_models()
for name in ["das", *sys.argv[1:]]:
    # The sample is not every model's kind of scan, which does not matter for this check.
    model = beamzoo.load(name, check=False)
    image = model(beamzoo.sample(), np.linspace(-2e-3, 2e-3, 16), np.linspace(20e-3, 24e-3, 32))
    assert np.isfinite(image.envelope).all()
    assert image.envelope.any()
    print(f"{name} runs")
