"""Learners who were erased, known only by a keyed hash, so that their events are refused."""

import re

import msgspec
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from trustcast.arrays import Flags
from trustcast.errors import StoreUnavailableError
from trustcast.events.values import truths
from trustcast.store import secrets, tables
from trustcast.store.database import lock, upsert

_WORDS = re.compile(r'"([^"]{1,512})"|([\w.@+-]{1,512})')


class ConcurrentErasureError(StoreUnavailableError):
    """A learner was erased during a write, which may hold their data and must be done again."""


class Tombstones:
    def __init__(self, db: sa.Connection) -> None:
        self._digests = set(db.scalars(sa.select(tables.erased.c.digest)))
        self._key = secrets.key(db, "erasure") if self._digests else b""
        self._added: set[str] = set()

    def __bool__(self) -> bool:
        return bool(self._digests)

    def __contains__(self, learner: str) -> bool:
        return bool(self._digests) and secrets.digest(self._key, learner) in self._digests

    def add(self, *texts: str) -> None:
        """More that is known of someone who is erased already. `confirm` stores it."""
        self._added |= {secrets.digest(self._key, text) for text in texts} - self._digests
        self._digests |= self._added

    def confirm(self, db: sa.Connection) -> None:
        """Call this last in a write. No erasure then starts until the write has ended."""
        lock(db, "erasure", shared=not self._added)
        if self._added:
            rows = [{"digest": digest} for digest in self._added]
            db.execute(upsert(db, tables.erased).on_conflict_do_nothing(), rows)
        if db.scalar(sa.select(sa.func.count()).select_from(tables.erased)) != len(self._digests):
            raise ConcurrentErasureError("a learner was erased meanwhile, and nothing was stored")

    def rows_in(self, events: pa.Table) -> Flags:
        """Which events are about an erased learner."""
        learners = events["learner"].cast(pa.string())
        erased = [each for each in pc.unique(learners).drop_null().to_pylist() if each in self]
        return truths(pc.is_in(learners, pa.array(erased, pa.string())))

    def named_in(self, payload: bytes) -> bool:
        if not self._digests:
            return False
        stated = stated_learner(payload)
        return any(word in self for word in ([stated] if stated else words(payload)))


class _Event(msgspec.Struct):
    learner: str | int


def stated_learner(payload: bytes) -> str | None:
    """Whose it is, if a refused message is one event that says so."""
    try:
        return str(msgspec.json.decode(payload, type=_Event).learner).strip()
    except (ValueError, RecursionError):
        return None


def words(payload: bytes) -> set[str]:
    """Whatever might be a learner's id in a message that could not be read."""
    return {quoted or bare for quoted, bare in _WORDS.findall(payload.decode(errors="replace"))}


def remember(db: sa.Connection, learner: str) -> None:
    lock(db, "erasure")
    digest = secrets.digest(secrets.key(db, "erasure"), learner)
    db.execute(upsert(db, tables.erased).values(digest=digest).on_conflict_do_nothing())
