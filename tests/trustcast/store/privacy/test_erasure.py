"""Export and erasure, which search the store in the same way."""

import json
import re
import threading
from datetime import timedelta
from pathlib import Path

import msgspec
import pytest
import sqlalchemy as sa

from jobs.weekly import summary
from jobs.weekly.redo import request_redo
from jobs.weekly.scheduler import run_due
from service.access import signing_in
from tests.support import alert_school, events, visiting
from tests.support.decoded_store import all_tables, holding
from tests.support.present import NOW, school
from tests.support.running import context_of
from tests.support.study import WORDING, people
from trustcast.calls.selection import Call
from trustcast.course.options import CourseOptions
from trustcast.errors import InputError
from trustcast.events.batch import Batch, LoggedAccount, Refusal
from trustcast.events.check import check_each
from trustcast.store import notes, study, tables
from trustcast.store.alerting import acknowledgements, firing
from trustcast.store.auth import advisees, identities, launches, sessions, users
from trustcast.store.auth.identities import Identity
from trustcast.store.auth.launches import Launch
from trustcast.store.auth.sessions import Principal
from trustcast.store.calls import lists
from trustcast.store.events import imports, loading
from trustcast.store.events.writer import ERASED, EventWriter
from trustcast.store.forms import drafts
from trustcast.store.moodle import members
from trustcast.store.moodle.records import Member
from trustcast.store.privacy import aliases, consent
from trustcast.store.privacy.erasure import erase
from trustcast.store.privacy.export import export
from trustcast.store.privacy.traces import BY_LEARNER, SEARCHED
from trustcast.store.runs import results
from trustcast.study.records import ScreenAnswers

COPIES = {"snapshots"}  # of what blocks hold, and dropped whenever one is rewritten
# Tables with nothing about any one learner. A new table goes here, or in `learner_traces`.
IMPERSONAL = {
    "kept_summaries",
    "access_log", "access_inbox",  # whose ids are in `access_lists`, or on their way there
    "alembic_version", "alerts", "counters", "erased", "fits", "grants", "headcounts",
    "moodle_courses", "moodle_sync", "moodle_watermarks",
    "call_lists", "course_capacities", "tutor_capacities",
    "form_receipts", "pending_notices", "weekly_mails", "removed_users", "risk_trust",
    "platform_courses", "sign_in_attempts", "staff_identities",
    "year_contacts", "program_contacts",
    "course_tallies", "program_notices", "program_trust", "programs", "model_runs", "model_trust",
    "import_offers", "imports", "notified_alerts", "offsets", "revisions", "run_sources", "runs",
    "restore_losses", "secrets", "studies", "tokens", "trust", "users", "year_facts", "years",
}  # fmt: skip
NAME, EMAIL, OLD_EMAIL = "Zoë Quill", "zq@home.example", "quill@old.example"


def simulated():
    return school(courses=1, learners=40, weeks=4, past_years=1, fault=None, week=2)


def more_about(learner, name, click="click"):
    """Their own name and addresses, a second course, a retraction, and what cannot be read."""
    own = {"learner": learner, "time": (NOW - timedelta(days=1)).isoformat(), **name._asdict()}
    said = [
        events.event("enrolment", id="first", email=OLD_EMAIL, **own),
        events.event("enrolment", id="second", name=NAME, email=EMAIL, **own),
        events.event("activity", id=click, **own),
        events.event("retraction", id="r", target=click, **own | {"learner": None}),
        events.event("course", id="art", course="art", start="2026-09-07", weeks=10),
        events.event("enrolment", id="in-art", course="art", learner=learner),
        events.event("mark", id="no-score", assessment="t", **own),
    ]
    batch = check_each(said)
    batch.refused.append(Refusal("topic", "not JSON", f"{learner};someone-else".encode()))
    batch.refused.append(Refusal("topic", "not JSON", f"<mailto:{OLD_EMAIL}".encode()))
    return batch


@pytest.fixture
def context(database_url):
    opened = context_of(database_url, defaults={"learner_page": True})
    yield opened
    opened.store.engine.dispose()


def running_year(context):
    imports.run(context.writer, simulated(), "school")
    name = max(name for batch in simulated() for name in batch.years)
    return name, f"sim-{name.course}-{name.year}-0007"


def test_every_table_is_accounted_for(store):
    found, by_learner = all_tables(store), {table.name for table in BY_LEARNER}
    assert set(found) == IMPERSONAL | COPIES | by_learner | {table.name for table in SEARCHED}
    assert {name for name, table in found.items() if "learner" in table.c} == by_learner


def test_a_learner_is_exported_whole_then_erased_from_every_table_for_good(context):
    store, writer = context.store, context.writer
    name, learner = running_year(context)
    for _ in range(2):  # the second import leaves duplicates
        imports.run(writer, [more_about(learner, name, f"click-of-{learner}")], "more")
    for _ in range(2):  # the second keeps the predictions that it replaces
        request_redo(store, name.course, None, 1)
        run_due(store, context.settings.options, NOW)
    signing_in.send_link(context, EMAIL, "client", "/")
    visiting.link_for(context, learner=learner)
    with store.write() as db:
        context.command_log.change(db, "note added", name, [learner, "someone-else"])
        notes.add(db, name, learner, "t@staff.example", "contacted", "Phoned")
        drafts.save(db, drafts.Draft("1", "t", "/notes", learner, {"text": ["Pho"]}), "copy")
        lists.save_calls(db, name, 1, [Call(name, learner, "at_risk", None)], {learner: {}})
        users.add(db, users.User("a@staff.example", None, "adviser"))
        advisees.give(db, "a@staff.example", [learner])
        consent.give(db, name, learner)
        members.add(db, [Member(name, 7, learner)], clicks_pending=False)
        aliases.note(db, [LoggedAccount(name, "moodle-7", learner, NAME)], [name])
        sessions.issue(db, "session", Principal(EMAIL), timedelta(1))
        launches.add(db, Launch(*name, "lms", "7", "learner", learner=learner), timedelta(1), "")
        identities.link_learners(db, Identity("https://id.school.example", "7"), [learner])
        started = study.start(db, name, ["bars", "range"], WORDING)
        person = msgspec.structs.replace(next(iter(people(1))), learner=learner)
        study.join(db, started, person)
        study.send(db, started, person, ScreenAnswers(person.screens[0], 30, (1,) * 20))
        alert_school.raise_alert(db, name)
        comment = acknowledgements.Comment(f"{NAME} ({learner}) left", "[…] left")
        acknowledgements.acknowledge(db, [x.id for x in firing.of_year(db, name)], "m", comment)
        before, published = results.sheet(db, name, 2), results.trust(db, name, "live", "revised")
        held = export(db, learner)["held"]
    marks = (learner, NAME, EMAIL, OLD_EMAIL)
    assert holding(store, *marks) - COPIES == {table.name for table in (*BY_LEARNER, *SEARCHED)}

    text = msgspec.json.encode(held).decode()
    assert (
        all(held.values()) and len(held) == len(BY_LEARNER) + len(SEARCHED) - 1
    )  # two are "sheets"
    assert {event["course"] for event in held["events"]} == {name.course, "art"}
    assert set(re.findall(r"sim-\w+-\d+-\d+", text)) == {learner} and "someone-else" not in text
    assert "secret=" not in text and "digest" not in text

    gone = erase(writer, [learner])
    assert dict(gone) == {table: len(rows) for table, rows in held.items()}
    assert holding(store, *marks) == set()
    if store.engine.dialect.name == "sqlite":
        files = Path(store.engine.url.database).parent.iterdir()
        assert not any(m.encode() in file.read_bytes() for file in files for m in marks)
    with store.read() as db:
        after = results.sheet(db, name, 2)
        assert after.equals(before[before.learner != learner].reset_index(drop=True))
        assert results.trust(db, name, "live", "revised").equals(published)

    imports.undo(writer, 2)
    for batch in [*simulated(), more_about(learner, name)]:
        result = EventWriter(store).append(batch)
    (outcome,) = [
        each
        for each in run_due(store, context.settings.options, NOW + timedelta(weeks=1))
        if each.name == name
    ]
    assert result.refused[ERASED] and outcome.published == [3]
    assert holding(store, *marks) == set()


def test_a_run_that_began_before_an_erasure_does_not_publish_the_learner(context):
    name, _ = running_year(context)
    with context.store.read() as db:
        first_week = loading.load(db, name, CourseOptions()).as_of_week(1)
    learner, erased = first_week.learners[first_week.active][0], []

    @sa.event.listens_for(context.store.engine, "before_cursor_execute")
    def erase_once_the_run_has_read_the_year(db, cursor, statement, *_):
        if "FROM fits" in statement and not erased:
            erased.append(erase(EventWriter(context.store), [learner]))

    outcomes = run_due(context.store, context.settings.options, NOW)
    assert erased and [(each.interrupted, each.published) for each in outcomes] == [
        (True, []),
        (False, [1, 2]),
    ]
    assert holding(context.store, learner) == set()


def test_events_that_arrive_during_an_erasure_are_kept_but_for_the_erased_learners(store):
    EventWriter(store).append(events.batch_of(events.plan()))
    under_way, consumer = threading.Event(), EventWriter(store)

    def consume():
        for number in range(30):
            consumer.append(events.batch_of([events.click(1, "ada"), events.click(1, "bob")]))
            if number == 5:
                under_way.set()

    thread = threading.Thread(target=consume)
    thread.start()
    assert under_way.wait(60)
    erase(EventWriter(store), ["bob"])
    thread.join()
    assert events.clicks_in(store) == 30
    assert holding(store, "'bob'") == set()
    with store.read() as db:
        assert db.scalar(sa.select(tables.years.c.events)) == 4 + 30


def test_a_closed_years_realised_view_is_left_as_it_was_published(tmp_path):
    context, later = context_of(f"sqlite:///{tmp_path}/s.db"), NOW + timedelta(weeks=12)
    name, learner = running_year(context)
    assert run_due(context.store, context.settings.options, later)[0].closed
    with context.store.read() as db:
        before = results.realised(db, name)
    erase(context.writer, [learner])
    run_due(context.store, context.settings.options, later)
    with context.store.read() as db:
        after = results.realised(db, name)
    assert after.trust.equals(before.trust) and len(after.outcomes) == len(before.outcomes) - 1


def test_a_short_id_takes_nobody_elses_quarantined_events_with_it(store):
    payloads = [
        json.dumps({"learner": 17}), json.dumps([{"learner": "17"}, {"learner": "5"}]),
        json.dumps({"learner": "5", "score": 17}), "u17,170,17.5,17-b",
    ]  # fmt: skip
    writer = EventWriter(store)
    writer.append(Batch(refused=[Refusal("here", "bad", each.encode()) for each in payloads]))
    erase(writer, ["17"])
    with store.read() as db:
        left = db.scalars(sa.select(tables.quarantine.c.payload).order_by("id"))
        assert [each.decode() for each in left] == payloads[2:]


def test_a_mistyped_id_erases_nobody_and_nothing_is_stored_about_the_erased(store):
    writer = EventWriter(store)
    writer.append(events.batch_of(events.plan()))
    summary.refresh(store, lambda _: CourseOptions())
    with pytest.raises(InputError, match="holds nothing under bbo"):
        erase(writer, ["ada", "bbo"])
    assert events.stored_year(store).learners.tolist() == ["ada", "bob"]

    erase(writer, ["ada", "cy"], unseen=True)
    assert erase(writer, ["ada"]) == {}
    assert writer.append(events.batch_of([events.click(1, "cy")])).refused == {ERASED: 1}
    with pytest.raises(InputError, match="no longer enrolled"), store.write() as db:
        notes.add(db, events.NAME, "ada", "t@staff.example", "contacted", "")
