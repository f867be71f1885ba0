"""Grants and roles that a named source gives and takes back. It never touches another's."""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

import sqlalchemy as sa

from trustcast.store.auth import users
from trustcast.store.auth.users import Grant, StaffRole
from trustcast.store.database import upsert
from trustcast.store.tables import grants, staff_identities
from trustcast.store.tables import users as staff


class GrantChanges(NamedTuple):
    given: list[tuple[str, Grant]]  # with the user's address
    taken: list[tuple[str, Grant]]


def replace_grants(
    db: sa.Connection,
    source: str,
    wanted: Mapping[str, Iterable[Grant]],
    *,
    only: str | None = None,
    names: Mapping[str, str] | None = None,
) -> GrantChanges:
    """Make `wanted`, by address, all that `source` grants: to everyone, or to the user `only`.

    An unknown address becomes a teacher, unless it was removed by hand. A teacher who was never
    added by hand is removed with their last grant.
    """
    if source == users.BY_HAND:
        raise ValueError("A source needs a name")
    scope = {"source": source} | ({} if only is None else {"email": only})
    stored = sa.select(*grants.c["email", *Grant._fields]).filter_by(**scope)
    before = {(email, Grant(*grant)) for email, *grant in db.execute(stored)}
    allowed = wanted.keys() - users.removed(db, wanted)
    after = {(email, grant) for email in allowed for grant in wanted[email]}
    changes = GrantChanges(sorted(after - before), sorted(before - after))
    if changes.given:
        _add_teachers(db, {email for email, _ in changes.given}, names or {})
        db.execute(upsert(db, grants).on_conflict_do_nothing(), _rows(changes.given, source))
    if changes.taken:
        this = (column == sa.bindparam(column.name) for column in grants.c)
        db.execute(sa.delete(grants).where(*this), _rows(changes.taken, source))
        _remove_if_unused(db, {email for email, _ in changes.taken})
    return changes


def replace_role(db: sa.Connection, email: str, name: str | None, role: StaffRole | None) -> None:
    """Give a user the wider of `role` and the role that they were given by hand."""
    if role and not users.removed(db, [email]):
        _add_teachers(db, [email], {email: name} if name else {})
    manual = db.scalar(sa.select(staff.c.manual_role).filter_by(email=email).with_for_update())
    widest = next((each for each in users.ROLES if each in (role, manual)), "teacher")
    db.execute(sa.update(staff).filter_by(email=email).values(role=widest))
    if role is None:
        _remove_if_unused(db, {email})


def _add_teachers(db: sa.Connection, emails: Collection[str], names: Mapping[str, str]) -> None:
    rows = [{"email": each, "name": names.get(each), "role": "teacher"} for each in sorted(emails)]
    db.execute(upsert(db, staff).on_conflict_do_nothing(), rows)


def _remove_if_unused(db: sa.Connection, emails: set[str]) -> None:
    granted = sa.exists().where(grants.c.email == staff.c.email)
    unused = sa.select(staff.c.email).filter_by(manual_role=None, role="teacher").where(~granted)
    for email in emails.intersection(db.scalars(unused)):
        users.delete(db, email)
        db.execute(sa.delete(staff_identities).filter_by(email=email))


def _rows(pairs: Iterable[tuple[str, Grant]], source: str) -> list[dict[str, str]]:
    return [{"email": email, "source": source, **grant._asdict()} for email, grant in pairs]
