"""What the service does around a sync: teachers' grants, the weekly run's wait, and its health."""

import re
from datetime import UTC, datetime, timedelta

import pytest
from fastapi.testclient import TestClient

from jobs.simulator.years import school
from service import status, tasks
from service.app import create_app
from tests.support import visiting
from tests.support.moodle_site import COURSES, MoodleSite, as_they_stood, sample
from tests.support.running import context_of
from tests.support.small_school import at
from tests.support.trustcast_server import Trustcast
from tests.support.waiting import wait_until
from trustcast.errors import InputError
from trustcast.events.batch import YearId
from trustcast.store.auth import users
from trustcast.store.auth.users import Grant
from trustcast.store.calls import lists
from trustcast.store.moodle import courses
from trustcast.store.runs import results

QUIZ, NESTED = YearId("QUIZ", "2024"), YearId("NESTED", "2024")
END_OF_WEEK_3 = datetime(2024, 9, 22, 23, tzinfo=UTC)
HOUR = timedelta(hours=1)
TEACHER, TUTOR = "teacher@school.example", "tutor@school.example"
CONTEXTS, ENROL, EVENING = {QUIZ: 1005, NESTED: 968}, {QUIZ: 28, NESTED: 13}, 28
NON_EDITING = 4


@pytest.fixture
def site(postgres, shared):
    tables = as_they_stood(sample(shared, "QUIZ", "NESTED"), END_OF_WEEK_3.timestamp() - 3600)
    site = MoodleSite(postgres, shared, tables)
    yield site
    site.close()


def syncing(site, database_url):
    return context_of(database_url, moodle={"database_url": site.url, "timezone": "Europe/London"})


@pytest.fixture
def context(site, tmp_path):
    return syncing(site, f"sqlite:///{tmp_path}/store.db")


def sync(context, when=END_OF_WEEK_3 + HOUR):
    with at(when):
        return tasks.sync(context)


def run(context, when=END_OF_WEEK_3 + 7 * HOUR):
    with at(when):
        return {each.name: each for each in tasks.run_due(context, when, force=True)}


def last_week(context):
    with context.store.read() as db:
        return max((each.week for each in results.weeks(db, QUIZ)), default=0)


def grants(context):
    with context.store.read() as db:
        return {user.email: set(user.grants) for user in users.listed(db)}


def health(context, capsys, when):
    with at(when):
        status.show(context)
        text = TestClient(create_app(context), context.settings.url).get("/metrics").text
    return dict(re.findall(r"^trustcast_sync_(\S+) (\S+)$", text, re.M)), capsys.readouterr().out


def test_teachers_get_their_groups_of_that_year_and_lose_only_what_sync_gave(site, database_url):
    context = syncing(site, database_url)
    tutor = site.add(
        "user", email=TUTOR.upper(), firstname="Tu", lastname="Tor", deleted=0, suspended=0
    )
    for year in (QUIZ, NESTED):
        site.add("role_assignments", roleid=NON_EDITING, contextid=CONTEXTS[year], userid=tutor)
        site.add(
            "user_enrolments",
            status=0,
            enrolid=ENROL[year],
            userid=tutor,
            timestart=0,
            timeend=0,
            timecreated=1,
            timemodified=1,
        )
    site.add("groups_members", groupid=EVENING, userid=tutor)
    sync(context)
    assert grants(context) == {
        TEACHER: {Grant(*QUIZ), Grant(*NESTED)},
        TUTOR: {Grant(*QUIZ, "Evening"), Grant(*NESTED)},
    }

    visiting.add_user(context, TEACHER, "teacher", Grant(*QUIZ))
    site.run(f"DELETE FROM mdl_role_assignments WHERE roleid = 3 OR userid = {tutor}")
    for name in ("QUIZ", "NESTED"):
        site.log("role_unassigned", COURSES[name], int(END_OF_WEEK_3.timestamp()) + 4000)
    sync(context, END_OF_WEEK_3 + 2 * HOUR)
    assert grants(context) == {TEACHER: {Grant(*QUIZ)}}
    context.store.engine.dispose()


def test_a_week_waits_for_a_sync_made_after_it_ended(context):
    sync(context, END_OF_WEEK_3 - HOUR)
    assert "waits for a sync" in run(context)[QUIZ].describe()
    assert last_week(context) == 2
    sync(context)
    assert run(context)[QUIZ].published == [3]


@pytest.mark.parametrize("part_way", [False, True])
def test_the_lists_of_calls_wait_for_the_courses_that_a_sync_is_yet_to_bring(context, part_way):
    def listed(when):
        with at(when):
            tasks.run_due(context, when)
        with context.store.read() as db:
            return {name: each.week for name, each in lists.current(db).items()}

    sync(context, END_OF_WEEK_3 - HOUR)
    assert listed(END_OF_WEEK_3 - HOUR) == {QUIZ: 2, NESTED: 2}
    due = END_OF_WEEK_3 + 7 * HOUR
    for batch in school(courses=1, learners=30, weeks=8, week=3, past_years=0, now=due):
        context.writer.append(batch)
    if part_way:  # one sync has read the week, and the next is under way
        sync(context)
        with context.store.write() as db:
            courses.note_checked(db, due, but=set())
    assert listed(due) == {QUIZ: 2, NESTED: 2}
    sync(context, due)
    assert list(listed(due).values()) == [3, 3, 3]


def test_a_first_sync_that_stops_part_way_publishes_nothing_and_shows(site, context, capsys):
    site.run(
        "ALTER TABLE mdl_logstore_standard_log RENAME TO rows",
        "CREATE VIEW mdl_logstore_standard_log AS SELECT id, eventname, component, action, target,"
        " objecttable, objectid, CASE WHEN crud = 'r' THEN (id / 0)::text ELSE crud END crud,"
        " edulevel, contextid, contextlevel, contextinstanceid, userid, courseid, relateduserid,"
        " anonymous, other, timecreated, origin, ip, realuserid FROM rows",
    )
    with pytest.raises((InputError, OSError)):
        sync(context)
    assert "waits for a sync" in run(context)[QUIZ].describe()
    assert last_week(context) == 0
    metrics, printed = health(context, capsys, END_OF_WEEK_3 + 7 * HOUR)
    assert (metrics["failed"], metrics["stale"]) == ("1.0", "1.0")
    assert "The last sync failed" in printed

    site.run(
        "DROP VIEW mdl_logstore_standard_log",
        "ALTER TABLE rows RENAME TO mdl_logstore_standard_log",
    )
    sync(context, END_OF_WEEK_3 + 8 * HOUR)
    assert run(context, END_OF_WEEK_3 + 8 * HOUR)[QUIZ].published == [1, 2, 3]
    metrics, printed = health(context, capsys, END_OF_WEEK_3 + 9 * HOUR)
    assert (metrics["failed"], metrics["stale"], metrics['courses{state="read"}']) == (
        "0.0",
        "0.0",
        "2.0",
    )
    assert "Moodle: 2 courses, last synced 2024-09-23 07:00 UTC\n" in printed
    metrics, printed = health(context, capsys, END_OF_WEEK_3 + 11 * HOUR)
    assert (metrics["stale"], "too long ago" in printed) == ("1.0", True)


def test_a_school_that_has_stopped_syncing_is_held_for_a_week_at_most(context):
    sync(context, END_OF_WEEK_3 - HOUR)
    without = context_of(context.store.url)
    run(without)
    assert last_week(without) == 2
    run(without, END_OF_WEEK_3 + timedelta(days=7))
    assert last_week(without) == 3


def test_serve_needs_one_setting_to_read_moodle_and_publish(site, tmp_path):
    url = f"sqlite:///{tmp_path}/store.db"
    variables = {
        "TRUSTCAST_MOODLE__DATABASE_URL": site.url,
        "TRUSTCAST_DATABASE_URL": url,
        "TRUSTCAST_TICK_SECONDS": "0.5",
        "TRUSTCAST_NOW": (END_OF_WEEK_3 + 8 * HOUR).isoformat(),
    }
    with Trustcast(["serve"], variables):
        context = context_of(url)
        wait_until(lambda: last_week(context) == 3)
    assert grants(context)[TEACHER] == {Grant(*QUIZ), Grant(*NESTED)}
