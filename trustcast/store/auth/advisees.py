"""Advisers' own learners. A learner is known by the same id in every course."""

from collections import defaultdict
from collections.abc import Collection

import sqlalchemy as sa

from trustcast import clock
from trustcast.errors import InputError
from trustcast.events.batch import YearId
from trustcast.store.auth.users import StaffRole, User
from trustcast.store.database import upsert
from trustcast.store.facts.parts import chunks
from trustcast.store.schema import same
from trustcast.store.tables import advisees, roster, users, years

ROLES: tuple[StaffRole, ...] = ("manager", "adviser")  # those that may have learners of their own


def identify(db: sa.Connection, names: Collection[str]) -> dict[str, set[str]]:
    """The ids that each id or e-mail address stands for. An id comes before an address."""
    found: dict[str, set[str]] = {}
    for some in chunks(names):
        by_address = defaultdict(set)
        addressed = roster.c.email.in_([name.lower() for name in some])
        for email, learner in db.execute(sa.select(*roster.c["email", "learner"]).where(addressed)):
            by_address[email].add(learner)
        ids = set(db.scalars(sa.select(roster.c.learner).where(roster.c.learner.in_(some))))
        found |= {name: {name} if name in ids else by_address[name.lower()] for name in some}
    return found


def the_learner(name: str, ids: Collection[str]) -> str:
    """From what `identify` gave for a name."""
    if not ids:
        raise InputError(f"No learner has the id or address {name!r}")
    if len(ids) > 1:
        raise InputError(f"{name} is the address of {', '.join(sorted(ids))}: give an id instead")
    return min(ids)


def give(db: sa.Connection, email: str, learners: Collection[str]) -> None:
    """A learner who was erased meanwhile is left out."""
    role = db.scalar(sa.select(users.c.role).filter_by(email=email))
    if role not in ROLES:
        found = f"has the role “{role}”" if role else "is not a user"
        raise InputError(f"{email} {found}. Only an adviser or a manager can be given learners")
    for some in chunks(learners):
        enrolled = sa.select(roster.c.learner).where(roster.c.learner.in_(some))
        ids = set(db.scalars(enrolled.with_for_update(read=True)))
        if rows := [{"email": email, "learner": learner} for learner in ids]:
            db.execute(upsert(db, advisees).on_conflict_do_nothing(), rows)


def take_back(db: sa.Connection, email: str, learners: Collection[str]) -> None:
    for some in chunks(learners):
        db.execute(sa.delete(advisees).filter_by(email=email).where(advisees.c.learner.in_(some)))


def pairs(db: sa.Connection, **only: str) -> dict[str, set[str]]:
    """Each adviser's learners. `only` takes an `email` or a `learner`."""
    found = defaultdict(set)
    for email, learner in db.execute(sa.select(advisees).filter_by(**only).where(_advising())):
        found[email].add(learner)
    return found


def advises(db: sa.Connection, user: User) -> bool:
    """Any adviser does, and a manager who has been given learners."""
    if user.role != "manager":
        return user.role == "adviser"
    return bool(db.scalar(sa.exists().where(advisees.c.email == user.email).select()))


def in_running_years(db: sa.Connection) -> dict[YearId, dict[str, list[str]]]:
    """For each running year, its learners' advisers."""
    query = (
        sa.select(roster.c.course, roster.c.year, roster.c.learner, advisees.c.email)
        .join(advisees, same(advisees, roster, "learner"))
        .join(years, same(years, roster, "course", "year"))
        .where(years.c.ends_at > clock.now(), _advising())
    )
    found: defaultdict[tuple[str, str], dict[str, list[str]]] = defaultdict(dict)
    rows = db.execute(query.order_by(*advisees.c["learner", "email"])).all()
    for course, year, learner, email in rows:
        found[course, year].setdefault(learner, []).append(email)
    return defaultdict(dict, {YearId(*name): own for name, own in found.items()})


def _advising() -> sa.ColumnElement[bool]:
    return advisees.c.email.in_(sa.select(users.c.email).where(users.c.role.in_(ROLES)))
