"""`trustcast import` of each format, beside a plain row loop into SQLite and beside pandas.

    python -m benchmarks imports
    python -m benchmarks.imports own_csv xapi

Each side is a whole process, and each store is new. pandas only reads the file. The files are
simulated, except OULAD.
"""

import random
import sys
import tempfile
import uuid
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from benchmarks.measuring import SHARED, TRUSTCAST, Cost, Row, run
from tests.support import platforms

LEARNERS, QUIZZES, TIMES = 10_000, 40, 3
START = datetime.fromisoformat("2026-09-07")
PLAN = f"""course = "physics"
year = "2026"
start = 2026-09-07
weeks = 35
learner_id = "{{}}"
platform_ids = ["{platforms.COURSE_ID}"]
""" + "".join(
    f'[[assessments]]\nname = "Quiz {n}"\nweight = 1\nout_of = 20\ndue = 2026-10-01\n'
    for n in range(QUIZZES)
)
PANDAS = """
import sys, zipfile, pandas
name = sys.argv[1]
pandas.read_csv(zipfile.ZipFile(name).open("studentVle.csv") if name.endswith(".zip") else name)
"""


class Case(NamedTuple):
    title: str
    file: str
    size: int
    lines: Callable[[int], Iterator[str]] | None
    loop: str | None
    learner_id: str | None = None  # for a format that needs a course file


def clicks(size: int) -> Iterator[tuple[str, int, datetime]]:
    chance = random.Random(0)
    for number in range(size):
        time = START + timedelta(seconds=number * 35 * 7 * 86_400 // size)
        yield str(uuid.UUID(int=chance.getrandbits(128))), chance.randrange(2, LEARNERS), time


def line(document: Any) -> str:
    return msgspec.json.encode(document).decode() + "\n"


def own_csv(size: int) -> Iterator[str]:
    yield "id,type,course,year,time,learner,count\n"
    for identity, who, time in clicks(size):
        yield f"{identity},activity,physics,2026,{time.isoformat()}Z,u{who},1\n"


def own_lines(size: int) -> Iterator[str]:
    for identity, who, time in clicks(size):
        said = {"id": identity, "type": "activity", "course": "physics", "year": "2026"}
        yield line(said | {"time": f"{time.isoformat()}Z", "learner": f"u{who}", "count": 1})


def statements(size: int) -> Iterator[str]:
    for _, who, time in clicks(size):
        page = platforms.activity(f"{platforms.SITE}/mod/page/view.php?id={who % 50}", "page", "P")
        yield line(platforms.statement(str(who), "viewed", f"{time.isoformat()}Z", page))


def caliper_events(size: int) -> Iterator[str]:
    for _, who, time in clicks(size):
        yield line(platforms.caliper_event(who, "Viewed", f"{time.isoformat()}.000Z"))


def log(size: int) -> Iterator[str]:
    yield platforms.moodle_log(
        platforms.logged(f"{time:%d/%m/%y, %H:%M:%S}", (f"Learner L{who}", who))
        for _, who, time in clicks(size)
    )


def marks(size: int) -> list[list[object]]:
    chance = random.Random(0)
    return [
        [f"Learner L{who}", who, *(chance.randrange(41) / 2 for _ in range(QUIZZES))]
        for who in range(1, 1 + size // QUIZZES)
    ]


def moodle_gradebook(size: int) -> Iterator[str]:
    headings = [f"Quiz {n} (Real)" for n in range(QUIZZES)]
    yield platforms.moodle_gradebook("2026-12-01", marks(size), headings)


CASES = {
    "own_csv": Case("our own CSV", "e.csv", 2_000_000, own_csv, "own_csv"),
    "own_lines": Case("our own JSON lines", "e.jsonl", 1_000_000, own_lines, "own_lines"),
    "oulad": Case("OULAD", "oulad/oulad.zip", 8_400_000, None, None),
    "xapi": Case("xAPI", "e.jsonl", 500_000, statements, "xapi", "platform"),
    "caliper": Case("Caliper", "e.jsonl", 500_000, caliper_events, "caliper", "platform"),
    "log": Case("a Moodle log", "log.csv", 1_000_000, log, "moodle_log", "platform"),
    "moodle": Case(
        "a Moodle gradebook", "g.csv", 1_000_000, moodle_gradebook, "gradebook", "email"
    ),
}


def measure(*names: str) -> Iterator[Row]:
    for case in (CASES[name] for name in names or CASES):
        if case.lines or (SHARED / case.file).exists():
            with tempfile.TemporaryDirectory() as folder:
                yield from compare(case, Path(folder))


def prepare(case: Case, folder: Path) -> list[Path]:
    """The file, and its course file if it needs one."""
    if not case.lines:
        return [SHARED / case.file]
    with (folder / case.file).open("w") as file:
        file.writelines(case.lines(case.size))
    (folder / "physics.toml").write_text(PLAN.format(case.learner_id))
    return [folder / case.file, folder / "physics.toml"][: 2 if case.learner_id else 1]


def _middle(costs: Iterable[Cost]) -> Cost:
    return sorted(costs)[TIMES // 2]


def compare(case: Case, folder: Path) -> Iterator[Row]:
    sources, work = prepare(case, folder), f"`import` of {case.title}, {case.size:,} events"
    ours = _middle(
        run(TRUSTCAST, "import", *sources, TRUSTCAST_DATABASE_URL=f"sqlite:///{folder}/{n}.db")
        for n in range(TIMES)
    )
    taken = f"{ours.seconds:.1f} s"
    if case.loop:
        plain = ("-m", "benchmarks.peers.plain_files", case.loop, sources[0], folder / "plain.db")
        loop = run(sys.executable, *plain).seconds
        yield Row(work, taken, f"plain loop: {loop:.1f} s", f"{loop / ours.seconds:.1f}×", "2×")
    if case.loop in ("own_csv", None):
        limit = _middle(run(sys.executable, "-c", PANDAS, sources[0]) for _ in range(TIMES))
        beside, ratio = f"`pandas.read_csv`: {limit.seconds:.1f} s", ours.seconds / limit.seconds
        yield Row(work, taken, beside, f"{ratio:.1f}× its time", "within 5×")


if __name__ == "__main__":
    for row in measure(*sys.argv[1:]):
        print(" | ".join(row), flush=True)
