"""Moodle's gradebook export, and its list of participants, in five languages."""

import re
import unicodedata
from collections import Counter
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from consumers.exports import item_headings
from consumers.exports.parsed import (
    NO_LEARNER,
    DateHints,
    GradebookExport,
    GradeItem,
    Participants,
    numbered,
    people_of,
    time_in_name,
)
from consumers.tables import Chunk, Table, key
from trustcast import headings
from trustcast.arrays import Flags
from trustcast.errors import InputError
from trustcast.events.values import truths

NAME = "a Moodle gradebook"

_COLUMNS = {
    "first": headings.KNOWN["first_name"],
    "last": headings.KNOWN["last_name"],
    **{name: headings.KNOWN[name] for name in ("id_number", "email", "group")},
    "suspended": ("suspended", "suspendu", "suspendido", "suspenso", "gesperrt"),
}  # fmt: skip
_DOWNLOADED = re.compile(
    "lastdownloaded|derniertelechargement|zuletztaus|ultim[ao](descarga|download|export)"
)
_SECONDS = re.compile(r"([1-3](?:[\s.,'’]?\d{3}){3})(?:[.,]0+)?")  # perhaps with thousands apart
_OTHER_REPORTS = {"started_on", "time_taken", "commence_le", "comenzado_el", "iniciado_em"}
_SHOWN_AS = {
    "score": ("real", "brut", "reel", "punkte"),
    "percent": (
        "percentage",
        "pourcentage",
        "porcentaje",
        "porcentagem",
        "percentagem",
        "prozentsatz",
    ),
    "letter": ("letter", "lettre", "letra", "note"),
    "feedback": ("feedback", "retroalimentacion", "comentarios", "comentario", "retroaction"),
}
_DISPLAY = {word: display for display, words in _SHOWN_AS.items() for word in words}
_GROUPS = ("groups", "groupes", "grupos", "gruppen")
_YES = ("yes", "oui", "sí", "si", "sim", "ja", "1", "true")
_HEADING = re.compile(r"(.*?)\s*\(([^()]*)\)", re.DOTALL)
_COURSE_TOTAL = re.compile(
    r"(course total|total d[eou]l? (cours|curso)|total da disciplina|kurs gesamt"
    r"|summe für den kurs)( #\d+)?",
    re.IGNORECASE,
)
# What some sites call it. Elsewhere than in the last column, this is a category's.
_RENAMED_TOTAL = re.compile(r"(module|unit|subject) total", re.IGNORECASE)
# A category's name can hold a colon, as an activity's heading does after its kind.
_ENGLISH_TOTAL = re.compile(
    r"(?!(assignment|quiz|lesson|workshop|forum|glossary|database|external tool|h5p|scorm package"
    r"|interactive content|attendance):)(.* )?total",
    re.IGNORECASE,
)
_OTHER_TOTAL = re.compile(r"total( .*)?|summe für .*|(?!(aufgabe|test):).* gesamt", re.IGNORECASE)


def recognises(header: list[str]) -> bool:
    return all(headings.find(header, _COLUMNS[name]) for name in ("first", "last"))


def read(table: Table, hints: DateHints) -> GradebookExport | Participants:
    if headings.find(table.header, _OTHER_REPORTS):
        raise InputError(f"{table.name} is a quiz's results: export the gradebook in its place")
    about = table.columns(_COLUMNS)
    about |= table.columns(
        {"exported_at": [each for each in table.header if _DOWNLOADED.match(key(each))]}
    )
    graded = _graded(table, set(about.values()))
    wanted = {str(at): at for shown in graded.values() for at in shown.values()}
    every = table.whole(about | wanted)
    chunk = every.take(_names_someone(every))
    people, ignored = _people(chunk), Counter({NO_LEARNER: len(every) - len(chunk)})
    items = [_item(chunk, name, shown, table) for name, shown in graded.items()]
    if _is_participants(table, about, items):
        return Participants(table.file, people, ignored)
    exported_at, at = _export_time(chunk) or time_in_name(table.file), _course_total(items)
    total = None if at is None else items.pop(at)._replace(left_out=item_headings.TOTAL)
    return GradebookExport(
        table.file,
        people,
        items,
        ("id_number", "email", "name"),
        exported_at,
        total=total,
        totals_first=at == 0,
        lists_suspended="suspended" in about,
        ignored=ignored,
    )


def is_certain(header: list[str]) -> bool:
    """Whether this is Moodle's own, and not just a table that has first and last names."""
    return any(_DOWNLOADED.match(key(each)) or _split(each)[1] for each in header)


def _course_total(items: list[GradeItem]) -> int | None:
    """Its position. A category's total can have the same heading, but is never outermost."""
    names = [item.names[0] for item in items]
    found = [at for at, name in enumerate(names) if _COURSE_TOTAL.fullmatch(name)]
    if not found and names and _RENAMED_TOTAL.fullmatch(names[-1]):
        return len(names) - 1
    return (found[0] if found[0] == 0 else found[-1]) if found else None


def _is_participants(table: Table, about: dict[str, int], items: list[GradeItem]) -> bool:
    if "exported_at" in about or not all(item.left_out for item in items):
        return False
    return (
        bool(headings.find(table.header, _GROUPS))
        or "participants" in table.file.where.name.lower()
    )


def _names_someone(chunk: Chunk) -> Flags:
    """Someone may have one name only, but a footer has neither an id nor an address."""
    first, last, number, email = (
        truths(chunk.text(name).is_valid()) for name in ("first", "last", "id_number", "email")
    )
    return (first & last) | ((first | last) & (number | email))


def _people(chunk: Chunk) -> pd.DataFrame:
    first, last = (chunk.text(name).cast(pa.string()) for name in ("first", "last"))
    name, other_name = (
        pc.coalesce(pc.binary_join_element_wise(*pair, " "), *pair)
        for pair in ((first, last), (last, first))
    )
    suspended = pc.is_in(pc.utf8_lower(chunk.text("suspended").cast(pa.string())), pa.array(_YES))
    return people_of(chunk, name=name, other_name=other_name, suspended=suspended)


def _graded(table: Table, used: set[int]) -> dict[str, dict[str, int]]:
    """For each item, the column of each way in which it is shown. Older exports name no way."""
    columns = {at: _split(each) for at, each in enumerate(table.header) if each and at not in used}
    plain = not any(display for _, display in columns.values())
    graded: dict[str, dict[str, int]] = {}
    for way in (None,) if plain else ("score", "percent", "letter"):
        shown = {at: name for at, (name, display) in columns.items() if display == way}
        for at, name in zip(shown, numbered(shown.values()), strict=True):
            graded.setdefault(name, {})[way or "score"] = at
    return graded


def _split(heading: str) -> tuple[str, str | None]:
    heading = " ".join(unicodedata.normalize("NFKC", heading).split())
    found = _HEADING.fullmatch(heading)
    display = found and _DISPLAY.get(key(found[2]))
    return (found[1], display) if found and display else (heading, None)


def _item(chunk: Chunk, name: str, shown: dict[str, int], table: Table) -> GradeItem:
    column = next(shown[display] for display in _SHOWN_AS if display in shown)
    scores = _unescaped(chunk, column)
    if (negative := pc.match_substring_regex(scores, r"^-\d")).true_count:
        # The item's minimum is below 0, and only its percentages tell by how much.
        column = shown.get("percent", column)
        scores = (
            _unescaped(chunk, column) if "percent" in shown else pc.if_else(negative, "0", scores)
        )
    cells = {"score": scores} | {
        d: _unescaped(chunk, at) for d, at in shown.items() if d == "percent"
    }
    marks = Chunk(chunk.source, pa.table(cells), chunk.rows)
    names = (name, name.partition(":")[2].strip() or name)
    out_of = 100 if column == shown.get("percent") else None
    item = GradeItem(names, None, out_of, np.arange(len(chunk)), marks)
    total = _ENGLISH_TOTAL if headings.find(table.header, ["first name"]) else _OTHER_TOTAL
    if total.fullmatch(re.sub(r" #\d+$", "", name)):
        return item._replace(left_out=item_headings.TOTAL)
    if _split(table.header[column])[1] or names[0] != names[1]:
        return item
    (_, title), maximum, left_out = item_headings.parse(name)  # perhaps a school's own column
    return item._replace(names=(name, title), heading_out_of=maximum, left_out=left_out)


def _unescaped(chunk: Chunk, column: int) -> pa.Array:
    """Moodle puts an apostrophe before what a spreadsheet could take for a formula."""
    return pc.utf8_ltrim(chunk.text(str(column)).cast(pa.string()), "'")


def _export_time(chunk: Chunk) -> datetime | None:
    """A spreadsheet may have rounded these seconds to 1.6E+09, which says too little."""
    stamps = pc.unique(chunk.text("exported_at").cast(pa.string())).drop_null().to_pylist()
    found = filter(None, map(_SECONDS.fullmatch, stamps))
    seconds = [int(re.sub(r"\D", "", each[1])) for each in found]
    return datetime.fromtimestamp(max(seconds), UTC) if seconds else None
