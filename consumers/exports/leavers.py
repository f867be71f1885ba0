"""Learners whom only a log shows: Moodle exports no row for the unenrolled, and by default none
for the suspended. The log has no ID numbers, so each is known by their Moodle user id."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa

from consumers.common import people
from consumers.common.implied import ALWAYS
from consumers.course_file.schema import LEAD, CourseFile
from consumers.exports import enrolments, groups, logs
from consumers.exports.parsed import ActivityLog, GradebookExport
from consumers.exports.roster import NameIndex
from consumers.exports.validation import checked, in_utc
from consumers.exports.versions import Versions
from trustcast.arrays import Flags
from trustcast.events.batch import Batch, LoggedAccount
from trustcast.events.ids import MOODLE_ALIAS
from trustcast.folding import folded

_STUDENT_ROLE = "5"  # on a site with Moodle's standard roles
_STRANGER_SHARE = 0.05  # of the learners: visitors such as managers
_FIRST = ["id", "learner", "name"]  # of a learner's first enrolment
_ALWAYS = datetime.fromisoformat(ALWAYS)
_LONGEST_WAIT = timedelta(weeks=50)  # someone enrolled earlier than this belongs to an earlier year

_log = logging.getLogger(__name__)


class Leavers:
    def __init__(
        self,
        course_file: CourseFile,
        versions: Versions,
        books: list[tuple[datetime, GradebookExport]],
        rosters: list[pd.DataFrame],
    ) -> None:
        self._course_file, self._versions, self._rosters = course_file, versions, rosters
        self._books = [(time, book) for time, book in books if book.complete]
        stored = versions.from_any_source("enrolment").select(_FIRST)
        self._stored = stored.sort_by("id").to_pandas().drop_duplicates("learner")
        self._found: pd.DataFrame | None = None  # None until a log has been searched
        self._source, self._at = "", max((time for time, _ in self._books), default=None)

    def find(self, logged: list[ActivityLog], names: NameIndex) -> None:
        """Search the logs, and tell `names` whose accounts were found."""
        course_file = self._course_file
        if course_file.enrol == "stated" or (course_file.tables and not self._books):
            return
        actions = pd.concat([log.actions for log in logged], ignore_index=True)
        if not actions.action.isin(["unenrolled", "suspended"]).any():
            return
        exports = [*self._versions.exports(), *(time for time, _ in self._books)]
        if not exports:
            return
        self._source, self._at = logged[0].source, max(exports)
        gone = self._gone(actions, logged)
        gone = gone[(gone.action == "unenrolled") | self._are_suspended(gone, logged, names)]
        gone = gone[self._are_unlisted(gone, names) & _are_learners(gone, actions, logged, names)]
        # Someone who was there for an export that lacks them is of another group, or was erased.
        moments = np.array(exports, "datetime64[us]")[:, None]
        there = (gone.joined.to_numpy() <= moments) & (moments < gone.time.to_numpy())
        gone = gone[gone.learner.isin(self._stored.learner) | (there.sum(axis=0) == 0)]
        gone = gone[gone.time <= self._at]
        self._found = self._of_this_year(gone)
        for user, name, learner in self._found[["user", "name", "learner"]].to_numpy():
            names.assign(name, user, learner)
        self._warn(self._found, actions)

    def events(self) -> Iterator[Batch]:
        if self._found is None or self._found.empty or not self._at:
            return
        found = groups.carried_over(self._found.assign(group=None), self._versions.enrolled())
        stated = {
            "enrolment": found[["row", "learner", "name", "group"]].assign(time=found.joined),
            "withdrawal": found[["row", "learner", "time"]],
        }
        for kind, rows in stated.items():
            zoned = rows.assign(time=rows.time.dt.tz_localize("UTC"))
            batch = checked(kind, self._course_file, self._source, zoned)
            yield self._versions.assign_ids(batch, self._at)

    def retractions(self) -> Iterator[Batch]:
        """Take back those whom a gradebook has since listed, or the course file has named."""
        if not self._at or not (replaced := self._replaced()):
            return
        subjects = pa.table({"learner": pa.array(list(replaced), pa.string())})
        for kind in ("enrolment", "withdrawal"):
            yield self._versions.retract(kind, subjects, self._at, _ALWAYS)

    def accounts(self, logged: list[ActivityLog]) -> list[LoggedAccount]:
        """Whose each account is, so that an erasure finds a learner under both of their ids."""
        year, stated = self._course_file.name, self._course_file.moodle_ids
        if self._course_file.learner_id == "platform":
            return []
        accounts = [
            LoggedAccount(
                year, alias, learner, name, alias.removeprefix(MOODLE_ALIAS) not in stated
            )
            for alias, owners in self._replaced().items()
            for learner, name in owners
            if len(owners) == 1
        ]
        shown = [logs.accounts(log, "learner") for log in logged]
        for rows in shown + ([] if self._found is None else [self._found]):
            for user, learner, name in rows[["user", "learner", "name"]].to_numpy():
                accounts.append(LoggedAccount(year, MOODLE_ALIAS + user, learner, folded(name)))
        return accounts

    def _replaced(self) -> dict[str, list[tuple[str, str]]]:
        """The stored `moodle-` ids that no longer count, each with who they may be, and a name."""
        stored, course_file = self._stored, self._course_file
        unlisted = stored[stored.learner.str.startswith(MOODLE_ALIAS)]
        if unlisted.empty:
            return {}
        listed = [stored[~stored.learner.str.startswith(MOODLE_ALIAS)]]
        for rows in self._rosters:  # "~" sorts after every id
            listed.append(rows[~rows.learner.isin(stored.learner)].assign(id="~"))
        called = defaultdict[str, dict[str, str]](dict)
        for first_id, learner, name in pd.concat(listed)[_FIRST].dropna().to_numpy():
            called[folded(name)][learner] = first_id
        still = set() if self._found is None else set(self._found.learner)
        replaced = {}
        for first_id, alias, name in unlisted[~unlisted.learner.isin(still)].dropna().to_numpy():
            stated = course_file.moodle_ids.get(alias.removeprefix(MOODLE_ALIAS))
            later = [each for each, since in called[folded(name)].items() if since > first_id]
            if later or stated is not None or course_file.excludes(name, alias):
                owners = later if stated is None else [stated]
                replaced[alias] = [(each, folded(name)) for each in owners if each]
        return replaced

    def _gone(self, actions: pd.DataFrame, logged: list[ActivityLog]) -> pd.DataFrame:
        """Each account whose last change of enrolment ended it, at `time`."""
        changes = actions[actions.action.isin(["enrolled", "unenrolled", "suspended"])]
        changes = changes.dropna(subset=["other_name", "other_user"])
        changes = changes.assign(user=changes.other_user, name=changes.other_name.astype("str"))
        changes = changes.sort_values(["time", "row"], ascending=[True, False])
        gone = changes.drop_duplicates("user", keep="last").set_index("user", drop=False)
        gone = gone.loc[gone.action != "enrolled", ["row", "user", "name", "action", "time"]]
        clicks = pd.concat(
            log.rows.loc[log.rows.user.isin(gone.user), ["user", "time"]] for log in logged
        )
        times = {
            "time": gone.time,
            "joined": changes[changes.action == "enrolled"].groupby("user").time.min(),
            "clicked": clicks.astype({"user": "str"}).groupby("user").time.max(),
        }
        for name, local in times.items():
            gone[name] = in_utc(pa.array(local.reindex(gone.index)), self._course_file)
        gone["joined"] = gone.joined.fillna(_ALWAYS.replace(tzinfo=None))
        gone["learner"] = [self._course_file.moodle_ids.get(u, MOODLE_ALIAS + u) for u in gone.user]
        return gone.reset_index(drop=True)

    def _are_suspended(
        self, gone: pd.DataFrame, logged: list[ActivityLog], names: NameIndex
    ) -> Flags:
        """The log shows only that an enrolment was edited. Absence from the gradebook confirms it
        as a suspension, unless that is one group's: then they must not have been back."""
        if any(book.lists_suspended for _, book in self._books):
            return np.zeros(len(gone), bool)
        accounts = pd.concat(map(logs.accounts, logged)).drop_duplicates()
        staff = pd.concat(logs.teachers(log).user for log in logged)
        others = accounts.name[~accounts.user.isin(gone.user) & ~accounts.user.isin(staff)]
        is_whole = sum(not names.called(name) for name in others) <= _STRANGER_SHARE * len(names)
        return is_whole | ~enrolments.has_returned(gone.clicked.to_numpy(), gone.time.to_numpy())

    def _are_unlisted(self, gone: pd.DataFrame, names: NameIndex) -> Flags:
        """A listed namesake is someone else if enough accounts of that name remain."""
        course_file, users = self._course_file, set(gone.user)

        def is_unlisted(user: str, name: str, learner: str) -> bool:
            if not learner or course_file.excludes(name, learner) or people.is_nobody(name):
                return False
            if user in course_file.moodle_ids:
                return learner not in names
            listed = names.called(name).difference(course_file.moodle_ids.values())
            return len(names.accounts(name) - users) >= len(listed)

        accounts = gone[["user", "name", "learner"]].to_numpy()
        return np.array([is_unlisted(*account) for account in accounts], bool)

    def _of_this_year(self, gone: pd.DataFrame) -> pd.DataFrame:
        """A course that is reset each year has earlier years' learners in its log."""
        calendar = self._course_file.calendar
        start, end = (calendar.week_end(w).replace(tzinfo=None) for w in (0, calendar.weeks))
        recent = gone.joined > start - _LONGEST_WAIT
        took_part = (gone.clicked >= start - LEAD) & (recent | (gone.time > start))
        gone = gone[(took_part | (recent & gone.clicked.isna())) & (gone.joined < end)]
        if cleared := int((gone.time >= end).sum()):
            _log.warning(
                "%s: %s left after the year ended, and the gradebook has no marks for them. They "
                "are left out. Import a gradebook from before they left.",
                self._course_file.label, _learners(cleared),
            )  # fmt: skip
        return gone[gone.time < end]

    def _warn(self, found: pd.DataFrame, actions: pd.DataFrame) -> None:
        marked = actions.other_user[actions.action.isin(["graded", "grade_changed"])]
        lost = found[found.user.isin(marked)]
        advice = {
            "unenrolled": "Moodle deletes them from the gradebook",
            "suspended": "export the gradebook with its suspended users",
        }
        for action, remedy in advice.items():
            if count := int((lost.action == action).sum()):
                _log.warning(
                    "%s: the log shows marks for %s who left (%s). No export has those marks, so "
                    "they count as missing: %s.",
                    self._course_file.label, _learners(count), action, remedy,
                )  # fmt: skip


def _are_learners(
    gone: pd.DataFrame, actions: pd.DataFrame, logged: list[ActivityLog], names: NameIndex
) -> Flags:
    """Those who never taught, and whose role, if it is logged, is that of the listed learners."""
    roles = actions[actions.action == "role"].dropna(subset=["role", "other_name"])
    listed = [name for name in roles.other_name.unique() if names.called(name)]
    usual = roles.role[roles.other_name.isin(listed)].mode().tolist() or [_STUDENT_ROLE]
    as_learner = gone.user.isin(roles.other_user[roles.role.isin(usual)])
    taught = gone.user.isin(pd.concat(logs.teachers(log).user for log in logged))
    return np.asarray((as_learner | ~gone.user.isin(roles.other_user)) & ~taught)


def _learners(count: int) -> str:
    return f"{count:,} learner{'s' * (count != 1)}"
