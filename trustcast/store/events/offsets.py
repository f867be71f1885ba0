"""How far each partition of the topic has been stored. The store, not Kafka, is the authority."""

from collections.abc import Mapping

import sqlalchemy as sa

from trustcast.store.database import upsert
from trustcast.store.tables import offsets

Watermarks = Mapping[int, tuple[int, int]]  # for each partition, its first offset and its end


class MovedError(Exception):
    """Another consumer has stored part of this partition since this one last looked."""


def positions(db: sa.Connection, topic: str) -> dict[int, int]:
    held = sa.select(offsets.c.partition, offsets.c.position).where(offsets.c.topic == topic)
    return dict(db.execute(held).all())


def note(db: sa.Connection, topic: str, watermarks: Watermarks) -> None:
    """Record where partitions end. One that is new is to be read from its first offset."""
    rows = [
        {"topic": topic, "partition": partition, "position": first, "end_offset": end}
        for partition, (first, end) in sorted(watermarks.items())
    ]
    if rows:
        insert = upsert(db, offsets)
        ends = {"end_offset": insert.excluded.end_offset}
        db.execute(
            insert.on_conflict_do_update(index_elements=offsets.primary_key, set_=ends), rows
        )


def move(
    db: sa.Connection, topic: str, partition: int, old: int, new: int, *, end: int, lost: int = 0
) -> None:
    """Compare and set."""
    this = (offsets.c.topic == topic, offsets.c.partition == partition, offsets.c.position == old)
    moved = {"position": new, "end_offset": max(end, new), "lost": offsets.c.lost + lost}
    if not db.execute(sa.update(offsets).where(*this).values(moved)).rowcount:
        raise MovedError


def reached(db: sa.Connection, ends: Mapping[str, Mapping[str, int]]) -> bool:
    """Whether everything before these offsets, by topic and partition, is stored."""
    return all(
        row.position >= min(ends.get(row.topic, {}).get(str(row.partition), 0), row.end_offset)
        for row in db.execute(sa.select(offsets))
    )
