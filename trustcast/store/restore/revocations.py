"""Access and consent that a backup has and the store that it replaces no longer had."""

import hashlib
from typing import Any

import sqlalchemy as sa

from trustcast.store import tables
from trustcast.store.auth.users import ROLES

# What can be taken back by deleting a row: its name in a report, and the columns that identify it.
_REVOCABLE = {
    "API tokens": tables.tokens.c["digest",],
    "grants of groups": tables.grants.c["email", "course", "year", "group", "source"],
    "advisers’ learners": tables.advisees.c["email", "learner"],
    "users": tables.users.c["email",],
    "sessions": tables.sessions.c["digest",],
    "launches": tables.launches.c["digest", "course", "year"],
    "sign-ins under way": tables.sign_in_attempts.c["digest",],
    "identities of staff": tables.staff_identities.c["issuer", "subject", "email"],
    "identities of learners": tables.learner_identities.c["issuer", "subject", "learner"],
    "links of platforms' courses": tables.platform_courses.c[
        "issuer", "client_id", "platform_course", "course", "year"
    ],
    "sign-in links": tables.links.c["digest",],
    "consents": tables.consents.c["course", "year", "learner", "at"],
    "studies": tables.studies.c["id", "started_at"],
    "study participants": tables.participants.c["study", "learner", "pseudonym"],
}


class Revocations:
    """Read from the store that is replaced, and applied to the restored one."""

    def __init__(self, db: sa.Connection) -> None:
        self._present = {digest for kind in _REVOCABLE for digest in _rows(db, kind)}
        self._lost = _lost(db)
        self._roles = db.execute(sa.select(*tables.users.c["email", "role", "manual_role"])).all()
        self._removed = set(db.scalars(sa.select(tables.removed_users.c.digest)))

    def apply(self, db: sa.Connection) -> dict[str, int]:
        """Return how many of each kind were taken back."""
        # A loss that the backup also knows of came before it, so the row was added again since.
        not_revoked = self._present | (self._lost - _lost(db))
        restored, counts = set[str](), {}
        for kind, columns in _REVOCABLE.items():
            rows = _rows(db, kind)
            restored |= rows.keys()
            revoked = [row for digest, row in rows.items() if digest not in not_revoked]
            for row in revoked:
                db.execute(sa.delete(columns[0].table).filter_by(**row))
            counts[kind] = len(revoked)
        _delete_answers_without_consent(db)
        db.execute(sa.delete(tables.removed_users))
        for digest in self._removed:
            db.execute(sa.insert(tables.removed_users).values(digest=digest))
        db.execute(sa.delete(tables.restore_losses))
        if lost := (self._present | self._lost) - restored:
            db.execute(sa.insert(tables.restore_losses), [{"digest": each} for each in lost])
        return counts | {"wider roles": self._narrow_roles(db)}

    def _narrow_roles(self, db: sa.Connection) -> int:
        users, count = tables.users, 0
        for email, role, manual_role in self._roles:
            wider = users.c.manual_role.in_(ROLES[: ROLES.index(manual_role or ROLES[-1])])
            narrow = sa.update(users).where(users.c.email == email, wider)
            db.execute(narrow.values(manual_role=manual_role))
            wider = users.c.role.in_(ROLES[: ROLES.index(role)])
            narrow = sa.update(users).where(users.c.email == email, wider).values(role=role)
            count += db.execute(narrow).rowcount
        return count


def _rows(db: sa.Connection, kind: str) -> dict[str, dict[str, Any]]:
    """Each row's identifying values, by their hash."""
    rows = db.execute(sa.select(*_REVOCABLE[kind]))
    return {hashlib.sha256(repr((kind, *row)).encode()).hexdigest(): row._asdict() for row in rows}


def _lost(db: sa.Connection) -> set[str]:
    return set(db.scalars(sa.select(tables.restore_losses.c.digest)))


def _delete_answers_without_consent(db: sa.Connection) -> None:
    answers, participants = tables.answers.c, tables.participants.c
    own = (participants.study == answers.study, participants.learner == answers.learner)
    db.execute(sa.delete(tables.answers).where(~sa.exists().where(*own)))
