"""Who a visitor is, and what that lets them see."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from service.context import Context
from trustcast.events.batch import YearId
from trustcast.store import simulated
from trustcast.store.auth import users
from trustcast.store.auth.sessions import Principal
from trustcast.store.auth.users import Grant, StaffRole
from trustcast.store.tables import roster

Role = StaffRole | Literal["learner"]


class Enrolment(NamedTuple):
    year: YearId
    learner: str
    group: str | None
    withdrawn: bool


@dataclass(frozen=True)
class Person:
    name: str
    role: Role
    email: str | None = None
    grants: tuple[Grant, ...] = ()
    enrolments: tuple[Enrolment, ...] = ()  # in the courses that have the learner's page on

    @property
    def manages(self) -> bool:
        return self.role in ("administrator", "manager")

    @property
    def signature(self) -> str:
        """What their notes are signed with."""
        return self.email or self.name

    def groups(self, name: YearId) -> set[str]:
        """The groups whose learners they may see; "" stands for every group."""
        if self.role == "administrator":
            return {""}
        return {
            grant.group
            for grant in self.grants
            if grant.course == name.course and grant.year in ("", name.year)
        }

    def teaches(self, name: YearId) -> bool:
        return bool(self.groups(name))

    def taught(self, name: YearId) -> sa.ColumnElement[bool]:
        """The condition on the roster that picks the learners whom they may see."""
        groups = self.groups(name)
        own = sa.true() if "" in groups else roster.c.group.in_(groups)
        return sa.and_(roster.c.course == name.course, roster.c.year == name.year, own)


def identify(db: sa.Connection, context: Context, holder: Principal) -> Person | None:
    """The person behind a link or a session, unless there is nothing that they may see."""
    which = roster.c.learner == holder.learner if holder.learner else roster.c.email == holder.email
    rows = (
        db.execute(sa.select(roster).where(which)).all() if holder.learner or holder.email else []
    )
    enrolments = tuple(
        Enrolment(YearId(row.course, row.year), row.learner, row.group, row.withdrawn)
        for row in (rows if _one_person(rows) else [])
        if context.settings.options(row.course).learner_page or simulated.is_simulated(db)
    )
    for user in users.listed(db, email=holder.email) if holder.email else []:
        return Person(user.name or user.email, user.role, user.email, user.grants, enrolments)
    if not enrolments:
        return None
    return Person(rows[-1].name or rows[-1].learner, "learner", holder.email, (), enrolments)


def _one_person(rows: Sequence[sa.Row[Any]]) -> bool:
    """An address that siblings share opens no page. One person may have an id in each course."""
    if len({row.learner for row in rows}) == 1:
        return True
    names, years = {row.name for row in rows}, {(row.course, row.year) for row in rows}
    return len(names) == 1 and None not in names and len(years) == len(rows)
