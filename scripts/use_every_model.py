"""Check a base install: each named model loads and images a scan, with neither Ray nor Zarr present."""

import sys
from importlib.util import find_spec

import numpy as np

import beamzoo

assert find_spec("ray") is None
assert find_spec("zarr") is None
assert set(sys.argv[1:]) <= set(beamzoo.list_models())
for name in ["das", *sys.argv[1:]]:
    # The sample is not every model's kind of scan, which does not matter for this check.
    model = beamzoo.load(name, check=False)
    image = model(beamzoo.sample(), np.linspace(-2e-3, 2e-3, 16), np.linspace(20e-3, 24e-3, 32))
    assert np.isfinite(image.envelope).all()
    assert image.envelope.any()
    print(f"{name} runs")
