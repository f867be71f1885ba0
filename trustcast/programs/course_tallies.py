"""All that programs need of one year of a course. None of it is about any one learner."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

import numpy as np
import pandas as pd

from trustcast import suppression
from trustcast.arrays import Flags, Floats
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

RISK_FIGURES = ("learners", "flagged", "n", "accuracy", "level", *RISK_VARIANCES)
Table = dict[str, np.ndarray]  # by column; a data frame costs far more at this size


class Run(NamedTuple):
    week: int
    state: RunState
    firing: Sequence[Alert]


class Published(NamedTuple):
    """A year's runs. Both tables need their flags, and the rows of three views, oldest first:
    the live ones, the last run's revised ones, and the realised.
    """

    runs: Sequence[Run]
    trust: Table
    risks: Table
    realised: RealisedState | None

    @classmethod
    def of(cls, weeks: Sequence[WeeklyResult], realised: Realised | None) -> "Published":
        results: list[WeeklyResult | Realised] = [*weeks, *filter(None, [realised])]
        trust = pd.concat([each.trust for each in results], ignore_index=True)
        trust = trust[(trust["view"] != "revised") | (trust.as_of_week == weeks[-1].week)]
        trust = trust.sort_values("week", kind="stable")
        risks = standing(each.risks for each in results)
        predicted = Counter((x.week, name) for x in weeks for name in x.predictions.predicted)
        return cls(
            [Run(week.week, week.state, week.firing) for week in weeks],
            _table(trust.join(suppression.trust_flags(trust, predicted))),
            _table(risks.join(suppression.risk_flags(risks))),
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
        found[:, 1:] = _risk_records(published.risks, size)
        levels = np.full((size, size, 2, 3), np.nan)
        sound_from, alerting = np.zeros((2, size))
        tallied = defaultdict(list)  # the weeks of a run's stack of tallies, by its classes
        for run in published.runs:
            tally, merging = run.state.tallies.tally, records.merging(_classes(run))
            tallied[_classes(run)].append(run.week)
            sums = np.stack([tally.confusion.sum(axis=-1), tally.given], axis=1)
            levels[run.week, tallied[_classes(run)]] = sums @ merging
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


def _table(frame: pd.DataFrame) -> Table:
    return {str(name): column.to_numpy() for name, column in frame.items()}


def _where(table: Table, rows: Flags) -> Table:
    return {name: column[rows] for name, column in table.items()}


def _views(table: Table, last_week: int) -> tuple[Flags, Flags, Flags]:
    """Which rows make up each of VIEWS. The last week's revised figures are its live ones."""
    realised = table["view"] == "realised"
    return table["view"] == "live", ~realised & (table["as_of_week"] == last_week), realised


def _class_records(published: Published, size: int) -> Floats:
    runs, trust, last = published.runs, published.trust, published.runs[-1]
    found = np.full((size, len(VIEWS), WIDTH), np.nan)
    predicted = {run.week: run.state.tallies.tally.confusion[-1].sum(axis=0) for run in runs}

    def put(view: int, weeks: Sequence[int], tallies: WeeklyTallies, rows: Table) -> None:
        counts = np.array([predicted[week] for week in weeks]).round()
        merged = records.regrouped(tallies, records.merging(counts.shape[1]))
        sd = _implied_sd(tallies, rows) if view != REALISED else np.zeros(len(weeks))
        found[weeks, view] = Records.of(merged, sd, _hidden(tallies.tally, counts, rows)).values

    live, latest, realised = _views(trust, last.week)
    for classes in {_classes(run) for run in runs}:
        alike = [run for run in runs if _classes(run) == classes]
        weeks, stacks = [run.week for run in alike], [run.state.tallies for run in alike]
        tallies = WeeklyTallies(
            Tally.stack([each.tally[-1] for each in stacks]),
            Tally.stack([each.variance[-1] for each in stacks]),
        )
        put(LIVE, weeks, tallies, _where(trust, live & np.isin(trust["week"], weeks)))
        if classes == _classes(last):
            put(REVISED, weeks, last.state.tallies, _where(trust, latest))
    if (state := published.realised) and len(state.classes) == len(predicted[state.weeks[-1]]):
        put(REALISED, state.weeks, state.tallies, _where(trust, realised))
    return found


def _implied_sd(tallies: WeeklyTallies, rows: Table) -> Floats:
    """Each week's between-year deviation. Its published interval's width² is linear in sd²."""
    accuracy = indices(tallies.tally)["accuracy"][:, 0]
    lows = (intervals(tallies, sd)["accuracy_low"][:, 0] for sd in (0, PRIOR_SD))
    sampling, usual = ((accuracy - low) ** 2 for low in lows)
    own = (accuracy - rows["accuracy_low"][rows["scope"] == "overall"]) ** 2
    known = usual - sampling > 1e-14
    ratio = np.divide(own - sampling, usual - sampling, np.ones(len(own)), where=known)
    return np.asarray(PRIOR_SD * np.sqrt(np.maximum(ratio, 0)))


def _hidden(tally: Tally, predicted: Floats, rows: Table) -> list[Floats]:
    level, accuracy = (
        rows[name].reshape(len(predicted), -1) for name in ("level_withheld", "accuracy_withheld")
    )
    members = tally.confusion.sum(axis=-1)
    return [
        records.hidden(members, accuracy[:, 2:]),
        records.hidden(predicted, suppression.withheld_parts(predicted)),
        records.hidden(members, level[:, 2:]),
        records.hidden(members, accuracy[:, 2:]),
        np.where(accuracy[:, 0], members.sum(axis=-1), np.nan),
    ]


def _risk_records(rows: Table, size: int) -> Floats:
    """A risk's rows hold all of its tally that its own indices need."""
    found = np.full((size, len(RISKS), len(VIEWS), WIDTH), np.nan)
    if len(rows["week"]):
        values = _risk_view(rows).values
        for view, in_view in zip(VIEWS, _views(rows, size - 1), strict=True):
            for number, risk in enumerate(RISKS):
                wanted = in_view & (rows["scope"] == risk)
                # Of a week's realised rows, the last one stands.
                found[rows["week"][wanted], number, view] = values[wanted]
    return found


def _risk_view(rows: Table) -> Records:
    figures = np.nan_to_num(np.array([rows[name] for name in RISK_FIGURES], float))
    learners, flagged, n, accuracy, level, *variances, sd = figures
    none, found = np.zeros(len(n)), n * accuracy

    def tally(cells: Sequence[Floats], given: Floats, squared: Floats) -> Tally:
        sums = (np.column_stack([none, each]) for each in (given, squared))
        return Tally(np.column_stack(cells).reshape(-1, 2, 2), *sums)

    variance, of_flagged, *moments = variances
    tallies = WeeklyTallies(
        tally([learners - n - flagged + found, flagged - found, n - found, found], n * level, none),
        tally([none, none, variance - of_flagged, of_flagged], *moments),
    )
    members, predicted = (np.column_stack([learners - each, each]) for each in (n, flagged))
    count, right = (
        records.hidden(members, np.column_stack([rows[name]] * 2))
        for name in ("count_withheld", "accuracy_withheld")
    )
    flags_hidden = records.hidden(predicted, suppression.withheld_parts(predicted))
    hidden = (count, flags_hidden, count, right, none + np.nan)
    return Records.of(records.regrouped(tallies, records.merging(2)), sd, hidden)
