"""What is read of Moodle's log: views, and the few events that date something else."""

import json
import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

import pandas as pd
import pyarrow as pa

from consumers.moodle.database.drivers import Query
from consumers.moodle.database.following import Span, within
from consumers.moodle.database.site import Site, numbers

_LOG = "{logstore_standard_log} l"
PEOPLE = (
    "user_enrolment_created", "user_enrolment_updated", "user_enrolment_deleted", "role_assigned",
    "role_unassigned", "group_member_removed", "course_reset_ended",
)  # fmt: skip
_HANDING_IN = {
    "assign": ("assessable_submitted",),
    "data": ("record_created",),
    "forum": ("discussion_created", "post_created"),
    "glossary": ("entry_created",),
    "h5pactivity": ("statement_received",),
    "lesson": ("lesson_ended",),
    "scorm": ("scoreraw_submitted",),
    "workshop": ("submission_created",),
}


def _named(site: Site, names: Iterable[str]) -> str:
    """A condition on the event's name. Servers differ on a backslash in a literal."""
    spelt = (
        f"E'{name}'" if site.address.kind == "postgresql" else f"'{name}'"
        for name in (each.replace("/", "\\\\") for each in names)
    )
    return f"l.eventname IN ({', '.join(spelt)})"


def _core(site: Site, *names: str) -> str:
    return _named(site, (f"/core/event/{name}" for name in names))


def _handing_in(site: Site) -> str:
    return _named(site, (f"/mod_{m}/event/{e}" for m, own in _HANDING_IN.items() for e in own))


class Scope(NamedTuple):
    """All of some courses' log, and only the new rows of others'."""

    whole: Collection[int]
    recent: Collection[int]
    spans: list[Span]

    @property
    def conditions(self) -> list[str]:
        whole = f"l.courseid IN ({numbers(self.whole)})"
        recent = f"l.courseid IN ({numbers(self.recent)}) AND {within('l.id', self.spans)}"
        return [whole] * bool(self.whole) + [recent] * bool(self.recent) or ["1 = 0"]


def dating(site: Site, scope: Scope) -> dict[str, pd.DataFrame]:
    """In one pass: the `log` of PEOPLE, in order and with each `kind`, and work `handed_in`.

    A teacher may submit for a learner, who is then the related user.
    """
    kinds = " ".join(f"WHEN {_core(site, name)} THEN {at}" for at, name in enumerate(PEOPLE))
    columns = {
        "id": "l.id",
        "course_id": "l.courseid",
        "userid": "COALESCE(NULLIF(l.relateduserid, 0), l.userid)",
        "objectid": "l.objectid",
        "module_id": "l.contextinstanceid",
        "time": "l.timecreated",
        "kind": f"CASE {kinds} ELSE -1 END",
    }
    wanted = f"({_core(site, *PEOPLE)} OR {_handing_in(site)})"
    found = pd.concat(
        site.frame(Query(f"{_LOG} WHERE {wanted} AND {each}", columns, row_id="l.id"))
        for each in scope.conditions
    )
    people = found[(found.kind >= 0) & found.course_id.isin(scope.whole)].sort_values("id")
    people = people.assign(kind=people.kind.map(dict(enumerate(PEOPLE))))
    deletions = numbers(people.id[people.kind == "user_enrolment_deleted"])
    sql = f"SELECT l.id, COALESCE(l.other, '') FROM {_LOG} WHERE l.id IN ({deletions})"
    others = {row[0]: row[1] for row in site.rows(sql)}
    return {"log": people.assign(other=people.id.map(others)), "handed_in": found[found.kind < 0]}


def graded(site: Site, scope: Scope) -> pd.DataFrame:
    """Each change of a mark, for where the grade history is off or pruned."""
    columns = {"id": "l.id", "course_id": "l.courseid", "userid": "l.relateduserid"}
    wanted = f"l.userid <> -1 AND {_core(site, 'user_graded')}"  # -1 recalculates a total
    found = pd.concat(
        site.frame(
            Query(
                f"{_LOG} WHERE {each} AND {wanted}",
                columns | {"time": "l.timecreated"},
                texts={"other": "l.other"},
            )
        )
        for each in scope.conditions
    )
    item, grade = (
        pd.to_numeric(found.other.str.extract(_number(name))[0])
        for name in ("itemid", "finalgrade")
    )
    return found.assign(itemid=item.fillna(0).astype(int), finalgrade=grade.astype(float))


def deleted_accounts(site: Site, users: Collection[int]) -> dict[int, tuple[str, str]]:
    """The ID number and the address that each had."""
    if not users:
        return {}
    rows = site.rows(
        f"SELECT l.objectid, l.other FROM {_LOG} WHERE l.courseid = 0 "
        f"AND {_core(site, 'user_deleted')} AND l.relateduserid IN ({numbers(users)})"
    )
    return {user: (text_in(other, "idnumber"), text_in(other, "email")) for user, other in rows}


def _number(name: str) -> str:
    """`other` is JSON or, on older sites, serialised by PHP."""
    return rf'"{name}"(?::|;[id]:|;s:\d+:)"?(-?[\d.]+)'


def number_in(other: str, name: str) -> int:
    found = re.search(_number(name), other)
    return int(float(found[1])) if found else 0


def text_in(other: str | None, name: str) -> str:
    if found := re.search(rf'"{name}":("(?:[^"\\]|\\.)*")', other or ""):
        return str(json.loads(found[1]))
    found = re.search(rf'"{name}";s:\d+:"(.*?)";', other or "")
    return found[1] if found else ""


class Changes(NamedTuple):
    touched: set[int]  # courses in which anything but a view happened
    work: set[int]
    people: set[int]
    accounts: set[int]  # users who were edited or deleted


def changes(site: Site, spans: list[Span]) -> Changes:
    found = Changes(set(), set(), set(), set())
    if not spans:
        return found
    accounts = _core(site, "user_updated", "user_deleted")
    kind = (
        f"CASE WHEN {accounts} THEN 3 WHEN {_core(site, *PEOPLE)} THEN 2 "
        f"WHEN {_handing_in(site)} OR {_core(site, 'user_graded')} THEN 1 ELSE 0 END"
    )
    for place, number in site.rows(
        f"SELECT DISTINCT {kind}, CASE WHEN {accounts} THEN l.objectid ELSE l.courseid END "
        f"FROM {_LOG} WHERE {within('l.id', spans)} AND l.crud <> 'r'"
    ):
        found[place].add(number)
    return found


def views(site: Site, spans: list[Span], among: str = "1 = 1") -> pa.Table:
    """People's own views of a course: not a script's, and not under "log in as"."""
    own = (
        "l.crud = 'r' AND l.edulevel = 2 AND l.anonymous = 0 AND COALESCE(l.realuserid, 0) = 0 "
        "AND COALESCE(l.origin, '') NOT IN ('cli', 'restore') AND l.courseid > 0 AND l.userid > 0"
    )
    columns = {"id": "l.id", "course_id": "l.courseid", "userid": "l.userid"}
    source = f"{_LOG} WHERE {within('l.id', spans)} AND {among} AND {own}"
    return site.table(Query(source, columns | {"time": "l.timecreated"}, row_id="l.id"))


def spans_of_views(site: Site, among: str, last: int, size: int) -> list[Span]:
    """Ids up to `last` that hold all the rows that meet a condition, at most `size` in each."""
    found = site.rows(
        f"SELECT MIN(l.id), MAX(l.id), COUNT(*) FROM {_LOG} WHERE {among} AND l.id <= {last} "
        f"GROUP BY l.id {site.driver.divide} {size} ORDER BY 1"
    )
    spans: list[Span] = []
    rows = size
    for first, end, count in found:
        if rows + count > size:
            spans.append((first, end))
            rows = 0
        spans[-1], rows = (spans[-1][0], end), rows + count
    return spans
