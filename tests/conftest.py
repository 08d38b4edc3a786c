import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# The same examples in every run, and no clock: a first example may have to compile.
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


# Files go to the workers whole. With the long ones first, no worker is left alone with one at the end.
LONG = ("cluster/", "hidden/test_fits", "test_docs", "cli/", "test_released", "runner/", "study/", "narx/")


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: next((n for n, part in enumerate(LONG) if f"tests/{part}" in item.nodeid), len(LONG)))


@pytest.fixture(scope="session")
def real_data():
    folder = Path(os.environ.get("ISLANDS_DATA", Path(__file__).parents[2] / "shared/data"))
    if not folder.is_dir():
        pytest.skip("the benchmark data are absent; set ISLANDS_DATA to their folder")
    return folder
