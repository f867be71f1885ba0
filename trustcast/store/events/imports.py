"""An import is one transaction, and can be taken back whole."""

from collections.abc import Iterable

import sqlalchemy as sa

from trustcast import clock
from trustcast.errors import InputError
from trustcast.events.batch import Batch, Events, YearId
from trustcast.store import tables
from trustcast.store.events import blocks
from trustcast.store.events.writer import EventWriter, IngestResult, Transaction
from trustcast.store.schema import of_year


class _RehearsalOver(Exception):
    pass


def run(
    writer: EventWriter, batches: Iterable[Batch], sources: str, *, dry_run: bool = False
) -> tuple[int | None, IngestResult]:
    """Store all of the batches or, if reading them fails, nothing. Returns the import's number."""
    try:
        with writer.transaction(exclusive=True) as transaction:
            begun = sa.insert(tables.imports).values(at=clock.now(), sources=sources)
            transaction.import_id = transaction.db.scalar(begun.returning(tables.imports.c.id))
            for batch in batches:
                transaction.append(batch)
            if dry_run:
                raise _RehearsalOver
            this = tables.imports.c.id == transaction.import_id
            transaction.db.execute(
                sa.update(tables.imports).where(this).values(stored=transaction.result.stored)
            )
    except _RehearsalOver:
        return None, transaction.result
    return transaction.import_id, transaction.result


def undo(writer: EventWriter, number: int | None = None) -> tuple[int, int]:
    """Take back an import, by default the last. Returns its number and how many events went.

    What a later import or a stream brought too, and was then counted as repeated, now counts.
    """
    imports, held = tables.imports, tables.blocks
    with writer.transaction(exclusive=True) as transaction:
        db = transaction.db
        standing = sa.select(sa.func.max(imports.c.id)).where(imports.c.undone_at.is_(None))
        found = db.scalar(standing if number is None else standing.where(imports.c.id == number))
        if found is None:
            raise InputError("There is no such import to undo; `trustcast status` lists them")
        touched = sa.select(*held.c["course", "year"]).where(held.c.import_id == found).distinct()
        gone = sum(
            _take_back(transaction, YearId(*row), found) for row in sorted(db.execute(touched))
        )
        db.execute(sa.delete(tables.quarantine).where(tables.quarantine.c.import_id == found))
        db.execute(sa.update(imports).where(imports.c.id == found).values(undone_at=clock.now()))
        transaction.result = IngestResult()  # nothing new was offered
    return found, gone


def _take_back(transaction: Transaction, name: YearId, number: int) -> int:
    db, held = transaction.db, tables.blocks
    size = sa.select(tables.years.c.events).where(of_year(tables.years, name))
    before, sealed = db.execute(size.add_columns(tables.years.c.sealed)).one()
    if sealed:
        raise InputError(
            f"Import {number} cannot be undone: {' '.join(name)} closed long ago and is sealed. "
            "To stop learning from that year, name it in the setting `leave_out`."
        )
    blocks.rewriting(db, name)
    db.execute(sa.delete(held).where(of_year(held, name), held.c.import_id == number))
    for duplicates in blocks.each(db, of_year(held, name), held.c.duplicates):
        db.execute(sa.delete(held).where(held.c.id == duplicates.id))
        transaction.import_id = duplicates.import_id
        transaction.append(Batch({name: Events(**{duplicates.part: blocks.table_of(duplicates)})}))
    blocks.recount(db, name)
    return int(before - db.execute(size).scalar_one())
