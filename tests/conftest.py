import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def test_data():
    """The folder of third-party scans and Field II output, which is not part of the project."""
    folder = Path(os.environ.get("BEAMZOO_TEST_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        report = pytest.fail if os.environ.get("BEAMZOO_REQUIRE_TEST_DATA") else pytest.skip
        report(f"no third-party test data in {folder}; set BEAMZOO_TEST_DATA")
    return folder
