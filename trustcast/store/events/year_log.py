"""A year's stored rows in the order offered, with which of them count and which imports hold them.

A row that an import repeats exactly is not stored again. The import notes it in a bitmap over the
year's imported rows, so the row outlives an undo of the import that first brought it.
"""

from collections.abc import Iterator
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import sqlalchemy as sa

from trustcast.arrays import Flags, Ints, Keys
from trustcast.events import repeats
from trustcast.events.batch import YearId
from trustcast.events.ids import KeySet
from trustcast.store import tables
from trustcast.store.events import blocks
from trustcast.store.schema import of_year


class Matches(NamedTuple):
    """Stored rows, in the order in which a stream or a standing import first offered them."""

    rows: Ints
    fingerprints: repeats.Fingerprints
    imported: Flags


class YearLog:
    """Its arrays have a value for each stored row. The caller holds the year's lock."""

    def __init__(self, db: sa.Connection, name: YearId) -> None:
        self._db, self._name = db, name
        columns = [column for column in tables.blocks.c if column.name != "data"]
        listed = sa.select(*columns).where(of_year(tables.blocks, name)).order_by("version", "id")
        self._blocks = db.execute(listed).all()
        self._sizes = np.array([block.size for block in self._blocks], np.int64)
        self._ends = self._sizes.cumsum()
        self.active = np.concatenate([np.empty(0, bool), *map(blocks.active_rows, self._blocks)])
        self.imported = self._by_block([block.import_id is not None for block in self._blocks])

    @cached_property
    def keys(self) -> Keys:
        """Zero for the daily counts of a sealed year, which have no id."""
        stored = (block.key_bytes or bytes(8 * block.size) for block in self._blocks)
        return blocks.keys_of(b"".join(stored))

    def matching(self, keys: Keys) -> Matches:
        """Every stored row that has one of these ids."""
        wanted = KeySet(keys).contains(self.keys) if self._blocks else self.active
        rows, prints = np.flatnonzero(wanted), repeats.fingerprints(self.tables(wanted))
        order = np.argsort(self._offered_at(rows), kind="stable")
        return Matches(rows[order], prints[order], self.imported[rows[order]])

    def tables(self, wanted: Flags) -> Iterator[pa.Table]:
        """Some rows, block by block."""
        for block, rows in self._slices():
            if wanted[rows].any():
                yield self._table(block).filter(wanted[rows])

    def rows_of_block(self, block_id: int) -> slice:
        return self._slice_by_id[block_id]

    def held_by(self, import_id: int) -> Flags:
        """The rows that an import brought or repeated."""
        own = (each for each in self._offers if each.import_id == import_id)
        return reduce(np.logical_or, map(self._held_in, own), np.zeros_like(self.active))

    def holders(self, rows: Ints) -> set[int]:
        """The standing imports that brought or repeated any of these rows."""
        return {offer.import_id for offer in self._offers if self._held_in(offer)[rows].any()}

    def held_without(self, import_id: int) -> Flags:
        """The rows that a stream or any other standing import holds."""
        held = ~self.imported
        for offer in self._offers:
            if offer.import_id != import_id:
                held |= self._held_in(offer)
        return held

    def note_offer(self, import_id: int, version: int, repeated_rows: Ints) -> None:
        repeated = np.zeros_like(self.active)
        repeated[repeated_rows] = True
        offer = {"import_id": import_id, "version": version, "repeats": self._bitmap(repeated)}
        self._db.execute(sa.insert(tables.import_offers).values(self._name._asdict() | offer))

    def set_active(self, rows: Ints, active: Flags) -> Flags:
        """Say which of some rows count. Returns, over all rows, those that changed."""
        changed = np.zeros_like(self.active)
        changed[rows] = self.active[rows] != active
        self.active ^= changed
        for block, part in self._slices():
            if changed[part].any():
                self._update(block, blocks.activity(self.active[part]))
        return changed

    def remove(self, gone: Flags) -> "YearLog":
        """Delete rows, and return the log without them."""
        for block, rows in self._slices():
            kept = ~gone[rows]
            if not kept.any():
                self._db.execute(sa.delete(tables.blocks).filter_by(id=block.id))
            elif not kept.all():
                table, active = self._table(block).filter(kept), self.active[rows][kept]
                self._update(block, blocks.contents(table, block.part, active))
        offers = tables.import_offers
        for offer in self._offers:
            if offer.repeats:
                bitmap = blocks.pack_flags(self._repeats(offer)[self.imported & ~gone])
                this = (of_year(offers, self._name), offers.c.version == offer.version)
                self._db.execute(sa.update(offers).where(*this).values(repeats=bitmap))
        return YearLog(self._db, self._name)

    def resolve_again(self, keys: Keys) -> Flags:
        """Decide afresh which row counts for these ids. Returns the rows that changed."""
        inactive = self.keys[~self.active]
        found = self.matching(inactive[KeySet(keys).contains(inactive)])
        return self.set_active(
            found.rows, repeats.resolve(found.fingerprints, found.imported).active
        )

    @cached_property
    def _offers(self) -> list[sa.Row[Any]]:
        offers = tables.import_offers
        listed = sa.select(offers).where(of_year(offers, self._name)).order_by("version")
        return list(self._db.execute(listed))

    @cached_property
    def _slice_by_id(self) -> dict[int, slice]:
        return {block.id: rows for block, rows in self._slices()}

    def _offered_at(self, rows: Ints) -> Ints:
        """The version that stored each row or, if that import is undone, first repeated it."""
        stored = np.array([block.version for block in self._blocks], np.int64)
        versions = stored[self._ends.searchsorted(rows, "right")]
        orphans = self.imported[rows] & ~np.isin(versions, [each.version for each in self._offers])
        for offer in self._offers[::-1] if orphans.any() else ():
            versions[orphans & self._repeats(offer)[rows]] = offer.version
        return versions

    def _held_in(self, offer: sa.Row[Any]) -> Flags:
        own = self._by_block([block.version == offer.version for block in self._blocks])
        return own | self._repeats(offer)

    def _repeats(self, offer: sa.Row[Any]) -> Flags:
        repeated = np.zeros_like(self.active)
        repeated[self.imported] = blocks.unpack_flags(offer.repeats, int(self.imported.sum()))
        return repeated

    def _bitmap(self, rows: Flags) -> bytes:
        return blocks.pack_flags(rows[self.imported])

    def _by_block(self, flags: list[bool]) -> Flags:
        return np.repeat(np.array(flags, bool), self._sizes)

    def _slices(self) -> Iterator[tuple[sa.Row[Any], slice]]:
        for block, end in zip(self._blocks, self._ends.tolist(), strict=True):
            yield block, slice(end - block.size, end)

    def _table(self, block: sa.Row[Any]) -> pa.Table:
        return blocks.table_of(
            self._db.execute(sa.select(tables.blocks).filter_by(id=block.id)).one()
        )

    def _update(self, block: sa.Row[Any], values: dict[str, Any]) -> None:
        self._db.execute(sa.update(tables.blocks).filter_by(id=block.id).values(values))
