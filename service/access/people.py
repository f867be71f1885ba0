"""Who a visitor is, and what that lets them see."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from service.context import Context
from trustcast.events.batch import YearId
from trustcast.store import overview, roster
from trustcast.store.auth import advisees, users
from trustcast.store.auth.sessions import Principal
from trustcast.store.auth.users import Grant, StaffRole
from trustcast.store.database import Connection
from trustcast.store.roster import Enrolment

Role = StaffRole | Literal["learner"]


@dataclass(frozen=True)
class Person:
    name: str
    role: Role
    email: str | None = None
    grants: tuple[Grant, ...] = ()
    enrolments: tuple[Enrolment, ...] = ()  # in the courses that have the learner's page on
    advises: bool = False  # whether they have learners of their own, across courses

    @property
    def manages(self) -> bool:
        return self.role in ("administrator", "manager")

    @property
    def signature(self) -> str:
        """What their notes are signed with."""
        return self.email or self.name

    @property
    def key(self) -> str:
        """What their drafts are kept under. A learner's address may pass to someone else."""
        if self.role == "learner":
            return f"learner {min(own.learner for own in self.enrolments)}"
        return self.signature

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

    def visible_groups(self, name: YearId) -> set[str] | None:
        """As `groups`, but None where they may see every group."""
        return None if "" in (groups := self.groups(name)) else groups

    def teaches_group(self, name: YearId, group: str | None) -> bool:
        return not self.groups(name).isdisjoint(("", group))


def identify(db: Connection, context: Context, principal: Principal) -> Person | None:
    """The person behind a link or a session, unless there is nothing that they may see."""
    found = _enrolments(db, principal)
    enrolments = tuple(each for each in found if context.learner_page(db, each.year.course))
    for user in users.listed(db, email=principal.email) if principal.email else []:
        name, advises = user.name or user.email, advisees.advises(db, user)
        return Person(name, user.role, user.email, user.grants, enrolments, advises=advises)
    if not enrolments:
        return None
    return Person(found[-1].name or found[-1].learner, "learner", principal.email, (), enrolments)


def _enrolments(db: Connection, principal: Principal) -> list[Enrolment]:
    if principal.learner:
        return roster.with_id(db, principal.learner)
    found = roster.with_address(db, principal.email) if principal.email else []
    if not found or _one_person(found):
        return found
    courses = overview.Selection(courses={each.year.course for each in found})
    holder = _present(found, overview.years(db, courses))
    if not _one_person(holder):
        return []
    return [each for each in found if each in holder or _one_person([*holder, each])]


def clashes(db: Connection, context: Context) -> dict[str, list[str]]:
    """The addresses that open no page because learners share them now, with those learners' ids."""
    years, found = overview.years(db), {}
    with_page = {course for course in overview.courses(db) if context.learner_page(db, course)}
    for email, enrolments in roster.shared_addresses(db).items():
        present = _present(enrolments, years)
        if any(each.year.course in with_page for each in present) and not _one_person(present):
            found[email] = sorted({each.learner for each in present})
    return found


def _present(
    enrolments: Sequence[Enrolment], years: Mapping[YearId, overview.YearState]
) -> list[Enrolment]:
    """Those in the years that have yet to end or, failing that, yet to close."""
    for past in (("history", "closed", "closing"), ("history", "closed")):
        if found := [each for each in enrolments if years[each.year].phase not in past]:
            return found
    return []


def _one_person(enrolments: Sequence[Enrolment]) -> bool:
    """An address that siblings share opens no page. One person may have an id in each course."""
    if len({each.learner for each in enrolments}) == 1:
        return True
    names, years = {each.name for each in enrolments}, {each.year for each in enrolments}
    return len(names) == 1 and None not in names and len(years) == len(enrolments)
