"""Staff, their roles, and the groups that they teach."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Literal, NamedTuple, get_args

import sqlalchemy as sa
from pydantic import TypeAdapter, ValidationError

from trustcast import limits
from trustcast.course.options import Address
from trustcast.errors import InputError
from trustcast.store.auth.sessions import digest
from trustcast.store.database import upsert
from trustcast.store.tables import (
    drafts,
    grants,
    launches,
    links,
    removed_users,
    roster,
    sessions,
    staff_identities,
    users,
)

StaffRole = Literal["administrator", "manager", "adviser", "teacher"]
ROLES: tuple[StaffRole, ...] = get_args(StaffRole)  # the widest first
BY_HAND = ""  # the source of what an administrator gave
_ADDRESS: TypeAdapter[str] = TypeAdapter(Address)


class Grant(NamedTuple):
    """Learners that a user may see. An empty `year` or `group` stands for every one."""

    course: str
    year: str = ""
    group: str = ""

    def __str__(self) -> str:
        group = f"group {self.group}" if self.group else "every group"
        return f"{self.course}, {self.year or 'every year'}, {group}"


class User(NamedTuple):
    email: str
    name: str | None
    role: StaffRole
    grants: tuple[Grant, ...] = ()
    sources: Mapping[Grant, str] = {}  # of each stored grant
    role_from_provider: bool = False

    def describe(self, grant: Grant) -> str:
        source = self.sources.get(grant)
        return f"{grant} (from {source})" if source else str(grant)

    def __str__(self) -> str:
        who = f"{self.email} ({self.name})" if self.name else self.email
        taught = (f"  teaches {self.describe(grant)}" for grant in self.grants)
        role = f"{self.role} (from single sign-on)" if self.role_from_provider else self.role
        return "\n".join([f"{who}: {role}", *taught])


def grants_of(course: str, year: str, groups: Sequence[str], every: bool) -> tuple[Grant, ...]:
    """Access to every group must be explicit, so that omitting a group never grants it."""
    if not (course or year or groups or every):
        return ()
    if not course or not all(groups) or bool(groups) == every:
        raise InputError("Name a course, and either some of its groups or every group")
    return tuple(Grant(course, year, group) for group in groups or [""])


def reaches_anyone(db: sa.Connection, grant: Grant) -> bool:
    stated = {column: value for column, value in grant._asdict().items() if value}
    return db.scalar(sa.select(roster.c.learner).filter_by(**stated).limit(1)) is not None


def possible_grants(db: sa.Connection, courses: Collection[str]) -> set[Grant]:
    """Every grant in these courses that reaches somebody."""
    query = sa.select(*roster.c["course", "year", "group"]).where(roster.c.course.in_(courses))
    groups = db.execute(query.distinct())
    return {
        Grant(row.course, year, group)
        for row in groups
        for year in ("", row.year)
        for group in ("", row.group or "")
    }


def address(typed: str) -> str:
    """An e-mail address as it is stored.

    >>> address(" Ada@School.example ")
    'ada@school.example'
    """
    try:
        return _ADDRESS.validate_python(typed.strip().lower()[: limits.NAME_LENGTH])
    except ValidationError:
        raise InputError(f"{typed!r} is not an e-mail address") from None


def add(db: sa.Connection, user: User) -> None:
    """Add a user by hand, or change their role and add to the groups that they teach."""
    stated = {"role": user.role, "manual_role": user.role}
    named = {"name": user.name} if user.name else {}
    insert = upsert(db, users).values(email=user.email, **stated, **named)
    db.execute(insert.on_conflict_do_update(index_elements=["email"], set_=stated | named))
    if db.execute(sa.delete(removed_users).filter_by(digest=digest(user.email))).rowcount:
        db.execute(sa.delete(staff_identities).filter_by(email=user.email))  # it may be another's
    give(db, user.email, user.grants)


def give(db: sa.Connection, email: str, given: Sequence[Grant]) -> None:
    for grant in given:
        insert = upsert(db, grants).values(email=email, source=BY_HAND, **grant._asdict())
        db.execute(insert.on_conflict_do_nothing())


def remove(db: sa.Connection, email: str) -> None:
    """Remove a user by hand. No source brings them back until they are added by hand again."""
    if not delete(db, email):
        raise InputError(f"There is no user {email}")
    db.execute(upsert(db, removed_users).values(digest=digest(email)).on_conflict_do_nothing())
    db.execute(sa.delete(launches).filter_by(email=None, learner=None))  # one may be theirs


def removed(db: sa.Connection, emails: Iterable[str]) -> set[str]:
    """Those of the addresses that were removed by hand."""
    digests = set(db.scalars(sa.select(removed_users.c.digest)))
    return {email for email in emails if digest(email) in digests}


def any_removed_unknown_to(db: sa.Connection, issuer: str) -> bool:
    """Whether someone who was removed by hand has no identity from this issuer to be known by."""
    digests = set(db.scalars(sa.select(removed_users.c.digest)))
    linked = sa.select(staff_identities.c.email).filter_by(issuer=issuer)
    return bool(digests and digests.difference(map(digest, db.scalars(linked))))


def delete(db: sa.Connection, email: str) -> bool:
    """Delete a user, and sign them out everywhere. Returns whether there was one."""
    for table in (links, sessions, launches):
        db.execute(sa.delete(table).where(table.c.email == email))
    db.execute(sa.delete(drafts).filter_by(owner=email))
    return bool(db.execute(sa.delete(users).where(users.c.email == email)).rowcount)


def take_back(db: sa.Connection, email: str, taken: Sequence[Grant]) -> None:
    for grant in taken:
        this = {"email": email, **grant._asdict()}
        if db.execute(sa.delete(grants).filter_by(source=BY_HAND, **this)).rowcount:
            continue
        if source := db.scalar(sa.select(grants.c.source).filter_by(**this).limit(1)):
            raise InputError(f"{email} has {grant} from {source}, which alone can take it back")
        raise InputError(f"{email} was not given {grant}")


def listed(db: sa.Connection, **only: str) -> list[User]:
    taught: defaultdict[str, dict[Grant, str]] = defaultdict(dict)
    stored = sa.select(grants).filter_by(**only).order_by(*grants.c)  # by hand comes first
    for row in db.execute(stored):
        taught[row.email].setdefault(Grant(row.course, row.year, row.group), row.source)
    columns = users.c["email", "name", "role", "manual_role"]
    rows = db.execute(sa.select(*columns).filter_by(**only).order_by(users.c.role, users.c.email))
    return [
        User(email, name, role, tuple(taught[email]), taught[email], role != (manual or "teacher"))
        for email, name, role, manual in rows
    ]
