"""Refused events, kept until they are retried, dropped or too old."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from trustcast.store.privacy.tombstones import stated_learner, words
from trustcast.store.tables import quarantine, roster

MAX_EVENTS = 1_000_000
_PAGE = 500


class Quarantined(NamedTuple):
    id: int
    at: datetime
    place: str
    reason: str
    payload: bytes
    import_id: int | None


class Choice(NamedTuple):
    """Some of the refused events; by default all."""

    numbers: Sequence[int] = ()
    reason: str | None = None  # words that it holds

    @property
    def conditions(self) -> list[sa.ColumnElement[bool]]:
        by_number = [quarantine.c.id.in_(self.numbers)] if self.numbers else []
        words = [quarantine.c.reason.icontains(self.reason, autoescape=True)] if self.reason else []
        return [*by_number, *words]


def reasons(db: sa.Connection, choice: Choice) -> list[tuple[str, int]]:
    """Each reason and how many events it holds back, the commonest first."""
    counted = sa.select(quarantine.c.reason, sa.func.count()).where(*choice.conditions)
    ranked = counted.group_by(quarantine.c.reason).order_by(sa.func.count().desc(), "reason")
    return [(reason, count) for reason, count in db.execute(ranked)]


def latest(db: sa.Connection, choice: Choice, most: int) -> Sequence[Quarantined]:
    chosen = sa.select(quarantine).where(*choice.conditions)
    return _read(db, chosen.order_by(quarantine.c.id.desc()).limit(most))


def pages(db: sa.Connection, choice: Choice) -> Iterator[Sequence[Quarantined]]:
    """Oldest first. The caller may remove the rows of a page before it asks for the next."""
    last = db.scalar(sa.select(sa.func.max(quarantine.c.id))) or 0  # not those refused meanwhile
    chosen = sa.select(quarantine).where(*choice.conditions, quarantine.c.id <= last)
    chosen = chosen.order_by("id").limit(_PAGE)
    after = -1
    while page := _read(db, chosen.where(quarantine.c.id > after)):
        yield page
        after = page[-1].id


def learners(db: sa.Connection, rows: Iterable[Quarantined]) -> set[str]:
    """Whose they say they are or, for other messages, each enrolled learner whom they name."""
    stated, other_words = set[str](), set[str]()
    for row in rows:
        if learner := stated_learner(row.payload):
            stated.add(learner)
        else:
            other_words |= words(row.payload)
    enrolled = db.execute(sa.select(*roster.c["learner", "email"])) if other_words else ()
    return stated | {
        each for each, email in enrolled if each in other_words or email in other_words
    }


def reword(db: sa.Connection, numbers: Sequence[int], reason: str) -> None:
    db.execute(sa.update(quarantine).where(quarantine.c.id.in_(numbers)).values(reason=reason))


def chosen_learners(db: sa.Connection, choice: Choice) -> set[str]:
    return learners(db, (row for page in pages(db, choice) for row in page))


def drop(db: sa.Connection, choice: Choice) -> int:
    return db.execute(sa.delete(quarantine).where(*choice.conditions)).rowcount


def expire(db: sa.Connection, before: datetime, max_events: int = MAX_EVENTS) -> None:
    """Drop what was refused before a time, and all but the newest `max_events`."""
    newest = sa.select(quarantine.c.id).order_by(quarantine.c.id.desc())
    last_kept = db.scalar(newest.offset(max_events - 1).limit(1)) or 0
    db.execute(
        sa.delete(quarantine).where((quarantine.c.at < before) | (quarantine.c.id < last_kept))
    )


def _read(db: sa.Connection, query: "sa.Select[*tuple[Any, ...]]") -> list[Quarantined]:
    return [Quarantined(**row) for row in db.execute(query).mappings()]
