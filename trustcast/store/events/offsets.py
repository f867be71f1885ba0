"""How far each partition of the topic has been stored. The store, not Kafka, is the authority."""

from collections.abc import Mapping

import sqlalchemy as sa

from trustcast.store.database import upsert
from trustcast.store.tables import offsets

Watermarks = Mapping[int, tuple[int, int]]  # for each partition, its first offset and its end


class TopicWatermarks(dict[int, tuple[int, int]]):
    """Watermarks with the topic's id, which changes when a topic is deleted and recreated."""

    def __init__(self, topic_id: str | None, partitions: Watermarks) -> None:
        super().__init__(partitions)
        self.topic_id = topic_id  # brokers before Kafka 2.8 give none


class MovedError(Exception):
    """Another process has changed this partition's position since this one last read it."""


def positions(db: sa.Connection, topic: str) -> dict[int, int]:
    query = sa.select(offsets.c.partition, offsets.c.position)
    return dict(db.execute(query.where(offsets.c.topic == topic, offsets.c.followed)).all())


def note(db: sa.Connection, topic: str, watermarks: Watermarks) -> None:
    """Record where all of the topic's partitions end, and stop following any other.

    A new partition, and each one of a recreated topic, is to be read from its first offset.
    """
    topic_id = watermarks.topic_id if isinstance(watermarks, TopicWatermarks) else None
    stored = db.execute(sa.select(offsets).order_by("topic", "partition").with_for_update()).all()
    own = [row for row in stored if row.topic == topic]
    rows = [
        {"partition": partition, "position": first, "end_offset": end, "lost": 0}
        for partition, (first, end) in sorted(watermarks.items())
    ]
    if rows and topic_id and any(row.topic_id not in (None, topic_id) for row in own):
        rows[0]["lost"] = sum(row.lost + max(row.end_offset - row.position, 0) for row in own)
        for row in rows:
            row["lost"] += row["position"]
        db.execute(sa.delete(offsets).where(offsets.c.topic == topic))
    followed = sa.and_(offsets.c.topic == topic, offsets.c.partition.in_(list(watermarks)))
    db.execute(sa.update(offsets).where(offsets.c.followed != followed).values(followed=followed))
    if rows:
        insert = upsert(db, offsets).values(topic=topic, topic_id=topic_id)
        ends = {"end_offset": insert.excluded.end_offset}
        db.execute(
            insert.on_conflict_do_update(index_elements=offsets.primary_key, set_=ends), rows
        )


def identify(db: sa.Connection, topic: str, watermarks: TopicWatermarks, *, rewind: bool) -> None:
    """Give the topic's id to positions that were stored without one.

    `rewind` if they may be those of an earlier topic of the same name.
    """
    unidentified = sa.update(offsets).where(offsets.c.topic == topic, offsets.c.topic_id.is_(None))
    if rewind:
        for partition, (first, _) in sorted(watermarks.items()):
            db.execute(unidentified.where(offsets.c.partition == partition).values(position=first))
        gone = unidentified.where(offsets.c.partition.not_in(list(watermarks)))
        db.execute(gone.values(position=0, end_offset=0))
    db.execute(unidentified.values(topic_id=watermarks.topic_id))


def move(
    db: sa.Connection,
    topic: str,
    partition: int,
    old: int,
    new: int,
    *,
    end: int,
    lost: int = 0,
    topic_id: str | None = None,
) -> None:
    """Compare and set."""
    this = [offsets.c.topic == topic, offsets.c.partition == partition, offsets.c.position == old]
    this += [offsets.c.topic_id == topic_id] if topic_id else []
    moved = {"position": new, "end_offset": max(end, new), "lost": offsets.c.lost + lost}
    if not db.execute(sa.update(offsets).where(*this).values(moved | {"followed": True})).rowcount:
        raise MovedError


def reached(db: sa.Connection, ends: Mapping[str, Mapping[str, int]]) -> bool:
    """Whether all that still exists before these offsets, by topic and partition, is stored."""
    return all(
        row.position >= min(ends.get(row.topic, {}).get(str(row.partition), 0), row.end_offset)
        for row in db.execute(sa.select(offsets).where(offsets.c.followed))
    )


def has_read(db: sa.Connection, topic: str, watermarks: TopicWatermarks) -> bool:
    """Whether the store holds every message within these watermarks."""
    this = sa.select(offsets.c.partition, offsets.c.position).where(offsets.c.topic == topic)
    same_id = offsets.c.topic_id.is_(None) | (offsets.c.topic_id == watermarks.topic_id)
    stored = dict(db.execute(this.where(same_id)).all())
    return all(max(stored.get(p, 0), first) >= end for p, (first, end) in watermarks.items())
