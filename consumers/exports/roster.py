"""Who the rows of gradebooks and logs are about. A log and a gradebook share only the name."""

import re
from collections import defaultdict
from collections.abc import Callable
from functools import reduce

import numpy as np
import pandas as pd

from consumers.common import people
from consumers.course_file.schema import CourseFile
from consumers.exports.parsed import NO_LEARNER, GradebookExport
from trustcast.arrays import Flags
from trustcast.errors import InputError
from trustcast.folding import folded

# What a row of statistics or of maxima is called, where a learner's id or name would be.
_SUMMARY = re.compile(
    r"(?:(?:class|overall|grand|group) )?(?:totals?|average|mean|median|moyenne|promedio|média)"
    r"|maximum|max(?:imum)? (?:marks?|points|score)|minimum|out of|points possible|weight",
    re.IGNORECASE,
)
STRANGER = "staff and others who are in no gradebook are not learners"
NAMESAKE = "two people have this name: say who is who under [moodle_ids] in the course file"


def learners(book: GradebookExport, course_file: CourseFile) -> pd.DataFrame:
    """The gradebook's people with their `learner` id, which only learners have."""
    rows = book.people.assign(learner=_identities(book, course_file))
    if rows.empty:
        raise InputError(f"{book.file} lists no learners")
    nobody, excluded = _each(rows.name, people.is_nobody), np.zeros(len(rows), bool)
    for known_as in (rows.learner, rows.name, rows.email) if course_file.not_learners else ():
        excluded |= _each(known_as, course_file.excludes)
    sums = (_are_summaries(rows.learner) | _are_summaries(rows.name)) & ~nobody & ~excluded
    left_out = {people.NOBODY: nobody, people.EXCLUDED: excluded & ~nobody, NO_LEARNER: sums}
    book.ignored.update({reason: int(which.sum()) for reason, which in left_out.items()})
    kept = ~nobody & ~excluded & ~sums
    _check_distinct(book, rows[kept] if book.complete else rows[kept].drop_duplicates("learner"))
    return rows.assign(learner=rows.learner.where(kept), excluded=rows.learner.where(excluded))


def _identities(book: GradebookExport, course_file: CourseFile) -> "pd.Series[str]":
    known_by = book.known_by
    if course_file.learner_id == "platform" and "platform" not in known_by:
        raise InputError(
            f"{book.file} has no Moodle user ids, so the course file cannot have learner_id = "
            '"platform". Remove that line, and undo any import that was made with it'
        )
    if course_file.learner_id and book.complete:
        known_by = (course_file.learner_id, *known_by)
    rows = book.people.assign(email=book.people.email.str.lower())
    return reduce(pd.Series.fillna, (rows[name] for name in known_by))


def _check_distinct(book: GradebookExport, rows: pd.DataFrame) -> None:
    plain = rows.learner.str.lower()
    if len(twice := plain[plain.duplicated()]):
        first, second = rows[plain == twice.iloc[0]].iloc[:2].itertuples()
        raise InputError(
            f"{book.file}, rows {first.row} and {second.row}: both are {first.learner!r}. If they "
            "are two people, give each their own id or set learner_id in the course file; if one, "
            "write them one way"
        )


def _are_summaries(labels: "pd.Series[str]") -> Flags:
    likely = labels.where(labels.str.contains(_SUMMARY.pattern, case=False, na=False))
    return _each(likely, lambda label: bool(_SUMMARY.fullmatch(folded(label))))


def _each(words: "pd.Series[str]", test: Callable[[str], bool]) -> Flags:
    return np.asarray(words.isin(list(filter(test, words.dropna().unique().tolist()))))


class NameIndex:
    """Finds the learner behind a name and a Moodle user id in a log."""

    def __init__(self, course_file: CourseFile, rosters: list[pd.DataFrame]) -> None:
        self._course_file = course_file
        self._learners = {  # by what a log may call them, best first
            column: defaultdict[str, set[str]](set) for column in ("name", "other_name", "learner")
        }
        self.example: str | None = None
        for column, index in self._learners.items():
            for rows in (
                each.dropna(subset=["learner", column]) for each in rosters if column in each
            ):
                for learner, name in zip(rows.learner.tolist(), rows[column].tolist(), strict=True):
                    index[folded(name)].add(learner)
                    self.example = self.example or name
        self._users: defaultdict[str, set[str]] = defaultdict(set)
        self._by_user = dict(course_file.moodle_ids)

    def __len__(self) -> int:
        return len(self._learners["learner"])

    def add_account(self, name: str, user: str) -> None:
        if user not in self._by_user:
            self._users[folded(name)].add(user)

    def assign(self, name: str, user: str, learner: str) -> None:
        """Say whose an account is, whoever else has its name."""
        self._by_user[user] = learner
        self._users[folded(name)].discard(user)

    def called(self, name: str) -> set[str]:
        """The learners whom a log may mean by this name."""
        key = folded(name)
        return next((index[key] for index in self._learners.values() if key in index), set())

    def accounts(self, name: str) -> set[str]:
        return self._users[folded(name)]

    def __contains__(self, learner: str) -> bool:
        return folded(learner) in self._learners["learner"]

    def find(self, name: str, user: str | None) -> tuple[str | None, str | None]:
        """The learner, or else why there is none."""
        if user in self._by_user:
            stated = self._by_user[user]
            return (stated, None) if stated else (None, people.STAFF)
        if self._course_file.excludes(name):
            return None, people.EXCLUDED
        if not (found := self.called(name)):
            return None, STRANGER
        if len(found) > 1 or len(self.accounts(name)) > 1:
            return None, NAMESAKE
        return min(found), None
