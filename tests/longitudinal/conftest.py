import json

import pytest

import itemsplit


@pytest.fixture(scope="session")
def epi(outside_data):
    """The Neuroticism scale of the Eysenck Personality Inventory, and its reference results."""
    reference = json.loads((outside_data / "real" / "epiR_neuroticism.json").read_text())
    path, items = outside_data / "real" / reference["data"], reference["items"]
    return itemsplit.read(path, id=reference["id"], wave="time", items=items, reverse=items), reference
