"""The pytest plugin that gives tests real servers. One that is not installed skips its tests."""

from contextlib import ExitStack

import pytest

from tests.support.kafka_server import Kafka
from tests.support.mariadb_server import MariaDb
from tests.support.monitoring_servers import Alertmanager, Prometheus
from tests.support.postgres_server import Postgres
from tests.support.process import MissingProgramError, find_program
from tests.support.smtp_sink import SmtpSink

FULL_BROWSERS = ("chromium", "chromium-browser", "google-chrome")
QUIET_BROWSER = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
]


def or_skip(make, *arguments, **keywords):
    """Call `make`, and skip the test if a program that it needs is missing."""
    try:
        return make(*arguments, **keywords)
    except MissingProgramError as missing:
        pytest.skip(str(missing))


@pytest.fixture(scope="session")
def kafka():
    with or_skip(Kafka) as server:
        yield server


@pytest.fixture(scope="session")
def postgres():
    with or_skip(Postgres) as server:
        yield server


@pytest.fixture(scope="session")
def mariadb():
    with or_skip(MariaDb) as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    """An empty database of each kind."""
    if request.param == "sqlite":
        yield f"sqlite:///{tmp_path / 'trustcast.db'}"
        return
    server = request.getfixturevalue("postgres")
    yield (url := server.database())
    server.drop(url)


@pytest.fixture
def smtp():
    with SmtpSink() as sink:
        yield sink


@pytest.fixture
def prometheus():
    """A function that starts a `Prometheus` for the length of the test."""
    yield from _starter(Prometheus)


@pytest.fixture
def alertmanager():
    """A function that starts an `Alertmanager` for the length of the test."""
    yield from _starter(Alertmanager)


def _starter(kind):
    with ExitStack() as running:
        yield lambda *given, **named: running.enter_context(or_skip(kind, *given, **named))


@pytest.fixture(scope="module")
def browser():
    """Playwright's `Browser`. Its event loop holds the thread, so it ends with the module.

    The headless shell draws no window around the page, which halves the cost.
    """
    yield from _launched("chromium-headless-shell", *FULL_BROWSERS)


@pytest.fixture(scope="module")
def full_browser():
    """For what the headless shell lacks, such as blocking third-party cookies."""
    yield from _launched(*FULL_BROWSERS)


def _launched(*names):
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=60_000)  # its own 5 s are too few on a busy machine
    program = or_skip(find_program, *names, install=f"Debian's {names[0]}")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=program, args=QUIET_BROWSER)
        yield chromium
        chromium.close()
