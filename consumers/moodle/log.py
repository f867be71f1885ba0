"""Moodle's Logs report, in any language.

Headers and event names are translated. Descriptions stay in English, and hold the users' ids.
"""

from collections import Counter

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
    rows = pa.concat_tables(found or [_rows(table.whole(columns), dates, ignored, refused)])
    return ActivityLog(table.name, rows.to_pandas(), dates.order, ignored, refused)


def _rows(
    chunk: Chunk, dates: DateParser, ignored: Counter[str], refused: list[Refusal]
) -> pa.Table:
    text = {name: _label(chunk.text(name)) for name in _COLUMNS}
    text |= {name: _unescaped(text[name]) for name in ("name", "other_name")}
    times, _ = values.time(dates.iso(chunk, "time"))
    actions = _actions(text["event"], text["description"])
    first = _ids(text["description"], _ID)
    reviewed = _matches(text["description"], "has had their")  # it names the attempt's owner first
    last = _ids(text["description"], ".*" + _ID, only=reviewed | truths(actions.is_valid()))
    users = _label(pc.if_else(reviewed, last, first))

    names = text["name"]
    nobody = pa.array(
        [n == "-" or people.is_nobody(n) for n in names.dictionary.to_pylist()], "bool"
    )
    guests = truths(pc.fill_null(nobody.take(names.indices), True)) | _matches(users, "^(0|-1)$")
    scripts = _matches(text["origin"], "^(cli|restore)$") & truths(actions.is_null()) & ~guests
    guests &= truths(actions.is_null())  # a script enrols people in nobody's name
    ignored.update({people.NOBODY: int(guests.sum()), "a script did it": int(scripts.sum())})
    undated = truths(times.is_null()) & ~guests & ~scripts
    for at in np.flatnonzero(undated).tolist():
        fields = {name: text[name][at].as_py() for name in ("time", "name", "event")}
        refused.append(
            Refusal(chunk.place(at), "the time is not a date", msgspec.json.encode(fields))
        )
    kept = {name: text[name] for name in ("name", "other_name", "course", "context")}
    kept |= {"row": chunk.rows, "time": times, "action": actions}
    kept |= {"user": users, "other_user": _label(last)}
    return pa.table(kept).filter(~guests & ~scripts & ~undated)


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


def _ids(descriptions: pa.Array, pattern: str, only: Flags | None = None) -> pa.Array:
    if only is not None:
        descriptions = _label(pc.if_else(only, descriptions, None).cast(pa.string()))
    (ids,) = pc.extract_regex(descriptions.dictionary, pattern).flatten()
    return ids.take(descriptions.indices)


def _matches(labels: pa.Array, pattern: str) -> Flags:
    found = pc.match_substring_regex(labels.dictionary, pattern, ignore_case=True)
    return truths(found.take(labels.indices))


def _label(words: pa.Array) -> pa.Array:
    return words.cast(LABEL)
