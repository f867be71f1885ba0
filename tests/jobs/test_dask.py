import os
from datetime import UTC, datetime

import pytest

from jobs.demo import fill
from jobs.executor import run_all
from jobs.replay.run import replay_all
from jobs.simulator.years import school
from jobs.weekly import scheduler
from tests.support.comparing import assert_same_store, assert_same_weeks
from tests.support.dask_cluster import two_workers
from tests.support.waiting import wait_until
from trustcast.course.options import CourseOptions
from trustcast.state.in_memory import InMemoryYears
from trustcast.store.database import Store
from trustcast.store.events.writer import EventWriter

NOW = datetime(2026, 11, 18, 12, tzinfo=UTC)


@pytest.fixture(scope="module")
def address():
    with two_workers() as cluster:
        yield cluster.scheduler_address


@pytest.fixture
def batches(monkeypatch):
    monkeypatch.setenv("TRUSTCAST_NOW", NOW.isoformat())
    return list(school(courses=3, learners=120, weeks=12, past_years=1, week=4))


def test_both_workers_work_at_once_and_a_failure_stops_no_other_item(address, tmp_path):
    def meet(item):
        (tmp_path / str(int(item))).touch()
        wait_until(lambda: len(list(tmp_path.iterdir())) == 2)
        return os.getpid()

    one, other, failure = run_all(meet, ["1", "2", "three"], address)
    assert len({one, other, os.getpid()}) == 3
    assert isinstance(failure, ValueError)


def test_two_workers_publish_what_one_machine_does(address, postgres, batches):
    stores = {where: Store(postgres.database()) for where in (address, None)}
    for where, store in stores.items():
        fill(EventWriter(store), batches)
        setup = scheduler.Setup(cluster=where)
        outcomes = scheduler.run_due(store, lambda course: CourseOptions(), NOW, setup)
        assert [outcome.published for outcome in outcomes] == [[1, 2, 3, 4]] * 3
    assert_same_store(*stores.values())


def test_two_workers_replay_what_one_machine_does(address, batches):
    years = InMemoryYears(batches)
    names = [name for name in years if name.year == "2026"]
    there, here = (list(replay_all(years, names, where)) for where in (address, None))
    assert [len(done.weeks) for done in there] == [4, 4, 4]
    for one, other in zip(there, here, strict=True):
        assert_same_weeks(one.weeks, other.weeks)
