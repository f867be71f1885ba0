"""Retention: what goes, what stays, and what an anonymised year refuses."""

import json
import re
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
import sqlalchemy as sa
from typer.testing import CliRunner

from jobs.simulator.years import school
from jobs.weekly.redo import request_redo
from service import retention, tasks
from service.access import signing_in
from service.cli import retention as _retention  # noqa: F401
from service.cli import status as _status  # noqa: F401
from service.cli.app import app
from tests.support import events, page_school, study_school
from tests.support.access_log import entries
from tests.support.decoded_store import holding, texts
from tests.support.running import TOKEN, context_of
from tests.support.study import WORDING
from trustcast.errors import InputError
from trustcast.events.batch import Batch, Refusal, YearId
from trustcast.events.check import check_each
from trustcast.store import overview, tables
from trustcast.store import study as studies
from trustcast.store.access_log import lists
from trustcast.store.auth import users
from trustcast.store.backup import back_up
from trustcast.store.calls import counts
from trustcast.store.events import blocks, imports, loading
from trustcast.store.privacy import anonymised
from trustcast.store.privacy import retention as stored
from trustcast.store.privacy.traces import BY_LEARNER, SEARCHED
from trustcast.store.restore.procedure import restore
from trustcast.store.runs import results
from trustcast.store.schema import UtcDateTime, of_year

THEN = datetime(2025, 10, 20, 12, tzinfo=UTC)  # two weeks into the old year
NOW = THEN + timedelta(weeks=52)
OLD, NEW = YearId("physics", "2025"), YearId("physics", "2026")
LEAVER, STAYER = "sim-physics-2025-0007", "u-stayer"
PERSONAL = ("sim-physics-2025-", "Zoë Quill", "zq@home.example", "Private", "Old Name", "0612 345")
SIZE = {"courses": 1, "learners": 60, "weeks": 4, "past_years": 0, "fault": None}


def at(monkeypatch, moment):
    monkeypatch.setenv("TRUSTCAST_NOW", moment.isoformat())
    return moment


def old_year():
    return school(**SIZE, week=12, now=THEN + timedelta(weeks=10), own_model=True)


def more_about_the_old_year():
    own = {"learner": LEAVER, "time": (THEN - timedelta(10)).isoformat(), **OLD._asdict()}
    anywhere = {"course": "*", "year": "*", "time": own["time"]}
    batch = check_each(
        [
            events.event("enrolment", name="Zoë Quill", email="zq@home.example", **own),
            events.event("enrolment", attributes={"phone": "0612 345"}, group="Private", **own),
            events.event("enrolment", name="Old Name", **own | {"learner": STAYER}),
            events.event("activity", id=f"click-of-{LEAVER}", kind="Private page", **own),
            events.event("activity", id=f"click-of-{STAYER}", **own | {"learner": STAYER}),
            events.event("retraction", target=f"click-of-{LEAVER}", **anywhere),
            events.event("retraction", target=f"click-of-{STAYER}", **anywhere),
            events.event("retraction", target=f"of-{LEAVER}-1", course=None),
            events.event("mark", assessment="no score", **own | {"learner": STAYER}),
        ]
    )
    batch.refused += [
        Refusal("topic", "not JSON", x) for x in (LEAVER.encode(), b"<ZQ@home.example")
    ]
    return batch


def sample(column):
    """A value for a column of any table about learners, including one that is added later."""
    named = {"learner": LEAVER, "email": "adviser@staff.example", **OLD._asdict()}
    if column.name in named:
        return named[column.name]
    by_type = {sa.Text: f"Private {LEAVER}", sa.JSON: ["Private"], sa.Boolean: False}
    by_type |= {UtcDateTime: NOW + timedelta(999), sa.Integer: 77, sa.Float: 0.5}
    return next(value for kind, value in by_type.items() if isinstance(column.type, kind))


def fill_every_table(context):
    filled = holding(context.store, LEAVER)
    with context.store.write() as db:
        users.add(db, users.User("adviser@staff.example", None, "teacher"))
        for table in (tables.participants, tables.answers):
            db.execute(sa.update(table).values(learner=LEAVER))
            filled.add(table.name)
        for table in {*BY_LEARNER, *stored.BY_YEAR}:
            if table.name not in filled:
                wanted = [
                    c for c in table.c if not c.nullable or c.name in ("learner", *OLD._fields)
                ]
                db.execute(sa.insert(table), {column.name: sample(column) for column in wanted})


def two_years(url, monkeypatch):
    """A closed year that was run, revised and studied, and a running one that learns from it."""
    context = context_of(url, defaults={"learner_page": True})
    at(monkeypatch, THEN)
    for _ in range(2):  # the second leaves offers, for its undo
        batches = [*old_year(), more_about_the_old_year()]
        imports.run(context.writer, batches, "old", log=context.command_log)
    tasks.run_due(context, THEN)
    request_redo(context.store, *OLD, 2)
    tasks.run_due(context, at(monkeypatch, THEN + timedelta(weeks=5)))
    at(monkeypatch, NOW)
    again = events.event("enrolment", learner=STAYER, time=THEN.isoformat(), **NEW._asdict())
    new = [*school(**SIZE, week=2, now=NOW, seed=1), check_each([again])]
    imports.run(context.writer, new, "new", log=context.command_log)
    assert not any(each.failed for each in tasks.run_due(context, NOW))
    return context


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        return two_years(f"sqlite:///{tmp_path_factory.mktemp('years')}/store.db", patch).store


@pytest.fixture
def context(original, tmp_path, monkeypatch):
    back_up(original, tmp_path / "store.db")
    monkeypatch.setenv("TRUSTCAST_DATABASE_URL", url := f"sqlite:///{tmp_path}/store.db")
    at(monkeypatch, NOW)
    return context_of(url, keep_personal_days=200)


def anonymise(context):
    (outcome,) = retention.anonymise(context, 200, context.command_log)
    assert outcome.obstacle is None
    return outcome


def run(*words):
    return CliRunner().invoke(app, words, catch_exceptions=False).stdout


def rows_of(context, name):
    """Every row of a year, by table."""
    with context.store.read() as db:
        return {
            table.name: sorted(map(repr, db.execute(sa.select(table).where(of_year(table, name)))))
            for table in tables.years.metadata.sorted_tables
            if "course" in table.c and "year" in table.c
        }


def test_every_table_about_learners_has_a_way_to_be_cleared():
    assert {*stored.SPECIAL, *stored.BY_YEAR, *stored.YEARLESS} == {*BY_LEARNER, *SEARCHED}


def test_nothing_personal_of_the_year_is_left_anywhere_even_after_a_restore(
    database_url, monkeypatch, tmp_path
):
    monkeypatch.chdir(tmp_path)
    context = two_years(database_url, monkeypatch)
    store = context.store
    study_school.finished_study(context, OLD, {"A": 1})
    with store.write() as db:
        studies.start(db, OLD, ["bars", "range"], WORDING)  # left open, with nobody in it
    signing_in.send_link(context, "zq@home.example", "client", "/")
    fill_every_table(context)
    assert holding(store, *PERSONAL) - {"snapshots"} == {
        table.name for table in (*BY_LEARNER, *SEARCHED)
    }
    back_up(store, tmp_path / "backup")
    context.command_log.download("all that is held", None, [LEAVER, STAYER])
    old, new = rows_of(context, OLD), rows_of(context, NEW)

    anonymise(context)
    assert rows_of(context, NEW) == new
    assert not any(each.failed for each in tasks.run_due(context, NOW))
    context.command_log.view("read just before", OLD, [LEAVER])
    tasks.tidy(context)
    after = rows_of(context, OLD)
    for aggregate in ("trust", "risk_trust", "model_trust", "headcounts", "alerts", "runs"):
        assert after[aggregate] == old[aggregate] != [] or aggregate == "alerts"
    assert not any(after[table.name] for table in stored.BY_YEAR)
    assert [(each.year, each.what) for each in entries(store, learner=STAYER)] == [
        (NEW.year, "import 3"), (None, "all that is held"),
    ]  # fmt: skip
    assert holding(store, *PERSONAL, f"click-of-{STAYER}") == set()
    assert holding(store, "anon-") == {"blocks"}
    if store.engine.dialect.name == "sqlite":
        files = Path(store.engine.url.database).parent.glob("*.db*")
        words = [word.encode() for word in PERSONAL[1:]]
        assert not any(word in file.read_bytes() for file in files for word in words)

    store.engine.dispose()
    assert "Years anonymised again: 1." in restore(database_url, tmp_path / "backup")
    assert holding(store, *PERSONAL) == set()
    assert context.writer.append(more_about_the_old_year()).refused[anonymised.REFUSED]
    store.engine.dispose()


def test_the_year_is_learnt_from_as_before_and_its_order_gives_nothing_away(context):
    def state():
        with context.store.read() as db:
            final = loading.load(db, OLD, context.settings.options(OLD.course)).final()
            stored_order = blocks.records(db, OLD)["learner"].drop_null().to_pylist()
            return final, stored_order, results.sheet(db, NEW, 2), results.last_run(db, NEW)

    old, _, predicted, run_before = state()
    anonymise(context)
    request_redo(context.store, *NEW, 1)
    tasks.run_due(context, NOW)
    new, stored_order, again, run_after = state()

    def fingerprints(final):
        return np.column_stack([final.average, final.start, final.activity]).round(6).tolist()

    assert sorted(fingerprints(old)) == sorted(fingerprints(new))
    places = [fingerprints(new).index(each) for each in fingerprints(old)]
    assert abs(np.corrcoef(places, range(len(places)))[0, 1]) < 0.65  # five standard errors
    assert stored_order == sorted(stored_order)
    assert run_after.training.own_learners == run_before.training.own_learners > 50
    assert (again.p_high_risk - predicted.p_high_risk).abs().mean() < 0.03


def test_an_anonymised_year_refuses_events_undo_and_redo_and_keeps_its_pages(context):
    site = page_school.staffed(context, OLD)
    study = study_school.finished_study(context, OLD, {"A": 12})
    visitor, pages = site.visit("administrator"), ("report", f"study/{study.id}/report")
    before = [visitor.get(site.link(page)).text for page in pages]
    figures = re.findall(r"<span data-figure.*?</span>", visitor.get(site.link()).text)
    with context.store.read() as db:
        called = counts.by_period(db)
    anonymise(context)

    with context.store.read() as db:
        assert counts.by_period(db) == called and called[OLD]
    assert visitor.get(site.link("calls")).status_code == 200
    assert [visitor.get(site.link(page)).text for page in pages] == before
    page = visitor.get(site.link()).text
    assert "was anonymised on" in page
    assert re.findall(r"<span data-figure.*?</span>", page) == figures != []
    assert visitor.get(site.link("learners")).headers["location"] == site.link()
    token = {"authorization": f"Bearer {TOKEN}"}
    assert visitor.get("/api" + site.link("predictions"), headers=token).status_code == 410

    malformed = Refusal("topic", "bad", json.dumps({"learner": LEAVER, **OLD._asdict()}).encode())
    _, result = imports.run(context.writer, [*old_year(), Batch(refused=[malformed])], "again")
    assert result.stored == 0 and result.refused[anonymised.REFUSED] > 1000
    with pytest.raises(InputError, match=r"anonymised on 2026-10-19.*import 1 cannot be undone"):
        imports.undo(context.writer, 1)
    with pytest.raises(InputError, match=r"anonymised.*cannot be run again"):
        request_redo(context.store, *OLD, 1)
    assert holding(context.store, *PERSONAL) == set()


def test_only_the_setting_deletes_and_a_year_is_done_whole_or_not_at_all(context, monkeypatch):
    def contents():
        return {k: v for k, v in texts(context.store).items() if not k.startswith("access")}

    unset = context_of(context.store.url)
    tasks.tidy(unset)
    before = contents()
    assert "Retention is not set" in run("status") and "is not set" in run("retention")
    assert "No year is due" in run("retention", "--dry-run", "--days", "400")
    tried = run("retention", "--dry-run", "--days", "200")
    assert "physics 2025, closed" in tried and "61 learners would get random ids" in tried
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(lists, "forget_year", lambda *_: sys.exit())  # its last step
        anonymise(context)
    assert contents() == before and holding(context.store, LEAVER)

    monkeypatch.setenv("TRUSTCAST_KEEP_PERSONAL_DAYS", "200")
    assert "Years due to be anonymised: 1" in run("status")
    assert run("retention").partition("eleted:")[2] == tried.partition("To delete:")[2]
    assert "Years anonymised: 1" in run("status") and "No year is due" in run("retention")


def test_the_next_process_clears_the_files_of_one_killed_after_its_last_year(context, tmp_path):
    def on_disk():
        return any(b"zq@home.example" in file.read_bytes() for file in tmp_path.iterdir())

    killed = retention.anonymise(context, 200, context.command_log)
    assert next(killed).obstacle is None and on_disk()
    tasks.tidy(context_of(context.store.url, keep_personal_days=200))
    assert not on_disk()


def test_the_service_leaves_a_newly_imported_year_for_a_week(tmp_path, monkeypatch):
    context = context_of(f"sqlite:///{tmp_path}/store.db", keep_personal_days=200)
    at(monkeypatch, NOW)
    imports.run(context.writer, old_year(), "history")
    for days, is_left in ((6, True), (7, False)):
        at(monkeypatch, NOW + timedelta(days))
        tasks.tidy(context)
        assert bool(holding(context.store, LEAVER)) == is_left


@pytest.mark.parametrize("was_run", [False, True])
def test_a_year_with_no_calendar_is_deleted_once_it_has_long_been_quiet(
    was_run, database_url, monkeypatch
):
    context = context_of(database_url, keep_personal_days=200)
    at(monkeypatch, THEN)
    if was_run:  # and then lost its calendar with its import
        imports.run(context.writer, old_year(), "old")
        tasks.run_due(context, THEN)
        imports.undo(context.writer)
    imports.run(context.writer, [more_about_the_old_year()], "more")
    for days, is_left in ((379, True), (380, False)):
        at(monkeypatch, THEN + timedelta(days))
        tasks.tidy(context)
        assert bool(holding(context.store, *PERSONAL)) == is_left
    with context.store.read() as db:
        assert list(anonymised.years(db)) == [OLD]
    assert not any(each.failed for each in tasks.run_due(context, THEN + timedelta(380)))


def test_a_year_waits_for_its_last_runs_but_owes_none_after_a_restore(tmp_path, monkeypatch):
    context = context_of(f"sqlite:///{tmp_path}/store.db")
    at(monkeypatch, THEN)
    imports.run(context.writer, old_year(), "old")
    tasks.run_due(context, THEN)
    at(monkeypatch, NOW)
    back_up(context.store, tmp_path / "mid-year")
    (outcome,) = retention.anonymise(context, 200, context.command_log)
    assert "`trustcast run`" in outcome.obstacle
    tasks.run_due(context, NOW)
    anonymise(context)
    with context.store.read() as db:
        assert len(results.trust(db, OLD, "realised"))

    context.store.engine.dispose()
    restore(context.store.url, tmp_path / "mid-year")
    assert tasks.run_due(context, NOW) == [] and not holding(context.store, LEAVER)
    with context.store.read() as db:
        state = overview.year(db, OLD)
    assert not state.firing and not state.overdue(context.settings.options(OLD.course))
