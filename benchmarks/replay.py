"""Replay of each real course's last year, report included, beside a random forest a week.

Then a small and a large simulated course, and how long a command takes to start.
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.measuring import SHARED, TRUSTCAST, Row, run

SCORER = SHARED / "referee/check.py"


def measure() -> Iterator[Row]:
    yield from _real()
    with tempfile.TemporaryDirectory() as folder:
        yield from _simulated(Path(folder))
        yield from _start_up(Path(folder))


def _simulated(folder: Path) -> Iterator[Row]:
    for learners in (60, 10_000):
        events = folder / f"{learners}.csv"
        run(TRUSTCAST, "simulate", "--courses", 1, "--learners", learners, "--out", events)
        cost = run(TRUSTCAST, "replay", events, "--out", folder / "replay")
        work = f"Replay from CSV, {learners:,} learners with two past years"
        yield Row(work, f"{cost.seconds:.1f} s, {cost.mebibytes:,.0f} MiB", "", "", "")


def _start_up(folder: Path) -> Iterator[Row]:
    store = {"TRUSTCAST_DATABASE_URL": f"sqlite:///{folder}/empty.db"}
    run(TRUSTCAST, "migrate", **store)
    for command in ("--help", "status"):
        seconds = median(run(TRUSTCAST, command, **store).seconds for _ in range(3))
        yield Row(f"`{command}`, with an empty store", f"{seconds:.2f} s", "", "", "")


def _real() -> Iterator[Row]:
    if not SCORER.exists():
        print(f"Replay is not measured: the baseline is not at {SCORER}", file=sys.stderr)
        return
    printed = run(sys.executable, SCORER, "speed", PATH=str(TRUSTCAST.parent)).printed
    courses, ours, forest, ratios = (line.split() for line in printed.splitlines())
    for course, *figures in zip(courses, ours[1:], forest[1:], ratios[1:], strict=True):
        seconds, theirs, ratio = map(float, figures)
        work, target = f"Replay of OULAD, {course}", "4×" * (course == "mean")
        yield Row(
            work, f"{seconds:.1f} s", f"weekly forest: {theirs:.1f} s", f"{ratio:.1f}×", target
        )
