"""The access log's storage: lists, a busy store, crashes, erasure, expiry and restore."""

import subprocess
import sys
from datetime import timedelta

import pytest
import sqlalchemy as sa

from tests.support import events
from tests.support.access_log import entries as logged
from trustcast import clock
from trustcast.store import tables
from trustcast.store.access_log import entries, inbox, lists
from trustcast.store.access_log.entries import Actor, Entry
from trustcast.store.access_log.recorder import Recorder
from trustcast.store.backup import back_up
from trustcast.store.database import Store
from trustcast.store.events.writer import EventWriter
from trustcast.store.privacy.erasure import erase
from trustcast.store.restore.procedure import restore

TOM = Actor("tom@staff.example", "teacher")


def listed(store):
    with store.read() as db:
        return lists.every_learner(db)


def test_a_long_list_is_stored_once_and_found_by_each_learner_on_it(store):
    ids = [f"s{number:07}" for number in range(0, 700_000, 7)]
    for shown in (ids, ids[::-1], ids):
        Recorder(store, TOM).download("list", events.NAME, shown)
    assert [each.learners for each in logged(store, learner=ids[54_321])] == [100_000] * 3
    assert logged(store, learner="s000000") == logged(store, learner="s0000001") == []
    with store.read() as db:
        (data,) = db.scalars(sa.select(tables.access_lists.c.data))
    assert len(data) < 3 * len(ids)


@pytest.mark.parametrize("odd", ['a"b', "a\nb", "é%_", "a','b", "a:b", "\\"])
def test_an_odd_id_is_found_and_no_other_is_taken_for_it(store, odd):
    Recorder(store, TOM).view("list", events.NAME, [odd, "c"])
    assert len(logged(store, learner=odd)) == 1
    assert logged(store, learner="a") == logged(store, learner="b") == []


def test_a_view_is_recorded_while_another_write_holds_the_store(store):
    with store.write() as db:
        db.execute(sa.insert(tables.counters).values(name="busy", total=1))
        Recorder(store, TOM).view("list", events.NAME, ["ada"])
        assert inbox.file_unless_busy(store) == (store.engine.dialect.name != "sqlite")
    assert [each.learner for each in logged(store)] == ["ada"]


def test_an_entry_outlives_a_process_that_is_killed(tmp_path):
    store = Store(url := f"sqlite:///{tmp_path}/s.db")
    script = f"""
import os
from trustcast.store.access_log.recorder import Actor, Recorder, Store
Recorder(Store({url!r}), Actor("tom", "teacher")).view("list", None, ["ada"])
os.kill(os.getpid(), 9)
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == -9
    assert [each.learner for each in logged(store)] == ["ada"]


def test_filing_that_was_cut_short_doubles_nothing(store):
    inbox.put(store, entry := Entry(TOM, "view", "list", None, ["ada"]))
    with store.write() as db:
        entries.add(db, [entry])
    assert len(logged(store)) == 1 and inbox.waiting(store) == 0


def test_a_change_that_is_rolled_back_leaves_no_entry(store):
    with pytest.raises(KeyError), store.write() as db:
        Recorder(store, TOM).change(db, "note added", events.NAME, ["ada"])
        raise KeyError
    assert logged(store) == []


def test_an_erasure_takes_the_id_out_of_past_waiting_and_later_entries(store):
    log = Recorder(store, TOM)
    log.view("page", events.NAME, ["bob"])
    inbox.file(store)
    log.view("list", events.NAME, ["ada", "bob"])
    assert erase(EventWriter(store), ["bob"], log=log)["access_log"] == 2
    log.view("list", events.NAME, ["ada", "bob"])  # a page that was read before the erasure
    assert [(each.action, each.learners, each.learner) for each in logged(store)] == [
        ("view", 1, None), ("view", 2, "ada"), ("erase", 1, None), ("view", 2, "ada"),
    ]  # fmt: skip
    assert listed(store) == {"ada"}


def test_old_entries_expire_with_the_lists_that_only_they_were_about(store):
    now = clock.now()
    ages = [(40, ["ada"]), (40, ["bob"]), (1, ["bob"])]
    with store.write() as db:
        entries.add(
            db, [Entry(TOM, "view", "x", None, ids, at=now - timedelta(d)) for d, ids in ages]
        )
        assert entries.expire(db, now - timedelta(30)) == 2
    assert listed(store) == {"bob"} and len(logged(store)) == 1


def test_a_restore_keeps_later_entries_and_brings_no_erased_id_back(store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    EventWriter(store).append(events.batch_of(events.plan()))
    log = Recorder(store, TOM)
    log.view("before", events.NAME, ["ada", "only-in-the-log"])
    inbox.file(store)
    back_up(store, tmp_path / "backup")
    log.view("after", events.NAME, ["bob"])
    erase(EventWriter(store), ["only-in-the-log"])
    log.view("waiting", events.NAME, ["bob"])
    store.engine.dispose()
    restore(store.url, tmp_path / "backup")
    assert [each.what for each in logged(store)] == ["before", "after", "waiting"]
    assert listed(store) == {"ada", "bob"}
