import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support import stores

pytest_plugins = ["tests.support.servers", "tests.support.speed"]
SHARED = Path(__file__).parents[2] / "shared"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="count a skipped test as failed")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", f"Skipped: {report.longrepr}"
    return report


@pytest.fixture(scope="session", autouse=True)
def no_outside_settings():
    for name in [name for name in os.environ if name.startswith("TRUSTCAST_")]:
        del os.environ[name]


@pytest.fixture(scope="session")
def shared():
    """The folder beside the checkout that holds OULAD and the platforms' samples."""
    if not SHARED.is_dir():
        pytest.skip(f"the real data is not at {SHARED}")
    return SHARED


@pytest.fixture
def store(database_url):
    """An empty store, once on SQLite and once on PostgreSQL."""
    opened = stores.opened(database_url)
    yield opened
    opened.engine.dispose()
