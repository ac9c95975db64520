from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def outside_data():
    """Other people's data, which their licences keep out of the project: `real/` and `trees/`."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "reference"
    if not folder.is_dir():
        pytest.skip("the third-party reference data are not beside this checkout")
    return folder
