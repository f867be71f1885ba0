"""Moodle's gradebook export, in English, French, Spanish or Portuguese."""

import re
import unicodedata
from collections import Counter
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from consumers.exports.parsed import (
    NO_LEARNER,
    DateHints,
    Gradebook,
    GradeItem,
    numbered,
    people_of,
    time_in_name,
)
from consumers.tables import Chunk, Table, key
from trustcast import headings
from trustcast.errors import InputError
from trustcast.events.values import truths

NAME = "a Moodle gradebook"

_COLUMNS = {
    "first": headings.KNOWN["first_name"],
    "last": headings.KNOWN["last_name"],
    **{name: headings.KNOWN[name] for name in ("id_number", "email", "group")},
    "suspended": ("suspended", "suspendu", "suspendido", "suspenso"),
}  # fmt: skip
_TAKEN = re.compile("lastdownloaded|derniertelechargement|ultim[ao](descarga|download|export)")
_OTHER_REPORTS = {"started_on", "time_taken", "commence_le", "comenzado_el", "iniciado_em"}
_SHOWN_AS = {
    "score": ("real", "brut", "reel"),
    "percent": ("percentage", "pourcentage", "porcentaje", "porcentagem", "percentagem"),
    "letter": ("letter", "lettre", "letra"),
    "feedback": ("feedback", "retroalimentacion", "comentarios", "comentario", "retroaction"),
}
_DISPLAY = {word: display for display, words in _SHOWN_AS.items() for word in words}
_HEADING = re.compile(r"(.*?)\s*\(([^()]*)\)", re.DOTALL)
_TOTAL = re.compile(r"total( [^:]*)?|[^:]* total", re.IGNORECASE)


def recognises(header: list[str]) -> bool:
    return all(headings.find(header, _COLUMNS[name]) for name in ("first", "last"))


def read(table: Table, hints: DateHints) -> Gradebook:
    if headings.find(table.header, _OTHER_REPORTS):
        raise InputError(f"{table.name} is a quiz's results: export the gradebook in its place")
    about = table.columns(_COLUMNS)
    about |= table.columns({"taken": [each for each in table.header if _TAKEN.match(key(each))]})
    graded = _graded(table, set(about.values()))
    wanted = {str(at): at for shown in graded.values() for at in shown.values()}
    every = table.whole(about | wanted)
    chunk = every.take(
        truths(every.text("first").is_valid()) & truths(every.text("last").is_valid())
    )
    first, last = (chunk.text(name).cast(pa.string()) for name in ("first", "last"))
    suspended = pc.utf8_lower(chunk.text("suspended").cast(pa.string()))
    people = people_of(
        chunk,
        name=pc.binary_join_element_wise(first, last, " "),
        other_name=pc.binary_join_element_wise(last, first, " "),
        suspended=pc.is_in(suspended, pa.array(["yes", "oui", "sí", "si", "sim", "1", "true"])),
    )
    return Gradebook(
        table.file,
        people,
        [_item(chunk, name, shown) for name, shown in graded.items()],
        ("id_number", "email", "name"),
        _taken(chunk) or time_in_name(table.file),
        ignored=Counter({NO_LEARNER: len(every) - len(chunk)}),
    )


def _graded(table: Table, taken: set[int]) -> dict[str, dict[str, int]]:
    """For each item, the column of each way in which it is shown. Older exports name no way."""
    columns = {
        at: _split(heading)
        for at, heading in enumerate(table.header)
        if at not in taken
        and key(heading)
        and not headings.is_known(heading, "profile", "username")
    }
    plain = not any(display for _, display in columns.values())
    graded: dict[str, dict[str, int]] = {}
    for way in (None,) if plain else ("score", "percent", "letter"):
        shown = {at: n for at, (n, d) in columns.items() if d == way and not _TOTAL.fullmatch(n)}
        for at, name in zip(shown, numbered(shown.values()), strict=True):
            graded.setdefault(name, {})[way or "score"] = at
    return graded


def _split(heading: str) -> tuple[str, str | None]:
    heading = " ".join(unicodedata.normalize("NFKC", heading).split())
    found = _HEADING.fullmatch(heading)
    display = found and _DISPLAY.get(key(found[2]))
    return (found[1], display) if found and display else (heading, None)


def _item(chunk: Chunk, name: str, shown: dict[str, int]) -> GradeItem:
    score = next(shown[display] for display in _SHOWN_AS if display in shown)
    cells = {"score": score} | {d: at for d, at in shown.items() if d == "percent"}
    marks = pa.table({field: chunk[str(at)] for field, at in cells.items()})
    names = (name, name.partition(":")[2].strip() or name)
    out_of = 100 if score == shown.get("percent") else None
    return GradeItem(
        names, None, out_of, np.arange(len(chunk)), Chunk(chunk.source, marks, chunk.rows)
    )


def _taken(chunk: Chunk) -> datetime | None:
    """A spreadsheet may have rounded these seconds to 1.6E+09, which says too little."""
    stamps = pc.unique(chunk.text("taken").cast(pa.string())).drop_null().to_pylist()
    seconds = [int(stamp[:10]) for stamp in stamps if re.fullmatch(r"[1-3]\d{9}(\.0+)?", stamp)]
    return datetime.fromtimestamp(max(seconds), UTC) if seconds else None
