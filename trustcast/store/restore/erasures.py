"""Erases from a restored store the learners who were erased after its backup."""

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from trustcast.store import formats, tables
from trustcast.store.access_log import lists
from trustcast.store.database import Store, upsert
from trustcast.store.events import blocks
from trustcast.store.events.writer import EventWriter
from trustcast.store.privacy import erasure
from trustcast.store.privacy.tombstones import Tombstones
from trustcast.store.privacy.traces import BY_LEARNER

_KEY = sa.select(tables.secrets).filter_by(name="erasure")


class Erasures:
    """The replaced store knows them only by a keyed hash, so each restored id is tested."""

    def __init__(self, db: sa.Connection) -> None:
        self._tombstones = Tombstones(db)
        self._digests = [row._asdict() for row in db.execute(sa.select(tables.erased))]
        self._key = db.execute(_KEY).first()

    def apply(self, store: Store) -> tuple[int, bool]:
        """Return how many learners were erased again, and whether every hash could be copied."""
        if not self._key:
            return 0, True
        with store.write() as db:
            db.execute(upsert(db, tables.secrets).on_conflict_do_nothing(), self._key._asdict())
            same_key = db.execute(_KEY).one() == self._key
            if same_key and self._digests:
                db.execute(upsert(db, tables.erased).on_conflict_do_nothing(), self._digests)
            learners = [each for each in _learners(db) if each in self._tombstones]
            self._delete_quarantined(db)
        if learners:
            erasure.erase(EventWriter(store), learners, unseen=True)
        return len(learners), same_key

    def _delete_quarantined(self, db: sa.Connection) -> None:
        quarantine = tables.quarantine
        rows = db.execute(
            sa.select(*quarantine.c["id", "payload"]).execution_options(yield_per=200)
        )
        for number in [row.id for row in rows if self._tombstones.named_in(row.payload)]:
            db.execute(sa.delete(quarantine).filter_by(id=number))


def _learners(db: sa.Connection) -> set[str]:
    """Every id in the store, including those whose events were undone."""
    found: set[str | None] = set(lists.every_learner(db))
    for table in BY_LEARNER:
        found.update(db.scalars(sa.select(table.c.learner).distinct()))
    for block in blocks.each(db):
        found.update(_ids(blocks.table_of(block)))
    artifacts = sa.select(*tables.run_artifacts.c["name", "data"])
    for name, data in db.execute(artifacts.execution_options(yield_per=1)):
        found.update(_ids(formats.ARTIFACTS[name].unpack(data, ["learner"])))
    return set(filter(None, found))


def _ids(table: pa.Table) -> list[str | None]:
    if "learner" not in table.column_names:
        return []
    return list(pc.unique(table["learner"].cast(pa.string())).to_pylist())
