"""Learners in the comments on alerts, which are free text, and in the drafts of those."""

import re
from collections.abc import Collection
from typing import Any, NamedTuple

import sqlalchemy as sa

from trustcast.store.privacy.names import MASK, Known, Names
from trustcast.store.tables import acknowledgements, drafts, roster

FORMS = "/alerts"  # how the address of a form with a comment starts
_ADDRESS = re.compile(r"\S+@\S*\w")
_DATE_OR_TELEPHONE = re.compile(
    r"(?P<date>\b(?:\d{4}-\d\d-\d\d|\d\d?[.-]\d\d?[.-]\d{4})\b)|[+(]?(?:\d\)?[ .-]?\(?){8,}\d"
)


class Screened(NamedTuple):
    public: str  # with every learner masked
    learners: set[str]  # whom it may name


def screen(db: sa.Connection, comment: str, courses: Collection[str] | None) -> Screened:
    """`courses` are those that the comment is about, or all."""
    if not comment:
        return Screened("", set())
    likely = None
    if courses is not None:
        likely = set(db.scalars(sa.select(roster.c.learner).where(roster.c.course.in_(courses))))
    people = db.execute(sa.select(*roster.c[Known._fields]).distinct())
    names = Names((Known(*row) for row in people), likely)
    text = _DATE_OR_TELEPHONE.sub(lambda x: x["date"] or MASK, _ADDRESS.sub(MASK, comment))
    return Screened(names.mask(text), names.learners(comment))


def comments(db: sa.Connection, names: Names) -> list[sa.Row[Any]]:
    return [row for row in db.execute(sa.select(acknowledgements)) if names.learners(row.comment)]


def unsent_comments(db: sa.Connection, names: Names) -> list[tuple[sa.Row[Any], str]]:
    """The drafts that may name them, each with its comment."""
    rows = db.execute(sa.select(drafts).where(drafts.c.action.startswith(FORMS)))
    typed = ((row, " ".join((row.fields or {}).get("comment", ()))) for row in rows)
    return [(row, comment) for row, comment in typed if names.learners(comment)]


def erase(db: sa.Connection, names: Names) -> int:
    """Mask them in each comment, and delete the drafts that name them. Returns how many."""
    found = comments(db, names)
    for row in found:
        key = {column.name: row._mapping[column] for column in acknowledgements.primary_key}
        masked = {name: names.mask(row._mapping[name]) for name in ("comment", "public_comment")}
        db.execute(sa.update(acknowledgements).filter_by(**key).values(masked))
    named = [row.id for row, _ in unsent_comments(db, names)]
    db.execute(sa.delete(drafts).where(drafts.c.id.in_(named)))
    return len(found) + len(named)
