"""Trust in the risk of not passing, for the contacted and the others apart.

Only the contacted are tallied. The others are what is left of the published tally, so the two
always add up to it, and an erased learner cannot be found as their difference from it.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from trustcast import suppression
from trustcast.alerts.drops import LAG_WEEKS
from trustcast.arrays import Flags, Floats
from trustcast.programs import records
from trustcast.programs.course_tallies import CourseTallies, calendar_week, sunday
from trustcast.programs.disclosure import Tier, shown_in_courses, shown_in_programs
from trustcast.programs.records import LIVE, REALISED, REVISED, SUBJECTS, SUMS, VIEW_NAMES, Records
from trustcast.programs.table import pooled_sums, risk_figures
from trustcast.programs.timeline import Timeline
from trustcast.results.contacts import STRATA, StratumFigures, StratumSums, Week
from trustcast.results.programs import ProgramFigures
from trustcast.results.risks import FLAGGED_AT
from trustcast.trust.weekly_predictions import WeeklyPredictions, keys
from trustcast.trust.weekly_tallies import Beliefs, WeeklyTallies

Risks = Mapping[str, float]  # the probability of not passing, by learner
RISK = "not_pass"
_SUBJECT = SUBJECTS.index(RISK)
_OF_OTHERS = np.array([False, True, False, True])  # among the cells of `_Split`


def weeks_needed(course: CourseTallies) -> range:
    """A running year is judged on its last few weeks, and a closed one on all."""
    return range(1 if course.closed else max(course.last - LAG_WEEKS, 1), course.last + 1)


def tally(
    course: CourseTallies,
    risks: Mapping[int, Risks],
    beliefs: Mapping[int, Risks],
) -> list[StratumSums]:
    """From the risks of the contacted by week, and any REVISED and REALISED beliefs about them."""
    later = {view: _beliefs(each) for view, each in beliefs.items()}
    found = []
    for week, predicted in risks.items():
        live = _beliefs(predicted)
        flagged = (live.probabilities[:, 1] >= FLAGGED_AT).astype(int)
        predictions = WeeklyPredictions(pd.Index(live.learners), live.probabilities, flagged)
        for view, believed in ({LIVE: live} | later).items():
            whole = course.records[week, _SUBJECT, view, : SUMS + 1]
            if not Records(whole).present or (view == REVISED and week < course.last - LAG_WEEKS):
                continue
            tallies = WeeklyTallies.of([predictions], believed)
            own = Records.of(records.regrouped(tallies, records.merging(2)), whole[SUMS:], ())
            others = np.append((whole - own.values[0])[:SUMS].round(9), whole[SUMS])
            found.append(StratumSums(week, view, np.vstack([own.values, others])))
    return found


def of_course(
    tallied: Sequence[StratumSums], *, withhold: bool = True
) -> list[StratumFigures[int]]:
    """A closed year's realised weeks. Otherwise the last week, and one four weeks before it."""
    sums = {(each.week, each.view): each.sums for each in tallied}
    last = max((week for week, _ in sums), default=0)
    chosen = [key for key in sums if key[1] == REALISED]
    found: list[StratumFigures[int]] = []
    for week, view in chosen or [(last, LIVE), (last - LAG_WEEKS, REVISED)]:
        if (week, view) in sums:
            split = _Split(sums[week, view][None], sums[week, LIVE][None])
            if split.has_contacted[0]:
                shown = shown_in_courses(split.tiers)[0] | (not withhold)
                found += _rows(week, view, sums[week, view], split.expected[0], shown)
    return found


def of_programs(
    timeline: Timeline,
    tallied: Sequence[Sequence[StratumSums]],
    wholes: Sequence[ProgramFigures],
    *,
    withhold: bool = True,
) -> list[list[StratumFigures[date]]]:
    """For each of the timeline's programs. `tallied` is by course, and empty without contacts.

    `wholes` are the programs' published rows for the RISK. The strata add up to them, so they
    show nothing that those withhold.
    """
    rows = {(x.program, calendar_week(x.week.toordinal()), x.view): x for x in wholes}
    sums = [{(each.week, each.view): each.sums for each in own} for own in tallied]
    found: list[list[StratumFigures[date]]] = [[] for _ in timeline.programs]
    for (week, view), programs in _chosen_weeks(timeline, rows).items():
        split = _of_week(timeline, sums, week, view)
        membership = timeline.pooled_membership(*timeline.records(week), _SUBJECT)
        known = Records(split.sums[:, 0]).present
        wanted = np.zeros((len(membership), len(suppression.STRATUM_FLAGS)), bool)
        chosen = []
        for number, name in enumerate(timeline.programs):
            own = membership[number]
            if name in programs and known[own].all() and split.has_contacted[own].any():
                whole, live = rows[name, week, VIEW_NAMES[view]], rows[name, week, "live"]
                flags = (whole.total_withheld, live.count_withheld, whole.count_withheld)
                wanted[number] = np.logical_not([*flags, whole.accuracy_withheld])
                chosen.append(number)
        shown = shown_in_programs(membership, wanted, split.tiers) if withhold else wanted | True
        for number in chosen:
            own = membership[number]
            pooled = np.vstack([pooled_sums(own[None], Records(split.sums[:, k])) for k in (0, 1)])
            expected = split.expected[own].sum(axis=0)
            found[number] += _rows(sunday(week), view, pooled, expected, shown[number])
    return found


@dataclass(frozen=True)
class _Split:
    """One week of some courses, in one view and live. Both are [course, stratum, sums]."""

    sums: Floats
    live: Floats

    @property
    def expected(self) -> Floats:
        return np.asarray(_confusion(self.live)[..., -1, :].sum(axis=-1))

    @property
    def has_contacted(self) -> Flags:
        return np.asarray(Records(self.sums[:, 0]).learners > 0)

    @property
    def tiers(self) -> list[Tier]:
        """One for each of the STRATUM_FLAGS. A course with nobody contacted adds nothing new."""
        learners, confusion = Records(self.sums).learners, _confusion(self.sums)
        members, flagged = confusion[..., -1, :].sum(axis=-1), confusion[..., -1].sum(axis=-1)
        wholes = (Records(self.live).learners, learners, learners)
        parts = zip((self.expected, members, flagged), wholes, strict=True)
        cells = [learners, *(np.hstack([part, whole - part]) for part, whole in parts)]
        counted = self.has_contacted[:, None]
        return [Tier(np.where(counted, x, 0), _OF_OTHERS[: x.shape[1]] & counted) for x in cells]


def _confusion(sums: Floats) -> Floats:
    return Records(sums).tallies.tally.confusion


def _beliefs(risks: Risks) -> Beliefs:
    learners = sorted(risks)
    values = np.array([risks[each] for each in learners], float)
    return Beliefs(keys(np.array(learners, object)), np.column_stack([1 - values, values]))


def _chosen_weeks(
    timeline: Timeline, rows: Collection[tuple[str, int, str]]
) -> dict[tuple[int, int], set[str]]:
    """The programs to give, by week and view. No week has two views, which could be subtracted.

    The realised week is the middle one, since little is left to predict by the end of a year.
    """
    latest = timeline.weeks.stop - 1
    believed = {latest: LIVE, latest - LAG_WEEKS: REVISED}
    found: dict[tuple[int, int], set[str]] = {key: set() for key in believed.items()}
    realised: dict[str, list[int]] = {}
    for program, week, view in sorted(rows):
        if week in believed and view == VIEW_NAMES[believed[week]]:
            found[week, believed[week]].add(program)
        elif week not in believed and view == "realised":
            realised.setdefault(program, []).append(week)
    for program, weeks in realised.items():
        found.setdefault((weeks[(len(weeks) - 1) // 2], REALISED), set()).add(program)
    return {key: programs for key, programs in found.items() if programs}


def _of_week(
    timeline: Timeline, tallied: Sequence[Mapping[tuple[int, int], Floats]], week: int, view: int
) -> _Split:
    """For the courses of a calendar week. A view that a course lacks is NaN."""
    courses, every = timeline.records(week)
    own = timeline.course_weeks(week)[courses].tolist()

    def split(view: int) -> Floats:
        whole = every.values[:, _SUBJECT, view, : SUMS + 1]
        sums = np.stack([0 * whole, whole], axis=1)
        for row, course in enumerate(courses.tolist()):
            if tallied[course]:
                sums[row] = tallied[course].get((own[row], view), np.nan)
        return sums

    return _Split(split(view), split(LIVE))


def _rows(
    week: Week, view: int, sums: Floats, expected: Floats, shown: Flags
) -> Iterator[StratumFigures[Week]]:
    figures = risk_figures(sums, view) | {"expected": expected}
    flags = dict(zip(suppression.STRATUM_FLAGS, (~shown).tolist(), strict=True))
    for row, stratum in enumerate(STRATA):
        values: dict[str, Any] = {
            name: None if flags[flag] or np.isnan(figures[name][row]) else float(figures[name][row])
            for flag, names in suppression.STRATUM_FLAGS.items()
            for name in names
        }
        yield StratumFigures(week, VIEW_NAMES[view], stratum, **values, **flags)
