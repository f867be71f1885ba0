"""All that programs need of one year of a course. None of it is about any one learner."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

import numpy as np
import pandas as pd

from trustcast import suppression
from trustcast.arrays import Floats
from trustcast.course.calendar import Calendar
from trustcast.events.batch import YearId
from trustcast.programs import records
from trustcast.programs.records import LIVE, REALISED, REVISED, SUBJECTS, VIEWS, WIDTH, Records
from trustcast.results import Alert, Realised, RealisedState, RunState, WeeklyResult
from trustcast.results.risks import RISK_VARIANCES, RISKS, standing
from trustcast.trust.between_year_variance import PRIOR_SD
from trustcast.trust.indices import indices
from trustcast.trust.intervals import intervals
from trustcast.trust.tally import Tally
from trustcast.trust.weekly_tallies import WeeklyTallies


class Run(NamedTuple):
    week: int
    state: RunState
    firing: Sequence[Alert]


class Published(NamedTuple):
    """A year's runs. `trust` needs the live rows, the last run's revised ones and the realised."""

    runs: Sequence[Run]
    trust: pd.DataFrame
    risks: pd.DataFrame  # with the realised rows that still stand
    realised: RealisedState | None

    @classmethod
    def of(cls, weeks: Sequence[WeeklyResult], realised: Realised | None) -> "Published":
        results: list[WeeklyResult | Realised] = [*weeks, *filter(None, [realised])]
        return cls(
            [Run(week.week, week.state, week.firing) for week in weeks],
            pd.concat([each.trust for each in results], ignore_index=True),
            standing(each.risks for each in results),
            realised.state if realised else None,
        )


@dataclass(frozen=True)
class CourseTallies:
    """Its arrays are indexed by the course's own weeks, up to the last published; 0 is unused."""

    name: YearId
    offset: int  # week w ends in the calendar week `offset + w`
    weeks: int  # as scheduled
    records: Floats  # [week, subject, view, record]
    levels: Floats  # [as-of week, week, 2, class]: the members, and the probability given to them
    sound_from: Floats  # [week]: the first week that the course's own alerts would then judge
    alerting: Floats  # [week]: 1 while its own alerts report a fault in marks or submissions

    @classmethod
    def of(
        cls, name: YearId, calendar: Calendar, weeks: int, published: Published
    ) -> "CourseTallies":
        size = published.runs[-1].week + 1
        found = np.full((size, len(SUBJECTS), len(VIEWS), WIDTH), np.nan)
        found[:, 0] = _class_records(published, size)
        for subject, risk in enumerate(RISKS, 1):
            found[:, subject] = _risk_records(published.risks[published.risks.scope == risk], size)
        levels = np.full((size, size, 2, 3), np.nan)
        sound_from, alerting = np.zeros((2, size))
        for run in published.runs:
            tally = run.state.tallies.tally
            sums = np.stack([tally.confusion.sum(axis=-1), tally.given], axis=1)
            levels[run.week, _tallied(published.runs, run)] = sums @ records.merging(_classes(run))
            sound_from[run.week] = run.state.alerts.sound_from
            alerting[run.week] = any(map(_about_marks, run.firing))
        offset = calendar_week(calendar.start.toordinal() - 1)
        return cls(name, offset, weeks, found, levels, sound_from, alerting)

    @property
    def last(self) -> int:
        return len(self.records) - 1

    @property
    def closed(self) -> bool:
        return bool(Records(self.records[:, 0, REALISED]).present.any())


def calendar_week(ordinal: int) -> int:
    """The number of the week, Monday to Sunday, that a date's ordinal lies in.

    >>> sunday(calendar_week(date(2026, 11, 16).toordinal()))
    datetime.date(2026, 11, 22)
    """
    return (ordinal + 6) // 7


def sunday(week: int) -> date:
    return date.fromordinal(7 * week)


def _about_marks(alert: Alert) -> bool:
    if alert.kind == "data_gap":
        return alert.scope in ("marks", "submissions")
    return "cause" in alert.facts and not alert.facts.get("watched")  # a floor has no cause


def _classes(run: Run) -> int:
    return int(run.state.tallies.tally.given.shape[-1])


def _tallied(runs: Sequence[Run], run: Run) -> list[int]:
    """The weeks of a run's stack of tallies."""
    return [each.week for each in runs if each.week <= run.week and _classes(each) == _classes(run)]


def _class_records(published: Published, size: int) -> Floats:
    runs, trust, last = published.runs, published.trust, published.runs[-1]
    found = np.full((size, len(VIEWS), WIDTH), np.nan)
    predicted = {run.week: run.state.tallies.tally.confusion[-1].sum(axis=0) for run in runs}

    def put(view: int, weeks: Sequence[int], tallies: WeeklyTallies, rows: pd.DataFrame) -> None:
        counts = np.array([predicted[week] for week in weeks]).round()
        merged = records.regrouped(tallies, records.merging(counts.shape[1]))
        sd = _implied_sd(tallies, rows) if view != REALISED else np.zeros(len(weeks))
        found[weeks, view] = Records.of(merged, sd, _hidden(tallies.tally, counts, rows)).values

    for classes in {_classes(run) for run in runs}:
        alike = [run for run in runs if _classes(run) == classes]
        weeks, stacks = [run.week for run in alike], [run.state.tallies for run in alike]
        live = WeeklyTallies(
            Tally.stack([each.tally[-1] for each in stacks]),
            Tally.stack([each.variance[-1] for each in stacks]),
        )
        put(LIVE, weeks, live, trust[(trust["view"] == "live") & trust.week.isin(weeks)])
    latest = trust[(trust["view"] != "realised") & (trust.as_of_week == last.week)]
    put(
        REVISED, _tallied(runs, last), last.state.tallies, latest.sort_values("week", kind="stable")
    )
    if (state := published.realised) and len(state.classes) == len(predicted[state.weeks[-1]]):
        put(REALISED, state.weeks, state.tallies, trust[trust["view"] == "realised"])
    return found


def _implied_sd(tallies: WeeklyTallies, rows: pd.DataFrame) -> Floats:
    """Each week's between-year deviation. Its published interval's width² is linear in sd²."""
    accuracy = indices(tallies.tally)["accuracy"][:, 0]
    lows = (intervals(tallies, sd)["accuracy_low"][:, 0] for sd in (0, PRIOR_SD))
    sampling, usual = ((accuracy - low) ** 2 for low in lows)
    own = (accuracy - rows.accuracy_low[rows.scope == "overall"].to_numpy(float)) ** 2
    known = usual - sampling > 1e-14
    ratio = np.divide(own - sampling, usual - sampling, np.ones(len(own)), where=known)
    return np.asarray(PRIOR_SD * np.sqrt(np.maximum(ratio, 0)))


def _hidden(tally: Tally, predicted: Floats, rows: pd.DataFrame) -> list[Floats]:
    weeks, scopes = (
        rows[name].to_numpy().reshape(len(predicted), -1) for name in ("week", "scope")
    )
    cells = zip(weeks[:, 2:].flat, scopes[:, 2:].flat, strict=True)
    flags = suppression.trust_flags(rows, dict(zip(cells, map(int, predicted.flat), strict=True)))
    level, accuracy = (
        flags[name].to_numpy().reshape(scopes.shape)
        for name in ("level_withheld", "accuracy_withheld")
    )
    members = tally.confusion.sum(axis=-1)
    return [
        records.hidden(members, accuracy[:, 2:]),
        records.hidden(predicted, suppression.withheld_parts(predicted)),
        records.hidden(members, level[:, 2:]),
        records.hidden(members, accuracy[:, 2:]),
        np.where(accuracy[:, 0], members.sum(axis=-1), np.nan),
    ]


def _risk_records(rows: pd.DataFrame, size: int) -> Floats:
    """A risk's rows hold all of its tally that its own indices need."""
    found = np.full((size, len(VIEWS), WIDTH), np.nan)
    latest = (rows["view"] != "realised") & (rows.as_of_week == size - 1)
    chosen = (rows["view"] == "live", latest, rows["view"] == "realised")
    for view, wanted in zip(VIEWS, chosen, strict=True):
        if wanted.any():
            found[rows.week[wanted].to_numpy(int), view] = _risk_view(rows[wanted]).values
    return found


def _risk_view(rows: pd.DataFrame) -> Records:
    columns = ["learners", "flagged", "n", "accuracy", "level", *RISK_VARIANCES]
    learners, flagged, n, accuracy, level, *variances, sd = np.nan_to_num(
        rows[columns].to_numpy(float).T
    )
    none, found = np.zeros(len(rows)), n * accuracy

    def tally(cells: Sequence[Floats], given: Floats, squared: Floats) -> Tally:
        sums = (np.column_stack([none, each]) for each in (given, squared))
        return Tally(np.column_stack(cells).reshape(-1, 2, 2), *sums)

    variance, of_flagged, *moments = variances
    tallies = WeeklyTallies(
        tally([learners - n - flagged + found, flagged - found, n - found, found], n * level, none),
        tally([none, none, variance - of_flagged, of_flagged], *moments),
    )
    members, predicted = (np.column_stack([learners - each, each]) for each in (n, flagged))
    flags = suppression.risk_flags(rows)
    count, right = (
        records.hidden(members, np.column_stack([flags[name]] * 2))
        for name in ("count_withheld", "accuracy_withheld")
    )
    flags_hidden = records.hidden(predicted, suppression.withheld_parts(predicted))
    hidden = (count, flags_hidden, count, right, np.full(len(rows), np.nan))
    return Records.of(records.regrouped(tallies, records.merging(2)), sd, hidden)
