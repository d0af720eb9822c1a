import numpy as np
import pytest

from beamzoo.focusing import Lines


@pytest.mark.parametrize("dtype", [np.float32, np.complex64])
def test_no_black_hole_appears_beside_a_bright_line(dtype):
    x, zeros = np.arange(6) * 1e-3, np.zeros(6)
    lines = Lines(x, zeros, zeros, np.arange(6.0), 3e-4, beams=tuple((line,) for line in range(6)))
    ranges = np.arange(100) * 3e-4 / 8
    values = np.outer([1, 1, 0.01, 0.01, 0.01, 0.01], np.ones(100))
    if dtype == np.complex64:
        values = values * np.exp(4j * np.pi * ranges / 3e-4)
    image = lines.scan_convert(values.astype(dtype), ranges, np.linspace(2e-3, 4e-3, 21), ranges[40:50])
    np.testing.assert_allclose(np.abs(image), 0.01, rtol=1e-3)
