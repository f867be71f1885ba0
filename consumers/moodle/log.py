"""Moodle's Logs report, in any language.

Headers and event names are translated. Descriptions stay in English, and hold the users' ids.
"""

from collections import Counter
from functools import lru_cache

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from consumers.common import people
from consumers.exports.parsed import ActivityLog, DateHints
from consumers.tables import Chunk, Table
from consumers.tables.dates import DateParser
from consumers.tables.grid import LABEL
from trustcast import headings
from trustcast.arrays import Flags
from trustcast.events import values
from trustcast.events.batch import Refusal
from trustcast.events.values import truths

NAME = "a Moodle log"

_COLUMNS = {
    "time": ("time", "heure", "hora", "zeit"),
    "name": (
        "user_full_name", "nom_complet", "nom_complet_de_l_utilisateur",
        "nombre_completo_del_usuario", "nome_completo", "nome_completo_do_usuario",
        "nome_completo_do_utilizador", "vollstandiger_name",
    ),
    "other_name": (
        "affected_user", "utilisateur_touche", "utilisateur_concerne", "usuario_afectado",
        "usuario_afetado", "utilizador_afetado", "betroffene_r_nutzer_in", "betroffener_nutzer",
    ),
    "context": (
        "event_context", "contexte_de_l_evenement", "contexto_del_evento", "contexto_do_evento",
        "ereigniskontext",
    ),
    "event": (
        "event_name", "nom_de_l_evenement", "nombre_evento", "nombre_del_evento", "nome_do_evento",
        "ereignisname",
    ),
    "description": ("description", "descripcion", "descricao", "beschreibung"),
    "origin": ("origin", "origine", "origen", "origem", "herkunft"),
    "course": ("course", "cours", "curso", "kurs"),
}  # fmt: skip
# What a row can be besides a click: its English event name, and words of its description.
ACTIONS = {
    "submitted": ("a submission has been submitted", "has submitted the submission"),
    "attempted": ("quiz attempt submitted", "has submitted the attempt"),
    "graded": ("the submission has been graded", "has graded the submission"),
    "enrolled": ("user enrolled in course", "' enrolled the user"),
    "unenrolled": ("user unenrolled from course", "' unenrolled the user"),
    "suspended": ("user enrolment updated", "updated the enrolment for the user"),
    "grade_changed": ("user graded", "' updated the grade with id"),
    "item_saved": ("grade item (created|updated)", "' (created|updated) a grade item with id"),
    "role": ("role (un)?assigned", "' (un)?assigned the role with id"),
    "taught": (
        "(log report|grader report|grading table|grading form) viewed"
        "|course( module| section)? (created|updated|deleted)",
        "viewed the (log report|grader report|grading table|grading form)"
        "|' (created|updated|deleted) (the '[a-z0-9]+' activity|the course with|section number)",
    ),
}
_LAYOUT = (
    "time", "name", "other_name", "context", "component", "event", "description", "origin", "ip",
)  # fmt: skip
_ID = r"user with (?:the )?id \W(?P<id>-?\d+)"
_DETAILS = {
    "other_user": ".*" + _ID,
    "role": r"role with (?:the )?id \W(?P<id>\d+)",
    "item": r"grade item with (?:the )?id \W(?P<id>\d+)",
    "item_type": r" of type '(?P<type>\w+)' and name",
    "item_name": r" and name '(?P<name>.*)' in the course",
}
NO_CLICK = "a change of grade is not a click"


def recognises(header: list[str]) -> bool:
    return all(headings.find(header, _COLUMNS[name]) for name in ("time", "name", "event"))


def has_layout(header: list[str]) -> bool:
    """In a language whose headings are not known, the columns are told by their order."""
    return len(header) == len(_LAYOUT) and "ip" in header[-1].lower()


def has_descriptions(table: Table) -> bool:
    heading = table.header[_LAYOUT.index("description")]
    return bool(pc.match_substring_regex(table.sample([heading], 100)[heading], _ID).true_count)


def read(table: Table, hints: DateHints) -> ActivityLog:
    by_order = {name: at for at, name in enumerate(_LAYOUT) if name in _COLUMNS}
    columns = table.columns(_COLUMNS) if recognises(table.header) else {}
    if has_layout(table.header) and all(by_order.get(n) == at for n, at in columns.items()):
        columns = by_order
    dates = DateParser(table, {"time": columns["time"]}, *hints)
    ignored: Counter[str] = Counter()
    refused: list[Refusal] = []
    chunks = table.chunks(columns, labels=list(columns), ragged=refused)
    found = [_rows(chunk, dates, ignored, refused) for chunk in chunks]
    found = found or [_rows(table.whole(columns), dates, ignored, refused)]
    clicks, actions = (pa.concat_tables(each).to_pandas() for each in zip(*found, strict=True))
    return ActivityLog(table.name, clicks, actions, dates.order, ignored, refused)


def _rows(
    chunk: Chunk, dates: DateParser, ignored: Counter[str], refused: list[Refusal]
) -> tuple[pa.Table, pa.Table]:
    """The clicks, and the rows that are one of ACTIONS. A row can be both."""
    text = {name: _label(chunk.text(name)) for name in _COLUMNS}
    text |= {name: _unescaped(text[name]) for name in ("name", "other_name")}
    times, _ = values.time(dates.iso(chunk, "time"))
    actions = _actions(text["event"], text["description"])
    users, is_action = _users(text["description"]), truths(actions.is_valid())

    names = text["name"]
    nobody = pa.array(map(_is_nobody, names.dictionary.to_pylist()), "bool")
    guests = truths(pc.fill_null(nobody.take(names.indices), True)) | _matches(users, "^(0|-1)$")
    scripts = _matches(text["origin"], "^(cli|restore)$") & ~is_action & ~guests
    grades = _matches(actions, "^grade_changed$") & ~guests  # a quiz's are in the learner's name
    no_clicks = {people.NOBODY: guests, "a script did it": scripts, NO_CLICK: grades}
    ignored.update({reason: int(rows.sum()) for reason, rows in no_clicks.items()})
    is_click, dated = ~(guests | scripts | grades), truths(times.is_valid())
    for at in np.flatnonzero(is_click & ~dated).tolist():
        fields = {name: text[name][at].as_py() for name in ("time", "name", "event")}
        refused.append(
            Refusal(chunk.place(at), "the time is not a date", msgspec.json.encode(fields))
        )
    kept = {name: text[name] for name in ("name", "other_name", "course", "context")}
    rows = pa.table(kept | {"row": chunk.rows, "time": times, "action": actions, "user": users})
    details = _details(
        rows.filter(is_action & dated), text["description"].filter(is_action & dated)
    )
    return rows.filter(is_click & dated), details


@lru_cache(2**17)
def _is_nobody(name: str) -> bool:
    return name == "-" or people.is_nobody(name)


def _users(descriptions: pa.Array) -> pa.Array:
    """Who acted. A review names the attempt's owner first, and the reviewer last."""
    distinct = descriptions.dictionary
    ids = _extracted(distinct, _ID)
    if (reviews := pc.match_substring(distinct, "has had their")).true_count:
        ids = pc.replace_with_mask(ids, reviews, _extracted(distinct.filter(reviews), ".*" + _ID))
    return _label(ids).take(descriptions.indices)


def _details(actions: pa.Table, descriptions: pa.Array) -> pa.Table:
    descriptions = _label(descriptions.cast(pa.string()))
    for name, pattern in _DETAILS.items():
        found = _extracted(descriptions.dictionary, pattern).take(descriptions.indices)
        actions = actions.append_column(name, found)
    return actions


def _unescaped(names: pa.Array) -> pa.Array:
    """The `-` that stands for no user may be written `'-`, so that it is not read as a formula."""
    if not pc.equal(names.dictionary, "'-").true_count:
        return names
    return _label(pc.replace_substring_regex(names.cast(pa.string()), "^'-$", "-"))


def _actions(events: pa.Array, descriptions: pa.Array) -> pa.Array:
    codes = np.full(len(events), -1, np.int32)
    informative = _matches(descriptions, "|".join(words for _, words in ACTIONS.values()))
    matching = _label(descriptions.filter(informative).cast(pa.string()))
    for code, (name, words) in enumerate(ACTIONS.values()):
        codes[_matches(events, rf"^({name})\.?$")] = code
        codes[np.flatnonzero(informative)[_matches(matching, words)]] = code
    return pa.DictionaryArray.from_arrays(codes, list(ACTIONS), mask=codes < 0)


def _extracted(words: pa.Array, pattern: str) -> pa.Array:
    (found,) = pc.extract_regex(words, pattern).flatten()
    return found


def _matches(labels: pa.Array, pattern: str) -> Flags:
    found = pc.match_substring_regex(labels.dictionary, pattern, ignore_case=True)
    return truths(found.take(labels.indices))


def _label(words: pa.Array) -> pa.Array:
    return words.cast(LABEL)
