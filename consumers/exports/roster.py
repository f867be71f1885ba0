"""Who the rows of gradebooks and logs are about. A log and a gradebook share only the name."""

from collections import defaultdict
from collections.abc import Callable
from functools import reduce

import numpy as np
import pandas as pd
import pyarrow as pa

from consumers.common import people
from consumers.common.people import folded
from consumers.course_file.schema import CourseFile
from consumers.exports.parsed import NO_LEARNER, Gradebook
from trustcast.arrays import Flags
from trustcast.errors import InputError

_SUMS = ("total", "totals", "average", "mean", "moyenne", "promedio", "média")
STRANGER = "staff and others who are in no gradebook are not learners"
NAMESAKE = "two people have this name: say who is who under [moodle_ids] in the course file"


def learners(book: Gradebook, course_file: CourseFile) -> pd.DataFrame:
    """The gradebook's people with their `learner` id, which is missing for those who are none."""
    rows = book.people.assign(learner=_identities(book, course_file))
    if rows.empty:
        raise InputError(f"{book.file} lists no learners")
    nobody, excluded = _each(rows.name, people.is_nobody), np.zeros(len(rows), bool)
    for known_as in (rows.learner, rows.name, rows.email) if course_file.not_learners else ():
        excluded |= _each(known_as, course_file.excludes)
    sums = rows.learner.str.lower().isin(_SUMS).to_numpy()
    left_out = {people.NOBODY: nobody, people.EXCLUDED: excluded, NO_LEARNER: sums}
    book.ignored.update({reason: int(which.sum()) for reason, which in left_out.items()})
    kept = ~nobody & ~excluded & ~sums
    _check_distinct(book, rows[kept] if book.complete else rows[kept].drop_duplicates("learner"))
    return rows.assign(learner=rows.learner.where(kept), excluded=rows.learner.where(excluded))


def _identities(book: Gradebook, course_file: CourseFile) -> "pd.Series[str]":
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


def _check_distinct(book: Gradebook, rows: pd.DataFrame) -> None:
    plain = rows.learner.str.lower()
    if len(twice := plain[plain.duplicated()]):
        first, second = rows[plain == twice.iloc[0]].iloc[:2].itertuples()
        raise InputError(
            f"{book.file}, rows {first.row} and {second.row}: both are {first.learner!r}. If they "
            "are two people, give each their own id or set learner_id in the course file; if one, "
            "write them one way"
        )


def _each(words: "pd.Series[str]", test: Callable[[str], bool]) -> Flags:
    return np.asarray(words.isin(list(filter(test, words.dropna().unique()))))


class NameIndex:
    """Finds the learner behind a name and a Moodle user id in a log."""

    def __init__(
        self, course_file: CourseFile, rosters: list[pd.DataFrame], enrolled: pa.Table
    ) -> None:
        self._course_file = course_file
        self._learners: dict[str, defaultdict[str, set[str]]] = {
            "name": defaultdict(set),
            "other_name": defaultdict(set),
        }
        for rows in [enrolled.select(["learner", "name"]).to_pandas(), *rosters]:
            for column in self._learners.keys() & set(rows):
                pairs = rows[["learner", column]].dropna().drop_duplicates()
                for learner, name in zip(
                    pairs.learner.tolist(), pairs[column].tolist(), strict=True
                ):
                    self._learners[column][folded(name)].add(learner)
        self._users: defaultdict[str, set[str]] = defaultdict(set)

    def __bool__(self) -> bool:
        return bool(self._learners["name"])

    def meet(self, name: str, user: str) -> None:
        if user not in self._course_file.moodle_ids:
            self._users[folded(name)].add(user)

    def find(self, name: str, user: str | None) -> tuple[str | None, str | None]:
        """The learner, or else why there is none."""
        if user in self._course_file.moodle_ids:
            stated = self._course_file.moodle_ids[user]
            return (stated, None) if stated else (None, people.STAFF)
        if self._course_file.excludes(name):
            return None, people.EXCLUDED
        key = folded(name)
        found = self._learners["name"].get(key) or self._learners["other_name"].get(key)
        if not found:
            return None, STRANGER
        if len(found) > 1 or len(self._users[key]) > 1:
            return None, NAMESAKE
        return min(found), None
