"""A teacher's learners as one table, and the ways to narrow and order it."""

from collections.abc import Iterable
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field

from service.access.people import Person
from service.explanations import risks
from service.pages.searching import folded, has_words, search_words
from service.pages.year_status import YearStatus
from trustcast.facts.predictions import leave_ranks
from trustcast.features import LABELS
from trustcast.results import PREDICTION_COLUMNS
from trustcast.results.risks import FLAGGED_AT, RISK_COLUMNS
from trustcast.store import notes, roster
from trustcast.store.database import Connection
from trustcast.store.facts import reading
from trustcast.store.roster import Enrolment
from trustcast.store.runs import missed, results

PAGE = 50
WHY = [f"why_{topic}" for topic in LABELS]
_BEFORE = ["learner", "predicted", "grade"]
_COLUMNS = ["learner", "predicted", "could_be", *PREDICTION_COLUMNS, "why_base", *WHY]
_COLUMNS += [*RISK_COLUMNS, *risks.COLUMNS]
# Each order's columns. All rise, so that what most needs attention comes first.
_ORDERS = {
    "risk": ["place", "listed_grade", "pass_chance"],
    "name": ["sort_name"],
    "group": ["group", "place", "listed_grade", "pass_chance"],
    "grade": ["listed_grade"],
    "trust": ["trust"],
    "change": ["change"],
    "not_pass": ["pass_chance"],
    "leave": ["leave_rank"],
}


class ListQuery(BaseModel):
    """What the teacher asked for, as it stands in the page's address."""

    search: str = Field(default="", max_length=200)
    predicted: str = ""
    group: str = ""
    note: Literal["", "none"] | notes.Kind = ""
    sort: Literal["risk", "name", "group", "grade", "trust", "change", "not_pass", "leave"] = "risk"
    reverse: bool = False
    page: int = Field(default=1, ge=1)

    def but(self, **changes: object) -> dict[str, Any]:
        """The query of a link from here, which leads to a first page unless it says otherwise."""
        return self.model_copy(update={"page": 1} | changes).model_dump(exclude_defaults=True)


def read(db: Connection, person: Person, year: YearStatus) -> pd.DataFrame:
    """Their learners who have not withdrawn. One who was not predicted this week has blanks.

    One whom a served outside model missed has the risks and, if flagged, the worst class's place.

    `listed_class` and `listed_grade` are the predicted ones or, in a past year, the final ones.
    `status` is the kind of the last note that is not a remark.
    """
    name, week = year.name, year.run.week if year.run else -1
    people = roster.table(db, name, person.visible_groups(name)).set_index("learner")
    predictions = _by_learner(missed.with_predicted(db, name, week, _COLUMNS), _COLUMNS)
    predictions["leave_rank"] = leave_ranks(predictions)
    predictions["ranked"] = len(predictions)
    before = results.sheet(db, name, week - 1, columns=_BEFORE) if week > 1 else None
    last_notes = [(n.learner, n.kind, n.at, n.text) for n in notes.latest(db, name)]
    statuses = [(n.learner, n.kind) for n in notes.latest(db, name, remarks=False)]
    noted = ["learner", "note", "noted_at", "note_text"]
    table = pd.concat(
        [
            people,
            predictions.reindex(people.index),
            _by_learner(before, _BEFORE).reindex(people.index).add_suffix("_before"),
            _by_learner(last_notes, noted).reindex(people.index),
            _by_learner(statuses, ["learner", "status"]).reindex(people.index),
        ],
        axis=1,
    ).reset_index()
    listed_class, listed_grade = table.predicted, table.grade
    if year.over:
        listed_grade = table.learner.map(reading.final_grades(db, name)).astype(float)
        listed_class = listed_grade.map(year.grading.class_of, na_action="ignore")
    places = {each: -place for place, each in enumerate(year.grading.classes)}
    place = listed_class.map(places)
    if not year.over:
        flagged = place.isna() & (table.risk_not_pass >= FLAGGED_AT)
        place = place.mask(flagged, min(places.values()))
    return table.assign(
        listed_class=listed_class,
        listed_grade=listed_grade,
        place=place,
        change=table.grade - table.grade_before,
        pass_chance=1 - table.risk_not_pass,
    )


def _by_learner(rows: Any, columns: list[str]) -> pd.DataFrame:
    """From a table, a list of tuples, or None."""
    return pd.DataFrame(rows, columns=columns).set_index("learner")


def narrowed(table: pd.DataFrame, query: ListQuery) -> pd.DataFrame:
    """By all but the class, so that each class can be counted."""
    if query.group:
        table = table[table.group.isin([query.group])]
    if query.note == "none":
        table = table[table.note.isna()]
    elif query.note:
        table = table[(table.note == query.note) | (table.status == query.note)]
    if words := search_words(query.search):
        known = table[["learner", "name", "email"]].astype("string").fillna("")
        text = (
            (known.learner + " " + known["name"] + " " + known.email).map(folded).astype("string")
        )
        table = table[np.all([text.str.contains(word, regex=False) for word in words], axis=0)]
    return table


def matches(search: str, enrolments: Iterable[Enrolment]) -> bool:
    """The same search, for one learner."""
    known = (text for who in enrolments for text in (who.learner, who.name, who.email) if text)
    return has_words(search_words(search), *known)


def ordered(table: pd.DataFrame, query: ListQuery) -> pd.DataFrame:
    if query.predicted:
        table = table[table.listed_class == query.predicted]
    if query.sort == "name":
        table = table.assign(sort_name=table["name"].fillna(table.learner).map(folded))
    return table.sort_values([*_ORDERS[query.sort], "learner"], ascending=not query.reverse)


def namesakes(table: pd.DataFrame) -> set[str]:
    """The learners whose name someone else in the table has too."""
    names = table["name"].str.lower()
    return set(table.learner[names.notna() & names.duplicated(keep=False)])
