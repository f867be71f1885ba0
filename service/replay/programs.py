"""The programs of a replay of every course."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import pandas as pd

from jobs.replay.run import Replay
from service.presentation.spreadsheet import write_csv
from trustcast.programs.course_tallies import CourseTallies, Published
from trustcast.programs.options import ProgramOptions
from trustcast.programs.pooling import Pooled, pool
from trustcast.programs.wording import words
from trustcast.results.programs import PROGRAM_TABLE

NAMES = ("programs.csv", "program_alerts.csv")
_ALERT_COLUMNS = (
    "program",
    "kind",
    "classes",
    "since",
    "judged_week",
    "until",
    "outcome",
    "message",
)


class ReplayedPrograms:
    """Keeps only the tallies of each replay, so that any number of courses fit in memory."""

    def __init__(self, programs: Mapping[str, ProgramOptions]) -> None:
        self._programs, self._courses = programs, list[CourseTallies]()

    def add(self, done: Replay) -> None:
        year, published = done.year, Published.of(done.weeks, done.realised)
        self._courses.append(CourseTallies.of(year.name, year.calendar, year.weeks, published))

    def deliver(self, folder: Path) -> None:
        if not self._courses:
            return
        pooled = pool(self._courses, self._programs)
        tables = (pooled.trust[list(PROGRAM_TABLE)], _alerts(pooled))
        for name, table in zip(NAMES, tables, strict=True):
            write_csv(table, folder / name)
        print(*_lines(pooled), f"Wrote {', '.join(NAMES)} in {folder}", sep="\n")


def _alerts(pooled: Pooled) -> pd.DataFrame:
    rows = [
        vars(drop)
        | {"program": name, "kind": "trust_drop", "classes": "|".join(drop.classes)}
        | {"message": str(words(drop, "en"))}
        for name, result in pooled.programs.items()
        for drop in result.drops
    ]
    return pd.DataFrame(rows, columns=_ALERT_COLUMNS)


def _lines(pooled: Pooled) -> Iterator[str]:
    for name, result in pooled.programs.items():
        count = len(result.courses)
        drops = [f"trust dropped in the week ending {drop.since}" for drop in result.drops]
        courses = f"{count} course{'s' * (count != 1)}"
        yield f"Program {name}: {courses}; {'; '.join(drops) or 'no alert'}."
