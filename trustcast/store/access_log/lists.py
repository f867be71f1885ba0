"""The sets of learners that entries are about. Each is stored once, compressed."""

import hashlib
import secrets
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

import msgspec
import sqlalchemy as sa

from trustcast.events.batch import YearId
from trustcast.store.database import lock
from trustcast.store.privacy.tombstones import Tombstones
from trustcast.store.schema import of_year
from trustcast.store.tables import access_lists, access_log

_LOOKED_UP = 5000  # up to this many, a list of one learner is found by its digest
_FEW = 20  # up to this many ids are looked for in a list's bytes, before it is parsed


def year_values(name: YearId | None) -> dict[str, str | None]:
    return dict(zip(YearId._fields, name or (None, None), strict=True))


def save(
    db: sa.Connection, name: YearId | None, learners: Iterable[str], erased: Tombstones
) -> str | None:
    """Return the id of the list of those who are not erased, if there are any."""
    ids = sorted(set(learners))
    if not ids:
        return None
    if found := _find(db, name, ids):  # an erasure would have changed it
        return found
    if len(kept := [each for each in ids if each not in erased] if erased else ids) < len(ids):
        return save(db, name, kept, erased)
    list_id = secrets.token_hex(12)
    db.execute(sa.insert(access_lists), {"id": list_id} | year_values(name) | _packed(ids))
    return list_id


def read(db: sa.Connection, list_ids: Collection[str]) -> dict[str, list[str]]:
    rows = db.execute(sa.select(access_lists).where(access_lists.c.id.in_(list_ids)))
    return {row.id: _unpacked(row.data) for row in rows}


def holding(
    db: sa.Connection, learners: Collection[str], *which: sa.ColumnElement[bool]
) -> Iterator[tuple[str, list[str]]]:
    """Each list that has any of the learners, with all of its ids."""
    wanted = set(learners)
    query = sa.select(*access_lists.c["id", "data"]).where(*which)
    spelt = [msgspec.json.encode(each) for each in wanted] if len(wanted) <= _FEW else None
    if len(wanted) <= _LOOKED_UP:
        alone = access_lists.c.digest.in_([_digest([each]) for each in wanted])
        query = query.where(sa.or_(access_lists.c.size > 1, alone))
    for list_id, data in db.execute(query.execution_options(yield_per=100)):
        text = zlib.decompress(data)
        if spelt is None or any(each in text for each in spelt):
            ids = msgspec.json.decode(text)
            if not wanted.isdisjoint(ids):
                yield list_id, ids


def remove(db: sa.Connection, learners: Collection[str], *which: sa.ColumnElement[bool]) -> int:
    """Take the learners out of every list. Returns how many entries had them; those stay."""
    lock(db, "access lists")
    gone = set(learners)
    rewritten = {
        list_id: _packed([each for each in ids if each not in gone])
        for list_id, ids in holding(db, gone, *which)
    }
    for list_id, values in rewritten.items():
        db.execute(sa.update(access_lists).filter_by(id=list_id).values(values))
    return db.execute(sa.select(sa.func.count()).where(entries_about(rewritten))).scalar_one()


def rename(db: sa.Connection, new_ids: Mapping[str, str]) -> None:
    lock(db, "access lists")
    for list_id, ids in list(holding(db, new_ids)):
        renamed = _packed(sorted({new_ids.get(each, each) for each in ids}))
        db.execute(sa.update(access_lists).filter_by(id=list_id).values(renamed))


def entries_about(list_ids: Iterable[str]) -> sa.ColumnElement[bool]:
    # Written into the statement, since there may be more than a statement can have parameters.
    listed = sa.bindparam(None, list(list_ids), sa.Text, literal_execute=True)
    return access_log.c.list_id.in_(listed)


def forget_year(db: sa.Connection, name: YearId, gone: Collection[str]) -> None:
    """Delete a year's lists, and take the learners who are `gone` out of those of no year."""
    lock(db, "access lists")
    own = sa.select(access_lists.c.id).where(of_year(access_lists, name))
    db.execute(sa.update(access_log).where(access_log.c.list_id.in_(own)).values(list_id=None))
    db.execute(sa.delete(access_lists).where(of_year(access_lists, name)))
    if gone:
        remove(db, gone, access_lists.c.course.is_(None), access_lists.c.year.is_(None))


def every_learner(db: sa.Connection) -> set[str]:
    packed = db.scalars(sa.select(access_lists.c.data).execution_options(yield_per=100))
    return {learner for data in packed for learner in _unpacked(data)}


def _find(db: sa.Connection, name: YearId | None, ids: list[str]) -> str | None:
    same = sa.select(access_lists.c.id).filter_by(digest=_digest(ids), **year_values(name))
    found: str | None = db.scalar(same.limit(1))
    return found


def _digest(ids: list[str]) -> str:
    return hashlib.blake2b(msgspec.json.encode(ids), digest_size=16).hexdigest()


def _packed(ids: list[str]) -> dict[str, Any]:
    data = zlib.compress(msgspec.json.encode(ids))
    return {"size": len(ids), "digest": _digest(ids), "data": data}


def _unpacked(data: bytes) -> list[str]:
    return msgspec.json.decode(zlib.decompress(data), type=list[str])
