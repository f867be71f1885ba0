"""A course file that is being written: its values, its comments, and what is left to do."""

from dataclasses import dataclass, field
from datetime import date
from typing import Any, NamedTuple

import tomlkit
from tomlkit.items import Item, Table

_MONDAY, _HOLIDAY = date(2026, 9, 7), (date(2026, 12, 21), date(2027, 1, 3))
# Each key's comment, and an example to show while it has no value.
_KEYS: dict[str, tuple[str, object]] = {
    "course": ("The same name every year: that is how a course learns from its past.", "physics"),
    "year": ("", "2026"),
    "start": ("The first day of week 1, and how many weeks, holidays included.", _MONDAY),
    "weeks": ("", 35),
    "timezone": ("The zone of the course, and of the times in its logs.", "Europe/Paris"),
    "breaks": ("Holidays, each with its first and last day.", [_HOLIDAY]),
    "scale": ("What the final average is out of.", 20),
    "classes": (
        "Each class and its lowest average. Without this: success above 60%, high risk below 40%.",
        {"pass": 10, "fail": 0},
    ),
    "pass_mark": ("The lowest final average that passes.", 10),
    "total_weight": ("The weight of all the year's work, if some is not yet listed below.", 100),
    "aggregation": ("How the course's total is made: see the guide to grading.", "natural"),
    "drop_lowest": ("How many of the lowest marks do not count.", 1),
    "keep_highest": ("How many of the highest marks count.", 3),
    "exclude_empty": ("Whether the gradebook leaves out work that has no mark.", True),
    "use_totals": ("Whether the gradebook's course total is the final average.", False),
    "exports": ("Files, folders or patterns, from the folder of this file.", ["2026"]),
    "date_order": ('How the exports write dates: "day-first" or "month-first".', "day-first"),
    "marking_days": ("A mark with no date counts this long after its work was due and in.", 14),
    "learner_id": ('What names a learner: "id_number", "email", "name" or "platform".', "email"),
    "platform_ids": ("The platform's ids of this course.", ["https://lms.example/course/2"]),
    "enrol": ('"anyone" who is active and not staff, or only those "stated" to be.', "stated"),
    "not_learners": ("Staff and test accounts, by id, name or e-mail address.", ["Ada Tutor"]),
    "moodle_ids": ('Namesakes: a Moodle user id, and its learner ("" for staff).', {"7": "S41"}),
    "letters": ("Marks that are words, as percentages.", {"A": 90, "B": 75}),
}  # fmt: skip
_LISTS = {
    "tables": "Which column of a table holds what.",
    "categories": "Groups of work, each with a total of its own.",
    "extensions": "Other due dates, for one learner or one group.",
    "assessments": "The work that counts. Delete what does not. Only the ratios of weights matter.",
}
_ALWAYS_SHOWN = ("start", "weeks", "breaks", "classes", "total_weight", "not_learners")
FILL_IN, CHECK, FITS = "FILL IN", "CHECK", "FITS"
_PREAMBLE = (
    "One year of one course, for `trustcast import` and `trustcast replay`.",
    f"A line marked {FILL_IN} lacks its value. One marked {CHECK} holds a guess.",
)


class Undecided(NamedTuple):
    """A value that the user has to choose."""

    example: str
    why: str


@dataclass
class CourseDraft:
    values: dict[str, Any] = field(default_factory=dict)
    to_do: dict[str, tuple[str, str]] = field(default_factory=dict)  # key: FILL_IN or CHECK, why

    def text(self) -> str:
        document = tomlkit.document()
        for line in _PREAMBLE:
            document.add(tomlkit.comment(line))
        for name, (comment, example) in _KEYS.items():
            value = self.values.get(name)
            is_set = bool(value) or value == 0
            if is_set or name in self.to_do or name in _ALWAYS_SHOWN:
                _add_heading(document, comment)
                _add(document, name, value if is_set else None, example, self._note(name))
        for name, comment in _LISTS.items():
            if entries := self.values.get(name):
                _add_heading(document, comment)
                tables = tomlkit.aot()
                for number, entry in enumerate(entries):
                    tables.append(self._entry(entry, self._note(name, brief=bool(number))))
                document.add(name, tables)
        return document.as_string()

    def _entry(self, entry: dict[str, Any], note: str) -> Table:
        table = tomlkit.table()
        if note:
            table.comment(note)
        examples = {"due": self.values.get("start") or _MONDAY, "out_of": 20}
        for name, value in entry.items():
            if isinstance(value, Undecided):
                _add(table, name, None, value.example, f"{FILL_IN}: {_printable(value.why)}")
            elif value is not None:
                _add(table, name, value, None, CHECK * (self._note(name, brief=True) == CHECK))
            elif name in examples:
                _add(table, name, None, examples[name], FILL_IN)
        return table

    def _note(self, name: str, brief: bool = False) -> str:
        mark, why = self.to_do.get(name, ("", ""))
        return mark if brief or not mark else f"{mark}: {_printable(why)}"


def _printable(words: str) -> str:
    return "".join(filter(str.isprintable, words))


def _add_heading(document: tomlkit.TOMLDocument, comment: str) -> None:
    if comment:
        document.add(tomlkit.nl()).add(tomlkit.comment(comment))


def _add(
    section: tomlkit.TOMLDocument | Table, name: str, value: object, example: object, note: str
) -> None:
    """A key with no value is written as a comment, with an example."""
    item = _inline(example if value is None else value)
    if note:
        item.trivia.comment_ws, item.trivia.comment = "  ", f"# {note}"
    if value is None:
        section.add(tomlkit.comment(tomlkit.document().add(name, item).as_string().strip()))
    else:
        section.add(name, item)


def _inline(value: Any) -> Item:
    """The value on one line, with whole numbers as integers."""
    if isinstance(value, dict):
        table = tomlkit.inline_table()
        table.update({key: _inline(each) for key, each in value.items()})
        return table
    if isinstance(value, list | tuple):
        array = tomlkit.array()
        array.extend(map(_inline, value))
        return array
    item: Item = tomlkit.item(int(value) if isinstance(value, float) and value % 1 == 0 else value)
    return item
