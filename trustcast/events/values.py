"""Columns of raw values read as text, numbers, flags or times. What cannot be read is null."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import islice, repeat
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trustcast.arrays import Flags, Ints
from trustcast.events.batch import TIME

_FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_TOO_DEEP = '{"nested too deep'  # no field takes this
_EVENTS_AT_ONCE = 4096  # few enough to stay in the processor's cache


def table_of(events: Iterable[dict[str, Any]], fields: frozenset[str]) -> pa.Table:
    """Events that came one by one, as a table of those `fields` that any of them has."""
    pieces: defaultdict[str, list[tuple[Ints, pa.Array]]] = defaultdict(list)
    size, unread = 0, iter(events)
    while some := list(islice(unread, _EVENTS_AT_ONCE)):
        for rows, own, names in _groups(some, fields):
            for name in names:
                pieces[name].append((rows + size, _column(list(map(dict.get, own, repeat(name))))))
        size += len(some)
    columns = {name: _spread(pieces[name], size) for name in sorted(pieces)}
    return pa.table(columns or {"type": pa.nulls(size, pa.string())})


def _groups(
    events: list[dict[str, Any]], fields: frozenset[str]
) -> Iterator[tuple[Ints, list[dict[str, Any]], frozenset[str]]]:
    """Some rows, their events, and the fields to read from them.

    The first event's fields are read from all. Any other is read only from the events with as
    many fields as one that has it, so a rare field costs the others nothing.
    """
    usual = fields.intersection(events[0])
    yield np.arange(len(events)), events, usual
    lengths = np.fromiter(map(len, events), np.int32, len(events))
    for length in np.unique(lengths):
        rows = np.flatnonzero(lengths == length)
        alike = list(map(events.__getitem__, rows.tolist()))
        yield rows, alike, (fields - usual) & set().union(*alike)


def _column(found: list[Any]) -> pa.Array:
    with suppress(pa.ArrowException):  # as a rule it is all text
        return pa.array(found, pa.string())
    kinds = set(map(type, found)) - {type(None)}
    if kinds <= {int, float}:
        with suppress(pa.ArrowException, OverflowError):
            return pa.array(found, pa.float64() if float in kinds else pa.int64())
    return pa.array([_spelt(value) for value in found], pa.string())


def _spread(pieces: list[tuple[Ints, pa.Array]], size: int) -> pa.Array:
    """A column with each piece's values in its rows, and null in the others."""
    rows, arrays = zip(*pieces, strict=True)
    is_mixed = len({each.type for each in arrays}) > 1
    column = pa.concat_arrays([each.cast(pa.string()) for each in arrays] if is_mixed else arrays)
    filled = np.concatenate(rows)
    if np.array_equal(filled, np.arange(size)):
        return column
    positions = np.full(size, -1)
    positions[filled] = np.arange(len(column))
    return column.take(pa.array(positions, mask=positions < 0))


def _spelt(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    try:
        return msgspec.json.encode(value).decode().strip('"')
    except RecursionError:
        return _TOO_DEEP


def text(column: pa.Array) -> pa.Array:
    """Without surrounding spaces; empty is null. A dictionary-encoded column stays one."""
    if pa.types.is_dictionary(column.type):
        words = pc.dictionary_encode(text(column.dictionary))
        same = len(words.dictionary) == len(words)
        indices = column.indices.cast(pa.int32()) if same else words.indices.take(column.indices)
        return pa.DictionaryArray.from_arrays(indices, words.dictionary, safe=False)
    if pa.types.is_nested(column.type):
        column = pa.array(map(_spelt, column.to_pylist(maps_as_pydicts="lossy")), pa.string())
    trimmed = pc.utf8_trim_whitespace(column.cast(pa.string()))
    empty = pc.equal(pc.binary_length(trimmed), 0)
    return pc.if_else(empty, None, trimmed) if empty.true_count else trimmed


def holding(words: pa.Array, part: bytes) -> pa.Array:
    """Which texts hold `part`. One search of all their bytes mostly shows that none does."""

    is_absent = part not in bytes(words.buffers()[2] or b"")
    return pa.repeat(False, len(words)) if is_absent else pc.match_substring(words, part)


def labels(column: pa.Array) -> pa.Array:
    """Dictionary-encoded. A longer dictionary that other years share is replaced."""
    shared = len(getattr(column, "dictionary", ())) > len(column)
    return pc.dictionary_encode(column.cast(pa.string()) if shared else column)


def number(column: pa.Array) -> pa.Array:
    try:
        if pa.types.is_boolean(column.type):
            return pa.nulls(len(column), pa.float64())
        numbers = column.cast(pa.float64(), safe=False)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        numbers = _each(column, float, pa.float64())
    finite = pc.is_finite(numbers)
    return pc.if_else(finite, numbers, None) if finite.false_count else numbers


def flag(column: pa.Array) -> pa.Array:
    return _each(column, lambda word: _FLAGS.get(word.lower()), pa.bool_())


def time(column: pa.Array) -> tuple[pa.Array, Flags]:
    """ISO 8601 times, and which of them have no offset and so were left on the wall clock.

    >>> times, local = time(pa.array(["2026-10-05T09:00+02:00", "2026-10-05", "soon"]))
    >>> times.cast(pa.string()).to_pylist(), local[:2].tolist()
    (['2026-10-05 07:00:00.000000', '2026-10-05 00:00:00.000000', None], [False, True])
    """
    if pa.types.is_timestamp(column.type):
        return column.cast(TIME, safe=False), np.full(len(column), column.type.tz is None)
    spelt = text(column).cast(pa.string())
    for zone in ("UTC", None):
        with suppress(pa.ArrowInvalid):
            spelt[:1].cast(pa.timestamp("us", zone))  # a failing cast is slow: try one value first
            return time(spelt.cast(pa.timestamp("us", zone)))
    parts = _each(spelt, _instant, pa.struct([("time", TIME), ("local", pa.bool_())]))
    times, local = parts.flatten()
    return times, truths(local)


def _instant(word: str) -> tuple[datetime, bool]:
    parsed = datetime.fromisoformat(word.upper())
    return (parsed.astimezone(UTC), False) if parsed.tzinfo else (parsed, True)


def _each(column: pa.Array, read: Callable[[str], Any], kind: pa.DataType) -> pa.Array:
    """Apply `read` once to each distinct value."""

    def attempt(word: str) -> Any:
        with suppress(ValueError, OverflowError):
            return read(word)

    words = pc.dictionary_encode(text(column))
    return pa.array(map(attempt, words.dictionary.to_pylist()), kind).take(words.indices)


def truths(column: pa.Array | pa.ChunkedArray) -> Flags:
    """Booleans with null as false."""
    if column.null_count == len(column):
        return np.zeros(len(column), bool)
    filled = pc.fill_null(column, False) if column.null_count else column
    return np.asarray(filled.to_numpy(zero_copy_only=False), bool)
