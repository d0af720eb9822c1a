"""The adaptive beamformers on measured wires and speckle."""

import numpy as np
import pytest

import beamzoo
from beamzoo.classical import DAS, FDMAS, GCF, MVDR
from beamzoo.metrics import Disc, Ring, contrast, point_spread
from point_echoes import around

GE = "verasonics_ge9ld/ContrastTarget_7A24R.mat"


@pytest.mark.parametrize(
    ("file", "parameters", "wire"),
    [(GE, {}, (-11.8e-3, 37.62e-3)), ("garcia_l74/RFdata1.mat", {"fc": 5e6}, (1.93e-3, 42.24e-3))],
)
def test_mvdr_narrows_a_wire_in_place(test_data, file, parameters, wire):
    scan = beamzoo.read(test_data / "scans" / file, **parameters).select(transmits=[3])
    images = [beamformer(scan, **around(wire, 1.5e-3, 0.02e-3)) for beamformer in (DAS(), MVDR())]
    das, mvdr = (point_spread(image) for image in images)
    assert mvdr.lateral <= 0.7 * das.lateral
    assert np.hypot(mvdr.x - wire[0], mvdr.z - wire[1]) < 0.15e-3


def test_a_cyst_darkens_and_mvdr_keeps_the_speckle(test_data):
    scan, cyst = beamzoo.read(test_data / "scans" / GE).select(transmits=[3]), (-2.7e-3, 42.7e-3)
    das, gcf, mvdr, fdmas = (
        contrast(
            kind()(scan, **around(cyst, 4e-3, 0.08e-3)), Disc(*cyst, 1.3e-3), Ring(*cyst, 2.5e-3, 3.8e-3)
        )
        for kind in (DAS, GCF, MVDR, FDMAS)
    )
    assert das.cr == pytest.approx(14.7, abs=0.3)
    assert min(gcf.cr, mvdr.cr, fdmas.cr) > das.cr + 3
    assert mvdr.speckle_snr == pytest.approx(das.speckle_snr, rel=0.15)
