"""A table whose header has been found."""

import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from consumers.files.source_file import SourceFile
from consumers.tables import numbers
from consumers.tables.grid import CellSelection, Grid
from trustcast import headings
from trustcast.arrays import Flags, Floats, Ints
from trustcast.errors import InputError
from trustcast.events import values
from trustcast.events.batch import Refusal

RAGGED = "the row has more or fewer cells than the header"
NOTHING = ("?", "-", "na", "n/a", "#n/a", "nan", "null", "none")
_GROUPED = r"^\d{1,3}(,\d{3})*$"
_MAX_RAGGED = 10_000


@dataclass(frozen=True)
class Chunk:
    """Rows of a table. Cells are text as written, except from Parquet or where asked otherwise."""

    source: str
    cells: pa.Table
    rows: Ints

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, name: str) -> pa.Array:
        column = self.cells[name]
        return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()

    def place(self, position: int) -> str:
        return f"{self.source}, row {self.rows[position]}"

    def take(self, which: Flags) -> "Chunk":
        return Chunk(self.source, self.cells.filter(which), self.rows[which])

    def beside(self, columns: Mapping[str, pa.Array]) -> "Chunk":
        own = {name: self.cells[name] for name in self.cells.column_names}
        return Chunk(self.source, pa.table({**own, **columns}), self.rows)

    def text(self, name: str) -> pa.Array:
        """Trimmed, and null where empty or where there is no such column."""
        absent = name not in self.cells.column_names
        return pa.nulls(len(self), pa.string()) if absent else values.text(self[name])

    def ids(self, name: str) -> pa.Array:
        """Text that a spreadsheet may have taken for numbers: 1042.0 and 1,042 are 1042 again."""
        column = self.text(name)
        words = getattr(column, "dictionary", column)
        if (
            pc.match_substring(words, ",").true_count
            and not pc.match_substring_regex(words, _GROUPED).false_count
        ):
            return pc.replace_substring(column.cast(pa.string()), ",", "")
        if not pc.match_substring(words, ".").true_count:
            return column
        column = column.cast(pa.string())
        rounded = values.truths(pc.match_substring_regex(column, r"^\d\.\d+[eE]\+\d+$"))
        self.require(~rounded, name, "has been rounded by a spreadsheet: export the file again")
        if pc.match_substring_regex(words, r"^\d+\.0$").false_count:
            return column
        return pc.utf8_slice_codeunits(column, 0, -2)

    def numbers(self, name: str) -> Floats:
        """NaN where empty or a word such as NA. 85% is 0.85. Any other word is an error."""
        column = self[name]
        if pa.types.is_dictionary(column.type):
            read = values.number(column.dictionary)
            if not read.null_count and not column.null_count:
                return np.asarray(read.to_numpy()[column.indices.to_numpy()])
        read = values.number(numbers.plain(column, self.place))
        if read.null_count:
            words = pc.utf8_lower(self.text(name).cast(pa.string()))
            if (percent := pc.ends_with(words, "%")).true_count:
                bare = pc.if_else(percent, pc.utf8_rtrim(words, "%"), None)
                hundredths = values.number(numbers.plain(bare, self.place))
                read = pc.coalesce(read, pc.divide(hundredths, 100))
            nothing = pc.is_in(words, pa.array([None, *NOTHING]))
            self.require(pc.or_(read.is_valid(), nothing), name, "is not a number")
        return np.asarray(read.to_numpy(zero_copy_only=False))

    def require(self, right: pa.Array | Flags, name: str, fault: str) -> None:
        """Stop at the first row that is not `right`, and show its cell in the column `name`."""
        if len(wrong := np.flatnonzero(~np.asarray(right))):
            cell = str(self.text(name)[wrong[0]].as_py() or "")[:60]
            raise InputError(f"{self.place(wrong[0])}: {name} {cell!r} {fault}")


class Table:
    def __init__(self, file: SourceFile, grid: Grid, header_row: int) -> None:
        self.file, self.name = file, grid.name
        self._grid, self._header_row = grid, header_row
        self.header = [cell.strip() for cell in grid.top[header_row]]

    def refuse_rows_above(self) -> None:
        """Sorting a sheet with its header leaves rows above that, which would pass for a title."""
        filled = [sum(bool(cell.strip()) for cell in row) for row in self._grid.top]
        above, below = filled[: self._header_row][-2:], filled[self._header_row + 1 :]
        if len(above) == 2 and min(above) >= max(min(filter(None, below), default=0), 3):
            raise InputError(
                f"{self.name} has rows of data above its header, in row {self._header_row + 1}: "
                "move the header to the top"
            )

    def columns(self, names: Mapping[str, Sequence[str]]) -> dict[str, int]:
        """For each name, the position of the first of its headings that the table has, if any."""
        found = {}
        for name, spellings in names.items():
            if positions := headings.find(self.header, spellings):
                if positions[1:]:
                    raise InputError(
                        f"{self.name} has two columns named {self.header[positions[0]]}"
                    )
                found[name] = positions[0]
        return found

    def named(self, *names: str) -> dict[str, int]:
        return self.columns({each: [each] for each in names})

    def chunks(
        self,
        columns: Mapping[str, int],
        *,
        labels: Sequence[str] = (),
        numbers: Sequence[str] = (),
        ragged: list[Refusal] | None = None,
    ) -> Iterator[Chunk]:
        """The rows that are not empty, some at a time. Reading may begin at once.

        `labels` names columns with few distinct values, and `numbers` those whose spelling does not
        matter. A row with too many or too few cells is added to `ragged` if that is given, and is
        otherwise an error.
        """

        def on_ragged(row: int, text: str) -> None:
            if ragged is None or len(ragged) >= _MAX_RAGGED:
                raise InputError(f"{self.name}, row {row}: {RAGGED}")
            ragged.append(Refusal(f"{self.name}, row {row}", RAGGED, text.encode()))

        wanted = CellSelection(self._header_row, columns, labels, on_ragged, numbers)
        return self._tidied(self._grid.fetch(wanted))

    def _tidied(self, parts: Iterable[tuple[pa.Table, Ints]]) -> Iterator[Chunk]:
        for cells, rows in parts:
            if len(empty := _empty(cells)):
                kept = np.delete(np.arange(len(rows)), empty)
                cells, rows = cells.take(kept), rows[kept]
            if len(rows):
                composed = {name: _composed(cells[name]) for name in cells.column_names}
                yield Chunk(self.name, pa.table(composed), rows)

    def sample(self, header: Sequence[str], rows: int) -> dict[str, pa.Array]:
        """The first cells below some of the headings, as text."""
        columns = {heading: self.header.index(heading) for heading in header}
        first = next(self.chunks(columns, ragged=[]), None) or Chunk(
            self.name, pa.table({}), np.empty(0, int)
        )
        return {heading: first.text(heading)[:rows].cast(pa.string()) for heading in header}

    def whole(self, columns: Mapping[str, int], *, labels: Sequence[str] = ()) -> Chunk:
        """All the rows, less the headers of further exports that were pasted below the first."""
        return self.joined(self.chunks(columns, labels=labels), columns)

    def joined(self, parts: Iterable[Chunk], columns: Mapping[str, int]) -> Chunk:
        """The `chunks` of some columns, as `whole` gives them."""
        chunks = [self._without_headers(chunk, columns) for chunk in parts]
        if not chunks:
            nothing = pa.table(dict.fromkeys(columns, pa.array([], pa.string())))
            return Chunk(self.name, nothing, np.empty(0, int))
        # A column that came as numbers in only some chunks is text again.
        fields = zip(*(chunk.cells.schema for chunk in chunks), strict=True)
        schema = pa.schema(min(each, key=lambda field: field.type == "double") for each in fields)
        cells = pa.concat_tables(chunk.cells.cast(schema) for chunk in chunks).unify_dictionaries()
        return Chunk(self.name, cells.combine_chunks(), np.concatenate([p.rows for p in chunks]))

    def _without_headers(self, chunk: Chunk, columns: Mapping[str, int]) -> Chunk:
        is_header = np.full(len(chunk), len(columns) > 1)
        for name, at in columns.items():
            words = chunk.text(name)
            same = values.truths(pc.equal(getattr(words, "dictionary", words), self.header[at]))
            is_header &= same.any() and values.truths(pc.equal(words, self.header[at]))
            if not is_header.any():
                return chunk
        return chunk.take(~is_header)


def _composed(column: pa.ChunkedArray) -> pa.ChunkedArray | pa.Array:
    """With accents joined to their letters and plain spaces, so that what looks alike is alike."""
    for chunk in column.chunks:
        words = getattr(chunk, "dictionary", chunk)
        data = words.buffers()[2] if pa.types.is_string(words.type) else None
        odd = data and np.frombuffer(data, np.uint8).max() > 127
        if odd and pc.match_substring_regex(words, r"\p{M}|\x{a0}").true_count:
            distinct = pc.dictionary_encode(column.combine_chunks())
            formatted = (unicodedata.normalize("NFC", w) for w in distinct.dictionary.to_pylist())
            plain = pa.array([word.replace("\xa0", " ") for word in formatted])
            return plain.take(distinct.indices).cast(column.type)
    return column


def _empty(cells: pa.Table) -> Ints:
    rows = np.arange(cells.num_rows)
    for column in sorted(cells.columns, key=lambda each: not pa.types.is_dictionary(each.type)):
        some = column if len(rows) == len(column) else column.take(rows)
        words = values.text(some.combine_chunks())
        rows = rows[values.truths(words.is_null())] if words.null_count else rows[:0]
        if not len(rows):
            break
    return rows
