"""The pytest plugin that keeps a run short: its workers, their order and their surroundings."""

import gc
import os
import shutil
import tempfile

import pytest

from jobs import executor
from tests.support import sharing

MEMORY_DISK, ROOM_NEEDED = "/dev/shm", 4 * 2**30
# Workers and the processes that tests start inherit these.
VARIABLES = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
# These start first, so that no worker is left alone with one of them at the end.
LONGEST_FILES = (
    "tests/service/test_chaos.py",
    "tests/deployment/test_compose.py",
    "tests/jobs/weekly/test_revisions.py",
    "tests/service/forms/test_in_browser.py",
    "tests/service/test_real_course.py",
    "tests/service/test_outside_models.py",
    "tests/service/pages/test_accessibility.py",
    "tests/trustcast/store/restore/test_restore.py",
    "tests/trustcast/store/events/test_imports.py",
    "tests/trustcast/alerts/test_weekly.py",
    "tests/service/test_small_numbers.py",
    "tests/service/pages/test_every_route.py",
)


def pytest_configure(config):
    gc.set_threshold(100_000, 20)  # cached schools make each full collection slow
    if hasattr(config, "workerinput"):
        return
    os.environ.update(VARIABLES | os.environ)
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # the tests start hundreds of processes
    if "TMPDIR" not in os.environ and _has_memory_disk():
        os.environ["TMPDIR"] = tempfile.tempdir = MEMORY_DISK  # where a commit waits for no disk
    folder = os.environ[sharing.VARIABLE] = tempfile.mkdtemp(prefix="trustcast-run-")
    config.add_cleanup(lambda: shutil.rmtree(folder))


def _has_memory_disk():
    return os.access(MEMORY_DISK, os.W_OK) and shutil.disk_usage(MEMORY_DISK).free > ROOM_NEEDED


@pytest.hookimpl(wrapper=True, optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than there are cores, to use those that tests leave idle while they wait."""
    return (yield) + 1


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    rank = {name: place for place, name in enumerate(LONGEST_FILES)}
    items.sort(key=lambda item: rank.get(item.nodeid.partition("::")[0], len(rank)))
    gc.freeze()  # every module has been imported, and none of that is garbage


@pytest.fixture(scope="session", autouse=True)
def no_process_pool():
    """Whether a pool starts depends on the machine's load, and starting one takes seconds.

    The executor's own tests bring it back.
    """
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(executor, "POOL_DELAY_SECONDS", None)
        yield
