"""The Canvas gradebook."""

import re
import unicodedata
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from consumers.common import people
from consumers.exports.parsed import (
    NO_LEARNER,
    DateHints,
    GradebookExport,
    GradeItem,
    numbered,
    people_of,
    time_in_name,
)
from consumers.tables import Chunk, Table
from trustcast import headings
from trustcast.errors import InputError
from trustcast.events.values import truths

NAME = "a Canvas gradebook"

_COLUMNS = {
    "name": ("student", "etudiant", "eleve", "estudiante", "aluno"),
    "first": ("firstname",),
    "last": ("lastname",),
    "platform": ("id",),
    "id_number": ("sis_user_id",),
    "login": ("sis_login_id",),
    "group": ("section", "seccion", "secao", "abschnitt"),
}
_ASSIGNMENT = re.compile(r"(.*?)\s*\((\d+)\)", re.DOTALL)
# A total can end in a grading period whose name is a number.
_TOTAL = re.compile(r"((current|final) (score|points|grade)|override (score|grade))$")
_TEST_LOGIN = "^[0-9a-f]{40}$"  # Student View's


def recognises(header: list[str]) -> bool:
    has = {name for name, spellings in _COLUMNS.items() if headings.find(header, spellings)}
    return "platform" in has and bool(has & {"name", "last"}) and bool(has & {"group", "login"})


def read(table: Table, hints: DateHints) -> GradebookExport:
    header = (unicodedata.normalize("NFKC", heading) for heading in table.header)
    found = {at: m for at, heading in enumerate(header) if (m := _ASSIGNMENT.fullmatch(heading))}
    every = table.whole(table.columns(_COLUMNS) | {str(at): at for at in found})
    names, has_id = _names(every), truths(every.text("platform").is_valid())
    above = np.cumsum(has_id) == 0  # the row of maxima comes last there, in any language
    maxima = np.flatnonzero(above & truths(names.is_valid()))[-1:]
    if not len(maxima):
        raise InputError(f"{table.name} looks like {NAME}, but has no row 'Points Possible'")
    logins = every.text("login").cast(pa.string())
    is_test = truths(pc.match_substring_regex(logins, _TEST_LOGIN)) & has_id
    learners = has_id & ~is_test
    chunk, top = every.take(learners), every.take(np.arange(len(every)) == maxima[0])
    emails = pc.if_else(pc.match_substring(logins, "@"), logins, None)
    items = [
        _item(chunk, top, str(at), heading)
        for at, heading in found.items()
        if not _is_total(heading[1], top.text(str(at))[0].as_py())
    ]
    ignored = {people.NOBODY: is_test.sum(), NO_LEARNER: (~above & ~has_id).sum()}
    titles = numbered(item.names[0] for item in items)
    items = [item._replace(names=(t, item.names[1])) for item, t in zip(items, titles, strict=True)]
    return GradebookExport(
        table.file,
        people_of(chunk, name=names.filter(learners), email=emails.filter(learners)),
        items,
        ("platform",),
        time_in_name(table.file),
        ignored=Counter({reason: int(count) for reason, count in ignored.items()}),
    )


def _names(chunk: Chunk) -> pa.Array:
    name, first, last = (chunk.text(each).cast(pa.string()) for each in ("name", "first", "last"))
    return pc.coalesce(name, pc.binary_join_element_wise(first, last, " "), last)


def _is_total(title: str, maximum: object) -> bool:
    return bool(_TOTAL.search(title.lower())) and not str(maximum)[0].isdigit()


def _item(chunk: Chunk, top: Chunk, column: str, heading: re.Match[str]) -> GradeItem:
    out_of = top.beside({"Points Possible": top[column]}).numbers("Points Possible")[0]
    scores = chunk.text(column).cast(pa.string())
    not_assigned = pc.equal(pc.utf8_upper(scores), "N/A")
    # Work that is not assigned leaves the average, as if excused. But N/A for everyone is how
    # Canvas hides the marks of an anonymous assignment until they are posted.
    meaning = "-" if not_assigned.true_count == len(chunk) else "EX"
    marks = Chunk(
        chunk.source, pa.table({"score": pc.if_else(not_assigned, meaning, scores)}), chunk.rows
    )
    known = None if np.isnan(out_of) else float(out_of)
    return GradeItem(
        (heading[1] or heading[0], heading[0]), heading[2], known, np.arange(len(chunk)), marks
    )
