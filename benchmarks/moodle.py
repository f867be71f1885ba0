"""`sync` of a simulated Moodle on PostgreSQL, beside copying its tables out.

The site is copies of one small course of the sample, with a log of simulated views. Times are
the processor seconds of client and server together.
"""

import os
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.measuring import SHARED, TRUSTCAST, Cost, Row, run
from consumers.moodle.database import columns
from tests.support.moodle_site import LOG, MoodleSite, sample
from tests.support.postgres_server import Postgres
from tests.support.syncing import DAY, START

COURSES, VIEWS = 1_000, 10_000  # views are for each course
_STRIDE = 1_000_000  # between the ids of one copy and the next
_NOW = "2024-12-20"  # the courses are in their last week
_REFERENCES = {
    "course": "id", "context": "id instanceid", "enrol": "id courseid", "user": "id",
    "user_enrolments": "id enrolid userid", "role_assignments": "id contextid userid",
    "grade_categories": "id courseid parent", "grade_items": "id courseid categoryid iteminstance",
    "grade_items_history": "id oldid courseid", "grade_grades": "id itemid userid",
    "grade_grades_history": "id itemid userid", "assign": "id course",
    "assign_submission": "id assignment userid", "course_modules": "id course instance",
}  # fmt: skip
_INDEXES = {
    "context": "contextlevel, instanceid", "enrol": "courseid", "user_enrolments": "enrolid",
    "role_assignments": "contextid", "grade_items": "courseid", "grade_grades": "itemid",
    "grade_grades_history": "itemid", "assign_submission": "assignment", "user": "idnumber",
    LOG: "courseid, anonymous, timecreated",
}  # fmt: skip


def build(server: Postgres, courses: int) -> MoodleSite:
    tables = sample(SHARED, "DROPLOW")
    users = tables["user"][tables["user"].id.isin(tables["user_enrolments"].userid)]
    site = MoodleSite(server, SHARED, tables | {"user": users, LOG: []})
    copies = f"generate_series(1, {courses - 1}) n"
    for table, shifted in _REFERENCES.items():
        own = {name: f"{name} + n * {_STRIDE}" for name in shifted.split()}
        own |= {"shortname": "'C' || n"} if table == "course" else {}
        own |= (
            {"idnumber": "idnumber || '-' || n", "email": "n || email"} if table == "user" else {}
        )
        listed = ", ".join(own.get(name, f'"{name}"') for name in tables[table].columns)
        site.run(f"INSERT INTO mdl_{table} SELECT {listed} FROM mdl_{table}, {copies}")
    add_views(site, courses, 0, courses * VIEWS, 0, 108)
    site.run(*(f"CREATE INDEX ON mdl_{table} ({on})" for table, on in _INDEXES.items()))
    site.run("VACUUM ANALYZE")
    return site


def add_views(site: MoodleSite, courses: int, after: int, rows: int, day: int, days: int) -> None:
    ((first,),) = site.run(f"SELECT MIN(userid) FROM mdl_grade_grades WHERE userid < {_STRIDE}")
    copy = f"n % {courses} * {_STRIDE}"
    site.run(
        f"INSERT INTO mdl_{LOG} SELECT {after} + n, '\\mod_page\\event\\course_module_viewed', "
        f"'mod_page', 'viewed', 'course_module', 'page', 1, 'r', 2, 900, 70, 5, "
        f"{first} + abs(hashint8(n)) % 25 + {copy}, 8 + {copy}, NULL, 0, 'null', "
        f"{START + day * DAY} + n * {days * DAY} / {rows}, 'web', '192.0.2.1', NULL "
        f"FROM generate_series(1::bigint, {rows}) n"
    )


def with_server(site: MoodleSite, *command: object, **variables: str) -> Cost:
    """A client's cost, with the processor time of the server's processes that served it."""

    def served() -> float:
        time.sleep(0.5)  # until the server has collected them
        fields = Path(f"/proc/{site.server.process.pid}/stat").read_text().rpartition(")")[2]
        return sum(map(int, fields.split()[13:15])) / os.sysconf("SC_CLK_TCK")

    before, cost = served(), run(*command, **variables)
    return cost._replace(processor=cost.processor + served() - before)


def copy_out(site: MoodleSite) -> Cost:
    tables = filter(sample(SHARED).__contains__, columns.REQUIRED | columns.OPTIONAL)
    copies = (f"--command=\\copy mdl_{table} TO /dev/null CSV" for table in tables)
    return with_server(site, site.server.bin / "psql", site.url, *copies)


def measure() -> Iterator[Row]:
    if not SHARED.exists():
        print(f"Sync is not measured: the sample Moodle is not at {SHARED}", file=sys.stderr)
        return
    later = {}
    with Postgres() as server:
        for courses in (COURSES // 10, COURSES):
            site, rows = build(server, courses), courses * VIEWS
            with tempfile.TemporaryDirectory() as folder:
                variables = {
                    "TRUSTCAST_DATABASE_URL": f"sqlite:///{folder}/store.db",
                    "TRUSTCAST_MOODLE__DATABASE_URL": site.url,
                    "TRUSTCAST_NOW": _NOW,
                }
                sync = partial(with_server, site, TRUSTCAST, "sync", **variables)
                copying, first, idle = copy_out(site), sync(), sync()
                add_views(site, COURSES // 10, rows, 10_000, 108, 1)
                later[courses] = idle.processor, sync().processor
    yield Row(
        f"First `sync`, {COURSES:,} courses and {rows:,} log rows",
        f"{first.processor:.0f} s ({first.seconds:.0f} s elapsed), {first.mebibytes:,.0f} MiB",
        f"copying the tables out: {copying.processor:.1f} s ({copying.seconds:.1f} s elapsed)",
        f"{first.processor / copying.processor:.1f}× its time "
        f"({first.seconds / copying.seconds:.1f}× elapsed)",
        "within 4×",
    )
    for work, small, large in zip(("nothing", "10,000 rows"), *later.values(), strict=True):
        beside, ratio = f"{COURSES // 10} courses: {small:.1f} s", f"{large / small:.1f}× the time"
        yield Row(
            f"`sync` with {work} new, {COURSES:,} courses", f"{large:.1f} s", beside, ratio, ""
        )
