"""Erasing learners from every table, while consumers and weekly runs carry on."""

from collections import Counter
from collections.abc import Collection, Sequence

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from trustcast.errors import InputError
from trustcast.events.batch import YearId
from trustcast.store import formats, tables
from trustcast.store.events import blocks
from trustcast.store.events.writer import EventWriter
from trustcast.store.privacy import tombstones
from trustcast.store.privacy.traces import BY_LEARNER, Packed, Traces
from trustcast.store.schema import of_year


def erase(writer: EventWriter, learners: Collection[str], *, unseen: bool = False) -> Counter[str]:
    """Delete their rows and refuse their events from now on. Returns what went, by table.

    An id that the store has never seen is taken for a slip, and nothing is erased, unless `unseen`.
    """
    with writer.transaction(exclusive=True) as transaction:
        db = transaction.db
        # With every year locked, no run publishes behind the search. One that started before it
        # finds its year rewritten, and starts again.
        db.execute(sa.select(tables.years.c.year).order_by("course", "year").with_for_update())
        eraser = _Eraser(db, learners)
        eraser.run()
        erased = tombstones.Tombstones(db)
        strangers = sorted(each for each in set(learners) - eraser.seen if each not in erased)
        if strangers and not unseen:
            raise InputError(
                f"Nothing was erased: the store holds nothing under {', '.join(strangers)}. "
                "Check the id, or add --unseen to refuse its events all the same."
            )
        for name in {*learners, *eraser.own_addresses()}:
            tombstones.remember(db, name)
    if writer.store.engine.dialect.name == "sqlite":  # its log holds old copies of pages
        with writer.store.engine.connect() as db:
            db.detach()  # writers queue behind this, so it waits only briefly for a long reader
            db.exec_driver_sql("PRAGMA busy_timeout = 5000")
            db.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
    return +eraser.gone


class _Eraser:
    def __init__(self, db: sa.Connection, learners: Collection[str]) -> None:
        self._db, self._traces = db, Traces(db, learners)
        self._years: set[YearId] = set()
        self.gone: Counter[str] = Counter()
        self.seen: set[str] = set()

    def run(self) -> None:
        for block in self._traces.events():
            self._thin_block(block)
        for sheet in self._traces.sheets():
            artifacts = tables.run_artifacts
            key = {column.name: sheet.row._mapping[column] for column in artifacts.primary_key}
            kept = formats.ARTIFACTS[sheet.row.name].pack(self._without(sheet, "sheets"))
            self._db.execute(sa.update(artifacts).filter_by(**key).values(data=kept))
        for name in self._years:
            self._mark_rewritten(name)
        for table in BY_LEARNER:
            delete = sa.delete(table).where(self._traces.in_table(table))
            self._count(table.name, self._db.scalars(delete.returning(table.c.learner)).all())
        for row, learner in self._traces.quarantined():
            self._db.execute(sa.delete(tables.quarantine).filter_by(id=row.id))
            self._count("quarantine", [learner])
        for mail in self._traces.unsent_mail():
            self._db.execute(sa.delete(tables.outbox).filter_by(id=mail.id))
            self.gone["outbox"] += 1

    def own_addresses(self) -> set[str]:
        """Those that nobody else has. A message that cannot be read may name nothing else."""
        emails, roster = self._traces.emails, tables.roster
        for column in (roster.c.email, roster.c.learner):
            emails = emails.difference(
                self._db.scalars(sa.select(column).where(column.in_(emails)))
            )
        return emails

    def _thin_block(self, block: Packed) -> None:
        kept, this = self._without(block, "events"), tables.blocks.c.id == block.row.id
        if kept.num_rows:
            contents = blocks.contents(kept, block.row.part)
            self._db.execute(sa.update(tables.blocks).where(this).values(contents))
        else:
            self._db.execute(sa.delete(tables.blocks).where(this))

    def _without(self, packed: Packed, title: str) -> pa.Table:
        self._years.add(packed.year)
        self._count(title, packed.table["learner"].filter(packed.theirs).to_pylist())
        kept = packed.table.filter(pc.invert(packed.theirs))
        # Spelt out, since a dictionary of ids would still hold theirs.
        place = kept.schema.get_field_index("learner")
        return kept.set_column(place, "learner", kept["learner"].cast(pa.string()))

    def _count(self, title: str, rows: Sequence[str | None]) -> None:
        self.gone[title] += len(rows)
        self.seen.update(filter(None, rows))

    def _mark_rewritten(self, name: YearId) -> None:
        """A realised view that was up to date stays so: published figures are left as they are."""
        years = tables.years
        current = sa.select(years.c.realised_version == years.c.records_version)
        was_current = self._db.scalar(current.where(of_year(years, name)))
        version = blocks.rewriting(self._db, name)
        blocks.recount(self._db, name)
        if was_current:
            self._db.execute(
                sa.update(years).where(of_year(years, name)).values(realised_version=version)
            )
