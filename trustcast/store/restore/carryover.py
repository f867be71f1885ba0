"""What a restore takes from the store that it replaces."""

from collections.abc import Callable, Iterator
from typing import TypeVar

import sqlalchemy as sa

from trustcast.errors import InputError, StoreUnavailableError
from trustcast.store import tables
from trustcast.store.database import Store
from trustcast.store.restore.access_log import AccessHistory
from trustcast.store.restore.anonymised_years import AnonymisedYears
from trustcast.store.restore.erasures import Erasures
from trustcast.store.restore.mail import MailHistory
from trustcast.store.restore.revocations import Revocations

Part = TypeVar("Part")


class Carryover:
    """Each part is read on its own, so that a damaged table costs only that part."""

    def __init__(self, url: str) -> None:
        self._problem = ""
        self._store: Store | None = None
        try:
            self._store = Store(url, create=False)
        except InputError as error:
            self._problem = str(error).partition(". ")[0]
        self._years = self._read(_year_identities)
        self._revocations = self._read(Revocations)
        self._erasures = self._read(Erasures)
        self._mail = self._read(MailHistory)
        self._access = self._read(AccessHistory)
        self._anonymised = self._read(AnonymisedYears)
        self._imports = self._read(_standing_imports) or []
        if self._store:
            self._store.engine.dispose()

    def _read(self, part: Callable[[sa.Connection], Part]) -> Part | None:
        if self._store is None:
            return None
        try:
            with self._store.read() as db:
                return part(db)
        except (sa.exc.DatabaseError, StoreUnavailableError) as error:
            self._problem = f"The replaced store is damaged: {getattr(error, 'orig', error)}"
            return None

    def apply(self, restored: Store) -> list[str]:
        """Return a report of what was carried over, and of what was not."""
        with restored.read() as db:
            years, imports = _year_identities(db), _standing_imports(db)
            in_use = any(db.scalar(sa.exists(t).select()) for t in (tables.users, tables.tokens))
        if self._years and not (years or in_use):
            raise InputError("The backup is of an empty store")
        if years and self._years is not None and not years & self._years:
            # Such as the empty store of a service that started after the real one was lost.
            self._problem = "The replaced store is not a later state of the backup"
            self._revocations = self._mail = self._anonymised = None
        logged = list(self._carry_log(restored))  # first, since erasures apply to it too
        lines = [*self._revoke(restored), *self._erase(restored), *self._carry_mail(restored)]
        lines += [*logged, *self._anonymise(restored)]
        lines += [f"Not in the backup: {each}" for each in self._imports if each not in imports]
        return [f"{self._problem}.", *lines] if self._problem else lines

    def _revoke(self, restored: Store) -> Iterator[str]:
        if self._revocations is None:
            yield (
                "Not carried over: revocations. Tokens, users, grants, sessions and consents are "
                "as in the backup: check `trustcast token list` and `trustcast user list`."
            )
            return
        with restored.write() as db:
            counts = self._revocations.apply(db)
        revoked = ", ".join(f"{kind} {count:,}" for kind, count in counts.items() if count)
        yield f"Revoked again: {revoked or 'nothing'}."

    def _erase(self, restored: Store) -> Iterator[str]:
        count, complete = self._erasures.apply(restored) if self._erasures else (0, False)
        if self._erasures:
            yield f"Learners erased again: {count:,}."
        if not complete or self._revocations is None:
            yield "Not every erasure may be carried over: repeat those that came after the backup."

    def _carry_log(self, restored: Store) -> Iterator[str]:
        if self._access is None:
            yield "Not carried over: the access log's entries since the backup."
            return
        with restored.write() as db:
            self._access.apply(db)

    def _anonymise(self, restored: Store) -> Iterator[str]:
        if self._anonymised is None:
            yield "Not carried over: which years were anonymised. Run `trustcast retention`."
        elif names := self._anonymised.apply(restored):
            yield f"Years anonymised again: {len(names):,}."

    def _carry_mail(self, restored: Store) -> Iterator[str]:
        if self._mail is None:
            yield "Not carried over: what was mailed. Alerts since the backup may be sent again."
            return
        with restored.write() as db:
            self._mail.apply(db)
        yield "E-mails and alerts that have been sent will not be sent again."


def _standing_imports(db: sa.Connection) -> list[str]:
    rows = db.execute(sa.select(tables.imports).filter_by(undone_at=None).order_by("id"))
    return [f"import {row.id}, {row.at:%Y-%m-%d %H:%M} UTC, of {row.sources}" for row in rows]


def _year_identities(db: sa.Connection) -> set[tuple[object, ...]]:
    """A store and its backups agree on the moment at which a year was first stored."""
    rows = db.execute(sa.select(*tables.years.c["course", "year", "first_stored"]))
    return {tuple(row) for row in rows}
