"""Every program's trust and alert. The scheduler and a replay both call this."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from trustcast.alerts.drops import LAG_WEEKS
from trustcast.arrays import Flags
from trustcast.programs.course_tallies import CourseTallies, sunday
from trustcast.programs.drops import Judge
from trustcast.programs.options import ProgramOptions
from trustcast.programs.table import trust_table
from trustcast.programs.timeline import Timeline
from trustcast.results.programs import ProgramResult


@dataclass(frozen=True)
class Pooled:
    programs: dict[str, ProgramResult]
    trust: pd.DataFrame
    timeline: Timeline
    judge: Judge

    def membership(self, program: str) -> Flags:
        return np.asarray(self.timeline.membership[list(self.programs).index(program)])

    def reported(self) -> Flags:
        """The courses whose own alerts now report a fault in marks or submissions."""
        return np.array([each.alerting[-1] > 0 for each in self.timeline.courses], bool)

    def stands_without(self, program: str, left_out: Flags) -> bool:
        """Whether a program's drop fires, and its other courses would show it by themselves."""
        drop, courses = self.programs[program].firing, self.membership(program)
        if drop is None or not (courses & left_out).any():
            return drop is not None
        return self.judge.stands(drop, courses & ~left_out, self.judge.last_week(courses))


def pool(
    courses: Sequence[CourseTallies], programs: Mapping[str, ProgramOptions], since: int = 0
) -> Pooled:
    """`since` is the first calendar week to pool. The order of the arguments changes nothing."""
    ordered = sorted(courses, key=lambda course: course.name)
    timeline = Timeline(ordered, dict(sorted(programs.items())), since)
    judge, trust = Judge(timeline), trust_table(timeline)
    latest = trust.groupby("program").week.max()
    results = {}
    for name, members in zip(timeline.programs, timeline.membership, strict=True):
        drops, week = judge.drops(members), judge.last_week(members)
        judged = sunday(max(week - LAG_WEEKS, timeline.weeks.start))
        results[name] = ProgramResult(
            courses=sorted({ordered[each].name.course for each in np.flatnonzero(members)}),
            week=latest.get(name),
            judged_week=drops[-1].judged_week if drops and drops[-1].firing else judged,
            drops=drops,
        )
    return Pooled(results, trust, timeline, judge)
