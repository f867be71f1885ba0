"""Batches set aside, so that an import is parsed before it takes any lock."""

import mmap
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import IO, TypeAlias

import pyarrow as pa

from trustcast.events.batch import Batch, Events, LoggedAccount, Refusal, YearId

MEMORY_BYTES = 2**28  # tables beyond this are written to a temporary file, and mapped back
_Held: TypeAlias = pa.Table | slice


class Spool:
    def __init__(self, batches: Iterable[Batch], memory_bytes: int = MEMORY_BYTES) -> None:
        self._room = memory_bytes
        self.accounts: list[LoggedAccount] = []
        self._ignored: Counter[str] = Counter()
        self._refused: list[_Held] = []
        self._years: defaultdict[YearId, list[list[_Held]]] = defaultdict(list)
        with tempfile.TemporaryFile() as file:  # it has no name, and goes with its mapping
            for batch in batches:
                self._ignored.update(batch.ignored)
                self.accounts += batch.accounts
                for name, events in batch.years.items():
                    self._years[name].append([self._hold(table, file) for table in events])
                if batch.refused:
                    columns = list(map(pa.array, zip(*batch.refused, strict=True)))
                    self._refused.append(self._hold(pa.table(columns, Refusal._fields), file))
            file.flush()
            mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if file.tell() else b""
        self._file = pa.py_buffer(mapped)

    @property
    def years(self) -> list[YearId]:
        return list(self._years)

    def batches(self) -> Iterator[Batch]:
        """All of each year's events in one batch, then what the readers refused."""
        yield Batch(ignored=self._ignored)
        for name, held in sorted(self._years.items()):
            parts = (pa.concat_tables(map(self._table, part)) for part in zip(*held, strict=True))
            yield Batch({name: Events(*parts)})
        for table in map(self._table, self._refused):
            yield Batch(refused=[Refusal(**row) for row in table.to_pylist()])

    def _hold(self, table: pa.Table, file: IO[bytes]) -> _Held:
        if not len(table):
            return table
        self._room -= table.nbytes
        if self._room >= 0:
            return table
        start = file.tell()
        with pa.ipc.new_stream(file, table.schema) as stream:
            stream.write_table(_with_own_dictionaries(table))
        return slice(start, file.tell())

    def _table(self, held: _Held) -> pa.Table:
        return pa.ipc.open_stream(self._file[held]).read_all() if isinstance(held, slice) else held


def _with_own_dictionaries(table: pa.Table) -> pa.Table:
    """A dictionary may be shared with every other year of its batch: keep only what is used."""
    columns = [
        each.cast(pa.string()).dictionary_encode() if pa.types.is_dictionary(each.type) else each
        for each in table.columns
    ]
    return pa.table(columns, schema=table.schema)
