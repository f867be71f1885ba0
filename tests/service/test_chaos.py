"""A short year of the chaos test. `python -m benchmarks.chaos_test` runs a long one."""

import copy
from types import SimpleNamespace

import pytest
import sqlalchemy as sa

from tests.support.chaos import contents, growth
from tests.support.chaos.growth import MIB, Measurement
from tests.support.chaos.troubles import SHARES, DisturbedYear, shared_out
from tests.support.chaos.university import University
from tests.support.chaos.year import UndisturbedYear
from tests.support.smtp_sink import SmtpSink
from trustcast.store.database import Store

TROUBLES = {"sqlite": {"kills": 3, "losses": False}, "postgresql": {"kills": len(SHARES)}}


def run_year(kind, url, kafka, postgres, folder, **more):
    with SmtpSink() as smtp:
        servers = SimpleNamespace(kafka=kafka, postgres=postgres, smtp=smtp)
        year = kind(University(courses=2, learners=400, weeks=3), url, servers, folder, **more)
        year.run()
    assert list(year.faults()) == []
    return year


@pytest.fixture(scope="module")
def undisturbed(kafka, postgres, tmp_path_factory):
    folder = tmp_path_factory.mktemp("undisturbed")
    year = run_year(UndisturbedYear, f"sqlite:///{folder}/store.db", kafka, postgres, folder)
    assert year.measurements[-1].events > 50_000
    assert any("faculty000-a" in each for each in contents.read(year.result)["messages"])
    return year


def test_two_of_each_role_that_are_broken_end_as_one_that_is_not(
    undisturbed, database_url, kafka, postgres, tmp_path
):
    troubles = TROUBLES[database_url.partition(":")[0]]
    year = run_year(DisturbedYear, database_url, kafka, postgres, tmp_path, seed=1, **troubles)
    assert year.kills.landed().total() == troubles["kills"]
    assert list(contents.differences(year.result, undisturbed.result)) == []


def test_the_comparison_finds_each_kind_of_damage(undisturbed, tmp_path):
    damage = {
        "events": "DELETE FROM blocks WHERE course = 'faculty000-a' AND part = 'clicks'",
        "trust": "UPDATE trust SET level = level + 1e-6",
        "risk_trust": "DELETE FROM risk_trust WHERE week = 2",
        "program_trust": "UPDATE program_trust SET courses = courses + 1",
        "run_artifacts": "UPDATE run_artifacts SET week = week + 100 WHERE week = 3",
        "calls": "UPDATE calls SET caller = 'someone else'",
        "alerts": "UPDATE alerts SET state = 'resolved'",
        "tables that hold an erased learner": "UPDATE roster SET name = :erased",
    }
    with undisturbed.store.engine.connect() as db:
        db.exec_driver_sql("VACUUM INTO ?", (f"{tmp_path}/copy.db",))
    store = Store(f"sqlite:///{tmp_path}/copy.db")
    with store.write() as db:
        for statement in damage.values():
            db.execute(sa.text(statement), {"erased": undisturbed.erased[0]})
    messages = undisturbed.servers.smtp.messages[1:]
    contents.save(store, messages, undisturbed.erased, tmp_path / "result")

    found = "\n".join(contents.differences(tmp_path / "result", undisturbed.result))
    assert [part for part in [*damage, "state", "messages"] if f": {part}" not in found] == []


def test_a_message_may_be_repeated_only_under_its_own_id(undisturbed):
    messages = undisturbed.servers.smtp.messages
    again = copy.deepcopy(messages[0])
    assert contents.received([*messages, again]) == contents.received(messages)
    again.replace_header("Message-ID", "<another@school.example>")
    assert contents.received([*messages, again]) != contents.received(messages)


@pytest.mark.parametrize(
    ("store", "memory", "faults"),
    [(1, 1, []), (1.5, 1, ["The store"]), (1, 1.2, ["scheduler grew"])],
)
def test_growth_fails_if_it_is_faster_than_that_of_the_events(store, memory, faults):
    weeks = [
        Measurement(1000 * (80 + n), n**store * MIB, {"scheduler": 2 * (80 + n**memory) * MIB})
        for n in range(1, 41)
    ]
    assert [" ".join(each.split()[:2]) for each in growth.too_fast(weeks)] == faults


def test_two_hundred_kills_are_shared_out_as_stated():
    assert shared_out(200) == SHARES
