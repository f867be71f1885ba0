"""Refused events, kept until they are retried, dropped or too old."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from trustcast.store.tables import quarantine

_PAGE = 500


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


def latest(db: sa.Connection, choice: Choice, most: int) -> Sequence[sa.Row[Any]]:
    chosen = sa.select(quarantine).where(*choice.conditions)
    return db.execute(chosen.order_by(quarantine.c.id.desc()).limit(most)).all()


def pages(db: sa.Connection, choice: Choice) -> Iterator[Sequence[sa.Row[Any]]]:
    """Oldest first. The caller may remove the rows of a page before it asks for the next."""
    chosen = sa.select(quarantine).where(*choice.conditions).order_by("id").limit(_PAGE)
    after = -1
    while page := db.execute(chosen.where(quarantine.c.id > after)).all():
        yield page
        after = page[-1].id


def reword(db: sa.Connection, numbers: Sequence[int], reason: str) -> None:
    db.execute(sa.update(quarantine).where(quarantine.c.id.in_(numbers)).values(reason=reason))


def drop(db: sa.Connection, choice: Choice) -> int:
    return db.execute(sa.delete(quarantine).where(*choice.conditions)).rowcount
