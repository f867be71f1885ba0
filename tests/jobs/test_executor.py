import os
import signal
from functools import partial

import loky
import pytest

from jobs import executor
from jobs.executor import run_all
from tests.support.process import HOST, free_port
from tests.support.waiting import wait_until
from trustcast.errors import InputError

two_cores = pytest.mark.skipif(loky.cpu_count() < 2, reason="needs two cores")
USUAL_DELAY = executor.POOL_DELAY_SECONDS


@pytest.fixture(autouse=True)
def process_pool(monkeypatch):
    monkeypatch.setattr(executor, "POOL_DELAY_SECONDS", USUAL_DELAY)


def test_no_item_or_a_single_one_starts_no_process():
    assert run_all(abs, []) == []
    assert run_all(lambda _: os.getpid(), ["physics"]) == [os.getpid()]


def test_quick_work_starts_no_process():
    assert run_all(lambda _: os.getpid(), range(50)) == [os.getpid()] * 50


def test_results_keep_their_order_and_a_failure_stops_no_other_item():
    first, failure, last = run_all(int, ["1", "two", "3"])
    assert (first, last) == (1, 3)
    assert isinstance(failure, ValueError)


@two_cores
def test_a_second_process_with_one_thread_shares_work_that_lasts(tmp_path):
    def meet(item):
        (tmp_path / item).touch()
        wait_until(lambda: len(list(tmp_path.iterdir())) == 2)
        return os.getpid(), os.environ.get("OMP_NUM_THREADS")

    (here, _), (there, threads) = run_all(meet, ["a", "b"])
    assert here == os.getpid() != there
    assert threads == "1"


@two_cores
def test_a_process_that_is_killed_fails_its_own_item_alone(tmp_path):
    def work(parent, item):
        if item == "slow":
            wait_until((tmp_path / "fatal").exists)
        first_try = not (tmp_path / item).exists()
        (tmp_path / item).touch()
        if item == "bystander" and first_try:
            wait_until(lambda: False)  # until the crash ends its pool
        if item == "fatal" and os.getpid() != parent:
            os.kill(os.getpid(), signal.SIGKILL)
        return item

    items = ["slow", "bystander", "fatal", "last"]
    slow, bystander, fatal, last = run_all(partial(work, os.getpid()), items)
    assert (slow, bystander, last) == ("slow", "bystander", "last")
    assert isinstance(fatal, loky.BrokenProcessPool)


def test_a_cluster_that_cannot_be_reached_is_named(monkeypatch):
    monkeypatch.setattr(executor, "CLUSTER_WAIT_SECONDS", 0.2)
    address = f"tcp://{HOST}:{free_port()}"
    with pytest.raises(InputError, match=f"Dask cluster at {address}"):
        run_all(abs, [1], address)
