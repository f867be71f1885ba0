"""Scrapes beside version 0.1.0, and pages and commands, with 1,000 courses of 60 learners.

python -m benchmarks.many_courses [COURSES]
"""

import json
import sys
import tempfile
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

from benchmarks import release, visiting
from benchmarks.measuring import TRUSTCAST, Row, run
from benchmarks.university import DIFFERENT, NOW, University, write_events
from trustcast.store.auth import users
from trustcast.store.auth.users import Grant, User
from trustcast.store.database import Store
from trustcast.store.overview import courses as known_courses

_WEEKS_AGO = 2
_SCRAPING = Path(__file__).with_name("peers") / "scraping.py"
_SCRAPES = ("only event counts have changed", "after one course's run", "after every course's run")
_HEAD, _TUTOR = "head@school.example", "0@school.example"
_PAGES = {
    "the overview": ("/", _HEAD),
    "a program's overview": ("/?program=p1", _HEAD),
    "a tutor's list": ("/", _TUTOR),
    "alerts": ("/alerts", _HEAD),
    "people": ("/people", _HEAD),
    "`/api/courses`": ("/api/courses", visiting.TOKEN),
}


def measure(courses: int = 1000) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        new, old, source = (Path(tempfile.mkdtemp(dir=folder)) for _ in range(3))
        write_events(events := Path(folder))
        peer = University(old, events, release.unpack(source), is_release=True)
        theirs, ours = _filled(peer, courses), _filled(University(new, events), courses)
        programs = {f"p{digit}": {"courses": [f"*{digit}"]} for digit in range(10)}
        ours["TRUSTCAST_PROGRAMS"] = json.dumps(programs)
        _add_staff(ours["TRUSTCAST_DATABASE_URL"])
        run(TRUSTCAST, "run", **ours)  # draws the lists, and pools the programs
        before = run(*peer.python, _SCRAPING, courses, **theirs).printed.split()
        after = run(sys.executable, _SCRAPING, courses, **ours).printed.split()
        size = f"{courses:,} courses"
        for when, was, now in zip(_SCRAPES, map(float, before), map(float, after), strict=True):
            work = f"`/metrics`, {size}: {when}"
            yield Row(work, f"{now:.2f} s", f"0.1.0: {was:.2f} s", f"{was / now:.1f}×", "5×")
        for title, (path, user) in _PAGES.items():
            seconds, _ = visiting.cost(path, user, **ours)
            yield Row(f"Page: {title}, {size}", f"{seconds:.2f} s", "", "", "0.1 s")
        start, status = (run(TRUSTCAST, *x, **ours).processor for x in (["quarantine"], ["status"]))
        beside = f"a command with nothing to read: {start:.1f} s"
        yield Row(f"`status`, {size}", f"{status:.1f} s", beside, f"{status / start:.1f}×", "")


def _filled(university: University, courses: int) -> dict[str, str]:
    """Returns the settings that open its store."""
    university.receive(_WEEKS_AGO)
    university.command(_WEEKS_AGO, "run")
    university.copy_courses(courses // DIFFERENT)
    return {
        "TRUSTCAST_DATABASE_URL": f"sqlite:///{university.folder}/store.db",
        "TRUSTCAST_NOW": (NOW - timedelta(weeks=_WEEKS_AGO)).isoformat(),
        "TRUSTCAST_TOKEN": visiting.TOKEN,
    }


def _add_staff(url: str) -> None:
    """A tutor for every four courses."""
    with Store(url).write() as db:
        users.add(db, User(_HEAD, None, "administrator"))
        for number, course in enumerate(known_courses(db)):
            users.add(db, User(f"{number // 4}@school.example", None, "teacher", (Grant(course),)))


if __name__ == "__main__":
    for row in measure(*map(int, sys.argv[1:])):
        print(" | ".join(row), flush=True)
