"""How often alerts are false, and how soon they find faults put into real OULAD years.

    python benchmarks/alerts.py oulad.zip [--weeks 6 9 12 16 20] [--years 2014J] [--faults ...]

Delays count from the week in which a fault has touched a fifth of the learners.
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from consumers.files.sources import read
from trustcast.alerts import newsworthy
from trustcast.arrays import Flags, Floats
from trustcast.results import WeeklyResult
from trustcast.state import CourseYear, Snapshot
from trustcast.state.in_memory import InMemoryYears
from trustcast.state.snapshot import LEAD
from trustcast.step import step
from trustcast.training.history import History

Fault = Callable[[Snapshot, int], Snapshot]


def _half(now: Snapshot) -> Flags:
    return np.array([int(name) % 2 == 0 for name in now.learners], bool)


def _remarked(change: Callable[[Floats], Floats]) -> Fault:
    return lambda now, day: replace(
        now, mark=np.where(now.marked >= day, change(now.mark), now.mark)
    )


def _wrong_learners(now: Snapshot, day: int) -> Snapshot:
    """Each week's marks for a paper are dealt out at random."""
    mark = now.mark.copy()
    for column, weeks in enumerate((now.marked // 7).T):
        for week in np.unique(weeks[weeks >= day // 7]):
            rng, rows = np.random.default_rng([column, int(week)]), weeks == week
            mark[rows, column] = rng.permutation(mark[rows, column])
    return replace(now, mark=mark)


def _without(now: Snapshot, lost: Flags, *names: str) -> Snapshot:
    blanked: dict[str, Any] = {name: np.where(lost, np.nan, getattr(now, name)) for name in names}
    return replace(now, **blanked)


def _unseen(now: Snapshot, day: int, rows: Flags | slice) -> Snapshot:
    activity = now.activity.copy()
    activity[rows, LEAD + day :] = 0
    return replace(now, activity=activity)


FAULTS: dict[str, Fault] = {
    "wrong_scale": _remarked(lambda mark: mark / 5),
    "harder_paper": _remarked(lambda mark: np.maximum(mark - 0.25, 0)),
    "inflated_marks": _remarked(lambda mark: np.minimum(mark + 0.25, 1)),
    "wrong_learners": _wrong_learners,
    "lost_marks": lambda now, day: _without(now, now.marked >= day, "marked", "mark"),
    "lost_submissions": lambda now, day: _without(
        now, (now.handed_in >= day) & _half(now)[:, None], "handed_in", "marked", "mark"
    ),
    "silent_platform": lambda now, day: _unseen(now, day, slice(None)),
    "half_silent": lambda now, day: _unseen(now, day, _half(now)),
}


@dataclass
class Damaged:
    """A year whose every snapshot suffers a fault."""

    year: CourseYear
    fault: Fault
    day: int

    def __getattr__(self, name: str) -> Any:
        return getattr(self.year, name)

    def as_of_week(self, week: int) -> Snapshot:
        return self.fault(self.year.as_of_week(week), self.day)

    def onset(self) -> float:
        sound = self.year.final()
        faulty = self.fault(sound, self.day)
        lost = np.isnan(faulty.handed_in)
        changed = ~np.isclose(sound.mark, faulty.mark, equal_nan=True) & (sound.share > 0)
        work = np.where(changed, np.where(lost, sound.handed_in, sound.marked), np.inf).min(axis=1)
        unseen = sound.activity != faulty.activity
        first = np.where(unseen.any(axis=1), unseen.argmax(axis=1) - LEAD, work)
        return float(np.sort(first)[self.year.as_of(self.day).active.sum() // 5] / 7) // 1 + 1


def _run(year: Any, history: History, weeks: list[WeeklyResult]) -> list[WeeklyResult]:
    for week in range(weeks[-1].week + 1 if weeks else 1, year.weeks + 1):
        weeks = [*weeks, step(year, week, history, weeks)]
    return weeks


def _trials(year: CourseYear, history: History, asked: Any) -> Iterator[dict[str, Any]]:
    healthy = _run(year, history, [])
    usual = {(a.week, a.kind, a.scope) for w in healthy for a in w.alerts if a.state == "firing"}
    print(f"{year}: {len(usual)} alerts when healthy", *sorted(usual), flush=True)
    for name, week in ((name, week) for name in asked.faults for week in asked.weeks):
        damaged = Damaged(year, FAULTS[name], 7 * week)
        weeks, onset = _run(damaged, history, healthy[:week])[week:], damaged.onset()
        fired = [a for w in weeks for a in w.alerts if a.state == "firing"]
        new = [a for a in fired if (a.week, a.kind, a.scope) not in usual]
        yield {
            "year": str(year),
            "fault": name,
            "week": week,
            "alert_in_2_weeks": any(a.week <= onset + 2 for a in new),
            "drop_in_4_weeks": any(a.week <= onset + 4 and a.kind == "trust_drop" for a in new),
            "repeats": len(new) - len({(a.kind, a.scope) for a in new}),
            "resolved": sum(a.state == "resolved" for w in weeks for a in w.alerts),
            "e_mails": sum(newsworthy(w.alerts) for w in weeks),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("oulad", type=Path)
    parser.add_argument("--weeks", type=int, nargs="+", default=[6, 9, 12, 16, 20])
    parser.add_argument("--years", nargs="+", default=["2014J"])
    parser.add_argument("--faults", nargs="*", choices=FAULTS, default=list(FAULTS))
    parser.add_argument("--borrow", action="store_true", help="learn from other courses only")
    parser.add_argument("--out", type=Path, help="a CSV file for each trial")
    asked = parser.parse_args()
    years, trials = InMemoryYears(read([asked.oulad], need_ids=False)), []
    for name in (name for name in years if name.year in asked.years):
        known = {n: years[n] for n in years if (n.course == name.course) != asked.borrow}
        trials += list(_trials(years[name], History(known), asked))
    if trials:
        table = pd.DataFrame(trials)
        by_fault = table.drop(columns=["year", "week"]).groupby("fault", sort=False)
        print(by_fault.sum().assign(trials=by_fault.size()).to_string())
        if asked.out:
            table.to_csv(asked.out, index=False)


if __name__ == "__main__":
    main()
