"""A short cut for clicks, which are most of a stream.

An outline is a statement with its parts left undecoded. Clicks repeat the same people and the
same pages, so each distinct actor, and each distinct rest, goes to the format's reader only once.
Whatever is not plainly a learner's click is read the long way, with the same result.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from operator import attrgetter
from typing import Annotated, Any, ClassVar

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from consumers.streams.decoding import Document
from consumers.streams.statement import MISSHAPEN, IgnoredError, RefusedError, Statement
from consumers.streams.translator import Translator
from consumers.streams.years import Year
from trustcast.arrays import Flags, Ints
from trustcast.events import values

ABSENT = msgspec.Raw(b"null")
_LONGEST_KEPT = 2**11
_NOT_PLAIN = (IgnoredError, RefusedError, *MISSHAPEN)
_encode = msgspec.json.Encoder().encode


class Outline(msgspec.Struct, gc=False, omit_defaults=True):
    """A subclass adds every other field that its format's reader looks at in a click."""

    read_whole: ClassVar[Callable[[Document], Statement]]
    plainest: ClassVar[Document]  # any click, by anyone

    id: Annotated[str, msgspec.Meta(min_length=32)]
    actor: msgspec.Raw
    time: str

    def read(self) -> Statement:
        return type(self).read_whole(msgspec.json.decode(_encode(self)))


def sift(outlines: Sequence[Outline], translator: Translator) -> tuple[pa.Table, Flags]:
    """The plain clicks among outlines of one format, as raw events, and which those are."""
    kind = type(outlines[0])
    ids, times = (
        values.text(pa.array(map(attrgetter(name), outlines), pa.string()))
        for name in ("id", "time")
    )
    rest_of = attrgetter(*_rest(kind))
    actors, whos = _distinct([bytes(each.actor) for each in outlines], kind, _who)
    rests, whats = _distinct(list(map(_encode, map(rest_of, outlines))), kind, _what)
    plain = (actors >= 0) & (rests >= 0) & values.truths(ids.is_valid())
    plain &= values.truths(values.time(times)[0].is_valid())
    in_year, years = _years(np.where(plain, rests, -1), whats, times, translator)

    rows = np.flatnonzero(in_year >= 0)
    rows = rows[pc.sort_indices(times.take(rows)).to_numpy()]
    _, firsts, pairs = np.unique(in_year[rows] * len(whos) + actors[rows], True, True)
    firsts = rows[firsts]
    met = zip(
        actors[firsts].tolist(),
        in_year[firsts].tolist(),
        times.take(firsts).to_pylist(),
        strict=True,
    )
    learners = [translator.meet(whos[who], years[year], time) for who, year, time in met]
    plain[:] = False
    plain[rows] = np.array(learners, bool)[pairs]

    def spelt(codes: Ints, words: list[str]) -> pa.Array:
        return pa.DictionaryArray.from_arrays(codes[plain].astype(np.int32), pa.array(words, "str"))

    raw = {
        "id": pc.utf8_lower(ids.filter(plain)),
        "type": spelt(np.zeros_like(actors), ["activity"]),
        "course": spelt(in_year, [year.name.course for year in years]),
        "year": spelt(in_year, [year.name.year for year in years]),
        "time": times.filter(plain),
        "learner": spelt(actors, [who.person for who in whos]),
    }
    return pa.table(raw), plain


def _distinct(parts: list[bytes], kind: type[Outline], read: Any) -> tuple[Ints, list[Statement]]:
    """Each part's position among the distinct ones that are of a click, or -1; and their deeds."""
    codes, distinct = pd.factorize(np.array(parts, object))
    positions, deeds = [], list[Statement]()
    for part in distinct:
        deed = read(kind, part) if len(part) < _LONGEST_KEPT else None
        positions.append(len(deeds) if deed else -1)
        deeds += [deed] if deed else []
    return np.array(positions)[codes], deeds


def _years(
    rests: Ints, whats: list[Statement], times: pa.Array, translator: Translator
) -> tuple[Ints, list[Year]]:
    """Each click's position among the years, or -1; and the years."""
    of_course: dict[object, int] = {}
    alike = [of_course.setdefault((d.courses, d.surroundings), at) for at, d in enumerate(whats)]
    days = pc.dictionary_encode(pc.utf8_slice_codeunits(pc.fill_null(times, ""), 0, 10))
    dates = days.dictionary.to_pylist()
    courses = np.array([*alike, -1])[rests]
    codes, pairs = pd.factorize(courses * len(dates) + days.indices.to_numpy())
    positions, years = [], dict[object, tuple[int, Year]]()
    for course, day in (divmod(pair, len(dates)) for pair in pairs.tolist()):
        year = course >= 0 and _attempt(translator.year_on, whats[course], dates[day])
        positions.append(years.setdefault(year.name, (len(years), year))[0] if year else -1)
    return np.array(positions)[codes], [year for _, year in years.values()]


@lru_cache(2**17)
def _who(kind: type[Outline], actor: bytes) -> Statement | None:
    return _click(kind, {"actor": msgspec.Raw(actor)})


@lru_cache(2**14)
def _what(kind: type[Outline], rest: bytes) -> Statement | None:
    parts = msgspec.json.decode(rest, type=list[msgspec.Raw])
    return _click(kind, dict(zip(_rest(kind), parts, strict=True)))


def _click(kind: type[Outline], fields: Document) -> Statement | None:
    whole = _encode(kind.plainest | fields)
    deed: Statement | None = _attempt(lambda: kind.read_whole(msgspec.json.decode(whole)))
    return deed if deed and deed.kind == "activity" else None


def _rest(kind: type[Outline]) -> list[str]:
    return [
        name for name in kind.__struct_fields__ if name not in ("id", "actor", "time", "course")
    ]


def _attempt(step: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return step(*arguments)
    except _NOT_PLAIN:
        return None
