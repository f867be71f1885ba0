"""An ordinary week of a university of small courses, beside version 0.1.0.

python -m benchmarks.university [COURSES]
"""

import sqlite3
import sys
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import product
from pathlib import Path

import msgspec

from benchmarks import release
from benchmarks.measuring import Cost, Row, run
from jobs.simulator.years import school
from trustcast.events import export

NOW = datetime(2026, 11, 18, 12, tzinfo=UTC)  # in the week after the 19th
DIFFERENT = 20  # courses. The others are copies, as running each one's 17 earlier weeks takes hours
_COMMAND = ("-c", "from service.cli import main; main()")


def write_events(folder: Path) -> None:
    """`N.jsonl` has what came in the week that ended N weeks ago; the earliest, all before too."""
    seen = set[tuple[str, ...]]()
    for ago in (2, 1, 0):
        now = NOW - timedelta(weeks=ago)
        batches = school(courses=DIFFERENT, learners=60, fault=None, now=now, week=19 - ago)
        with (folder / f"{ago}.jsonl").open("wb") as file:
            for event in (event for batch in batches for event in export.events(batch)):
                if (key := (event["course"], event["year"], event["id"])) not in seen:
                    seen.add(key)
                    file.write(msgspec.json.encode(event) + b"\n")


@dataclass(frozen=True)
class University:
    """A store, and the version of Trustcast that keeps it."""

    folder: Path
    events: Path
    python: Sequence[str] = (sys.executable,)
    is_release: bool = False  # which takes no official results, and keeps no fit

    def command(self, weeks_ago: int, *words: object) -> Cost:
        variables = {
            "TRUSTCAST_DATABASE_URL": f"sqlite:///{self.folder}/store.db",
            "TRUSTCAST_NOW": (NOW - timedelta(weeks=weeks_ago)).isoformat(),
        }
        return run(*self.python, *_COMMAND, *words, **variables)

    def receive(self, *weeks_ago: int, copies: int = 1) -> None:
        with (path := self.folder / "events.jsonl").open("wb") as file:
            for ago, copy in product(weeks_ago, range(copies)):
                with (self.events / f"{ago}.jsonl").open("rb") as lines:
                    for event in map(msgspec.json.decode, lines):
                        event["course"] += _suffix(copy)
                        if not (self.is_release and "result" in event):
                            file.write(msgspec.json.encode(event) + b"\n")
        self.command(weeks_ago[-1], "import", path)

    def copy_courses(self, copies: int) -> None:
        with closing(sqlite3.connect(self.folder / "store.db")) as db, db:
            tables = db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
            for (table,) in tables:
                columns = [f'"{row[1]}"' for row in db.execute(f"PRAGMA table_info({table})")]
                if {'"course"', '"year"'} <= set(columns) and not table.startswith("access_"):
                    others = ", ".join(each for each in columns if each not in ('"id"', '"course"'))
                    db.executemany(
                        f"INSERT INTO {table} (course, {others}) SELECT course || ?, {others} "
                        f"FROM {table} WHERE course NOT LIKE '%~%'",
                        [(_suffix(copy),) for copy in range(1, copies)],
                    )


def _suffix(copy: int) -> str:
    return f"~{copy}" if copy else ""


def ordinary_week(university: University, courses: int) -> Cost:
    """Week 19, with that week's events newly stored. Copies lack a fit until they have run."""
    copies, keeps_fits = courses // DIFFERENT, not university.is_release
    university.receive(*((2,) if keeps_fits else (2, 1)))
    university.command(1 + keeps_fits, "run")
    university.copy_courses(copies)
    if keeps_fits:
        university.receive(1, copies=copies)
        university.command(1, "run")
    university.receive(0, copies=copies)
    cost = university.command(0, "run")
    assert cost.printed.count("published week 19") == courses, cost.printed[-1000:]
    return cost


def measure(courses: int = 1000) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        small, large, old, source = (Path(tempfile.mkdtemp(dir=folder)) for _ in range(4))
        with ProcessPoolExecutor(1) as apart:  # a child's peak memory would count this process's
            apart.submit(write_events, events := Path(folder)).result()
        peer = University(old, events, release.unpack(source), is_release=True)
        theirs = ordinary_week(peer, courses)
        few = ordinary_week(University(small, events), courses // 10)
        ours = ordinary_week(University(large, events), courses)
    work = f"An ordinary week, {courses:,} courses"
    ratio = f"{theirs.processor / ours.processor:.1f}×"
    yield Row(work, _spelt(ours), f"0.1.0: {_spelt(theirs)}", ratio, "5×, 2 GiB")
    ratio = f"{ours.processor / few.processor:.1f}× the time"
    yield Row(work, _spelt(ours), f"{courses // 10}: {_spelt(few)}", ratio, "≤ 11×")


def _spelt(cost: Cost) -> str:
    return f"{cost.processor:.1f} processor s, {cost.mebibytes:,.0f} MiB"


if __name__ == "__main__":
    for row in measure(*map(int, sys.argv[1:])):
        print(" | ".join(row))
