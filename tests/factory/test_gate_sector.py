import math

import pytest

from beamfactory.families.stft_dnn.examples import GateExamples
from beamfactory.families.stft_dnn.gate import Gate
from beamfactory.scanner_settings import ScannerSettings
from beamzoo.errors import InputError
from beamzoo.families.stft_dnn.gate_filter import lines_of
from small_study import small_study


@pytest.mark.parametrize("override", ["data.sector=0.1 deg", "grid.sector=[40 deg, 0.1 deg]"])
def test_a_narrow_sector_is_refused_when_the_study_is_read(tmp_path, override):
    with pytest.raises(InputError, match=r"data\.sector must be wider than the main lobe"):
        small_study(tmp_path, override)


@pytest.mark.parametrize(
    "scanner",
    [
        ScannerSettings(probe="C5-2", wave="focused", focus=0.07, active_elements=33),
        ScannerSettings(probe="L7-4", wave="plane"),
        ScannerSettings(probe="P4-2", wave="diverging", focus=0.01),
    ],
)
def test_the_limit_is_the_widest_lobe_of_any_line_and_depth(scanner):
    sequence = scanner.acquisition()
    count = len(lines_of(sequence))
    lines = {*range(0, count, 12), 1, count - 2, count - 1}
    widest = max(Gate(scanner, sequence, n, z, 33).first_null for n in lines for z in (0.01, 0.02, 0.05))
    options = {"channels": 33, "depths": (0.01, 0.05), "off_centre": 0.5}
    assert GateExamples(sector=1.001 * widest, **options).columns(scanner)
    with pytest.raises(InputError, match=f"reaches {math.degrees(widest):.1f} deg"):
        GateExamples(sector=0.999 * widest, **options).columns(scanner)
