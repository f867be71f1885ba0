"""Some Moodle courses as events: all that should be stored for them, given what already is."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from consumers.moodle.database import (
    deadlines,
    identities,
    log,
    queries,
    records,
    scheme,
    totals,
    work,
)
from consumers.moodle.database.catalogue import MoodleCourse
from consumers.moodle.database.dates import Dates
from consumers.moodle.database.following import Span
from consumers.moodle.database.identities import Accounts, Identities
from consumers.moodle.database.people import Evidence, People, Rows
from consumers.moodle.database.presence import Change
from consumers.moodle.database.records import ALWAYS, DAY, Event
from consumers.moodle.database.site import Site
from trustcast.course.scheme import ROOT
from trustcast.events.batch import RECORDS
from trustcast.store.database import Connection
from trustcast.store.moodle.records import CourseState
from trustcast.store.privacy.tombstones import Tombstones

_RESET_DAYS = 14  # after its start, up to which a reset prepares a year


@dataclass
class CourseRead:
    """One course to read. Reading replaces `state` and `learners`.

    Unless it is `whole`, its plan and people are as stored, and only its work is read.
    """

    course: MoodleCourse
    state: CourseState
    whole: bool
    stored: pa.Table = field(default_factory=RECORDS.empty_table)
    learners: dict[int, str] = field(default_factory=dict)  # by account
    held_back: set[str] = field(default_factory=set)  # learners whose events stay as they are


class Reader:
    """Make it within one of the site's snapshots. `spans` are the log's new ids."""

    def __init__(
        self, site: Site, db: Connection, reads: Sequence[CourseRead], spans: list[Span], now: int
    ) -> None:
        self._site, self._now, self.tombstones = site, now, Tombstones(db)
        self._reads = {each.course.id: each for each in reads}
        self._whole = [each.course.id for each in reads if each.whole]
        self._tables = self._fetch(spans)
        self._rows: dict[str, Mapping[int, Rows]] = {}
        self._dates = {number: self._dates_of(each.course) for number, each in self._reads.items()}
        for number in self._whole:
            self._note_resets(self._reads[number])
        plans = pd.DataFrame(list(self._plan_events(db)))  # this finds the learners
        self.frames = [plans, *self._work_events()]

    def _fetch(self, spans: list[Span]) -> dict[str, pd.DataFrame]:
        site, ids = self._site, list(self._reads)
        wanted = queries.plan(ids) | queries.work(ids) | queries.history(ids)
        tables = {name: site.frame(query) for name, query in wanted.items()}
        with_scales = site.config.get("grade_includescalesinaggregation") != "0"
        tables["items"] = scheme.grade_items(tables, with_scales=with_scales)

        def scope(among: set[int]) -> log.Scope:
            return log.Scope(among.intersection(self._whole), among.difference(self._whole), spans)

        history = tables["history"]
        deleted = history[(history.unenrolled > 0) & history.finalgrade.notna()]
        last = deleted.groupby(["course_id", "userid"]).timemodified.max()
        stored = records.remembered({number: each.stored for number, each in self._reads.items()})
        tables |= log.dating(site, scope(set(ids)))
        return tables | {
            "graded": log.graded(site, scope(work.lacking_history(tables, tables["items"]))),
            "grades_deleted": last.rename("time").reset_index(),
            "stored": stored,
            "stored_people": stored[stored.type.isin(["enrolment", "withdrawal"])],
        }

    def _own(self, table: str, course_id: int) -> Rows:
        if table not in self._rows:
            self._rows[table] = by_course = defaultdict(list)
            for row in self._tables[table].itertuples(index=False):
                by_course[row.course_id].append(row)
        return self._rows[table].get(course_id, ())

    def _dates_of(self, course: MoodleCourse) -> Dates:
        assert course.start
        dues = [item.due for item in self._own("items", course.id)]
        return Dates.of(course, course.start, self._site.timezone or "UTC", dues)

    def _note_resets(self, read: CourseRead) -> None:
        """One near the start begins this year. A late one that took every mark ends it."""
        number, dates = read.course.id, self._dates[read.course.id]
        resets = [row.time for row in self._own("log", number) if row.kind == "course_reset_ended"]
        since = max([read.state.since, *(t for t in resets if t < dates.start + _RESET_DAYS * DAY)])
        read.state = replace(read.state, since=since)
        if late := [time for time in resets if 2 * time > dates.start + dates.last_due]:
            grades = self._tables["grades"]
            marked = grades.finalgrade.notna() & (grades.timemodified.between(1, late[-1] - 1))
            if not (marked & (grades.course_id == number)).any():
                day = dates.calendar.date_of(datetime.fromtimestamp(late[-1], UTC))
                reason = f"it was reset on {day}, and waits for a new start date"
                read.state = replace(read.state, ended=True, left_out=reason)

    def _plan_events(self, db: Connection) -> Iterator[Event]:
        standing = [number for number in self._whole if not self._reads[number].state.ended]
        people = {number: self._people(self._reads[number]) for number in standing}
        learners = set[int]().union(*(each.learner_accounts for each in people.values()))
        teachers = set[int]().union(*(each.teacher_accounts for each in people.values()))
        accounts = identities.read_accounts(self._site, learners | teachers)
        own = {user: each for user, each in accounts.items() if user in learners}
        self.identities = identities.identify(self._site, db, self.tombstones, own)
        for number, found in people.items():
            for event in self._course_events(self._reads[number], found, accounts, self.identities):
                yield event | {"course_id": number}
        items = self._tables["items"]
        showing = {number: self._reads[number].course.shows_grades for number in standing}
        yield from scheme.events(items[items.course_id.isin(standing)], showing)

    def _people(self, read: CourseRead) -> People:
        number = read.course.id
        lasting = (self._own(name, number) for name in ("enrolments", "roles", "groups", "members"))
        dated = (
            [row for row in self._own(name, number) if row.time > read.state.since]
            for name in ("log", "grades_deleted")
        )
        rows: list[Any] = [*lasting, *dated, self._own("stored_people", number), read.learners]
        return People(Evidence(*rows), self._site.roles, self._dates[number])

    def _course_events(
        self, read: CourseRead, people: People, accounts: Accounts, found: Identities
    ) -> Iterator[Event]:
        number, dates = read.course.id, self._dates[read.course.id]
        timelines = people.timelines(found.learners, self._now)
        for learner in self._earlier_cohort(read, timelines, found.learners):
            del timelines[learner]
        own = sorted(
            people.learner_accounts & accounts.keys(), key=lambda u: not accounts[u].deleted
        )
        learners = {u: found.learners[u] for u in own if found.learners.get(u) in timelines}
        users = {learner: user for user, learner in learners.items()}  # the live account is last
        refused = [user for user in own if user in found.shared]
        held_back = {user: old for user, old in read.learners.items() if user in found.shared}
        read.learners, read.held_back = learners | held_back, set(held_back.values())

        groups = {user: people.groups(user, learner) for learner, user in users.items()}
        items = self._own("items", number)
        lacks = {"graded work": any(not each.is_total for each in items), "learners": timelines}
        read.state = replace(
            read.state,
            start=dates.calendar.start,
            weeks=dates.calendar.weeks,
            learners=len(set(read.learners.values())),
            left_out=next(
                (f"it has no {what}" for what, there in lacks.items() if not there), None
            ),
            problem=_sharing(len(refused)),
            notes=[dates.note] if dates.note else [],
            has_groups=bool(self._own("groups", number)),
            teachers=list(people.teachers(accounts, groups.values())),
        )
        yield dates.event(number, _pass_share(items), self._site.options)
        yield from people.events(timelines, users, accounts)
        for user, event in self._exceptions(number, groups):
            yield event | {"learner": learners[user]}

    def _earlier_cohort(
        self, read: CourseRead, timelines: Mapping[str, list[Change]], learners: Mapping[int, str]
    ) -> set[str]:
        """Those who left before the start, and had marks or were unenrolled by a reset."""
        start, since = self._dates[read.course.id].start, read.state.since
        marked = {learners.get(row.userid) for row in self._own("grades_deleted", read.course.id)}
        return {
            learner
            for learner, changes in timelines.items()
            if changes[-1].withdrawn
            and (changes[-1].time <= since or (changes[-1].time < start and learner in marked))
        }

    def _exceptions(self, number: int, groups: deadlines.Groups) -> Iterator[tuple[int, Event]]:
        for item in self._own("items", number):
            if item.itemmodule in ("assign", "quiz"):
                overrides = self._own(f"{item.itemmodule}_overrides", number)
                granted = self._own("extensions", number) if item.itemmodule == "assign" else ()
                end = self._dates[number].end
                yield from deadlines.extensions(item, overrides, granted, groups, end)
            yield from deadlines.exemptions(item, self._own("groupings", number), groups)

    def _work_events(self) -> list[pd.DataFrame]:
        reads, tables = self._reads, self._tables
        self._accounts = pd.DataFrame(
            [
                (number, user, learner)
                for number, read in reads.items()
                for user, learner in read.learners.items()
                if learner not in read.held_back
            ],
            columns=["course_id", "userid", "learner"],
        ).astype({"course_id": int, "userid": int, "learner": str})
        spans = [(each.state.since, self._dates[number].end) for number, each in reads.items()]
        cells = work.Cells(
            tables["items"], self._accounts, pd.DataFrame(spans, list(reads), ["since", "end"])
        )
        marks = work.marks(cells, tables, tables["stored"], self._now)
        first = marks.groupby("course_id").time.min()
        for number, read in reads.items():
            read.state = replace(read.state, first_mark=int(first.get(number, 0)))
        return [marks, work.submissions(cells, tables, tables["stored"])]

    def stored_totals(self) -> dict[int, "pd.Series[float] | None"]:
        """Moodle's, for the courses that have ended. None where it has yet to regrade."""
        ended = [number for number, dates in self._dates.items() if dates.end <= self._now]
        tables = self._tables
        enrolled = tables["enrolments"][["course_id", "userid"]].drop_duplicates()
        every = totals.stored_totals(
            tables["grades"], tables["items"], enrolled.merge(self._accounts)
        )
        own = dict(iter(every.set_index("learner").groupby("course_id").total))
        return {n: None if self._own("stale", n) else own.get(n, every.total[:0]) for n in ended}


def is_work(stored: pa.Table) -> pa.ChunkedArray:
    """Which stored records a read gives afresh even if it is not whole."""
    dated = pc.greater(stored["time"].cast(pa.int64()), ALWAYS * 10**6)
    return pc.and_(pc.is_in(stored["type"], pa.array(["mark", "submission"])), dated)


def _pass_share(items: Rows) -> float:
    for item in items:
        if item.name == ROOT and item.gradepass > 0 and item.grademax > item.grademin:
            return float((item.gradepass - item.grademin) / (item.grademax - item.grademin))
    return 0


def _sharing(accounts: int) -> str | None:
    whom = "1 learner is" if accounts == 1 else f"{accounts} learners are"
    return f"{whom} refused, since another account has the same ID number" if accounts else None
