"""Live, revised and realised trust in the risks. Each is tallied as two classes, the risk first."""

from collections.abc import Mapping, Sequence
from functools import reduce

import numpy as np
import pandas as pd

from trustcast.arrays import Flags, Floats, Keys
from trustcast.results import WeeklyResult
from trustcast.results.risks import LEAVE_WEEKS, RISK_TABLE, RISK_VALUES, RISK_VARIANCES, no_risks
from trustcast.risks.beliefs import RiskBeliefs
from trustcast.risks.leaving import Leavers, left_after
from trustcast.state import Snapshot
from trustcast.trust.indices import Z90, indices, wilson
from trustcast.trust.intervals import intervals
from trustcast.trust.tally import Tally
from trustcast.trust.weekly_predictions import WeeklyPredictions, keys
from trustcast.trust.weekly_tallies import Beliefs, WeeklyTallies

Weeks = Mapping[int, WeeklyPredictions]
Columns = dict[str, np.ndarray]
_RISK_SCOPE = 2  # of the scopes of `indices`: after overall and global


def believed(
    current: WeeklyResult, earlier: Sequence[WeeklyResult], now: Snapshot, beliefs: RiskBeliefs
) -> pd.DataFrame:
    """A run's rows. Leaving is realised after four weeks, and again if its count then changes."""
    week, learners = current.week, keys(now.learners)
    not_pass, leave = (_predicted([*earlier, current], risk) for risk in ("not_pass", "leave"))
    tallies = WeeklyTallies.of(list(not_pass.values()), _beliefs(learners, beliefs.not_pass))
    tables = [_believed_rows("not_pass", not_pass, tallies, beliefs.not_pass_sd)]

    recent = {number: each for number, each in leave.items() if number + LEAVE_WEEKS > week}
    stacks = []
    for number, predicted in recent.items():
        to_come = 1 - (1 - beliefs.leave) ** ((number + LEAVE_WEEKS - week) / LEAVE_WEEKS)
        risk = np.where(left_after(now, number), 1, to_come)
        stacks.append(WeeklyTallies.of([predicted], _beliefs(learners, risk)))
    tallies = reduce(WeeklyTallies.followed_by, stacks)
    tables.append(_believed_rows("leave", recent, tallies, beliefs.leave_sd))
    shown = leave[week].rows(learners) >= 0
    tables[-1]["baseline"][-1] = beliefs.leave_baseline[shown].sum()

    over = {number: each for number, each in leave.items() if number not in recent}
    tables += _realised_leaving(over, earlier, now, learners)
    return _table(tables, week, beliefs.by_result)


def realised(weeks: Sequence[WeeklyResult], final: Snapshot) -> pd.DataFrame:
    """A closed year's rows: not passing, and the leaving that its runs left open or out of date."""
    not_pass, learners = _predicted(weeks, "not_pass"), keys(final.learners)
    if not not_pass:
        return no_risks()
    tally = WeeklyTallies.of(list(not_pass.values()), _beliefs(learners, final.not_pass)).tally
    tables = [_realised_rows("not_pass", list(not_pass), tally)]
    tables += _realised_leaving(_predicted(weeks, "leave"), weeks, final, learners)
    return _table(tables, weeks[-1].week, final.by_result)


def count_interval(expected: Floats, variance: Floats, sd: float | Floats) -> tuple[Floats, Floats]:
    """90%, in whole learners. It is symmetric in the square root, since small counts are skewed.

    `variance` is ΣQ(1−Q), which is also the count's slope in a shared error of the log-odds.

    >>> np.ravel(count_interval(np.array([60.0]), np.array([56.0]), 0.2)).tolist()
    [40.0, 84.0]
    """
    root = np.sqrt(np.maximum(expected, 1e-12))
    half = Z90 * np.sqrt(np.maximum(variance, 0) + (sd * variance) ** 2) / (2 * root)
    low, high = np.maximum(root - half, 0) ** 2, (root + half) ** 2
    whole = expected.round(6)
    return np.minimum(low.round(), np.floor(whole)), np.maximum(high.round(), np.ceil(whole))


def _predicted(weeks: Sequence[WeeklyResult], risk: str) -> Weeks:
    """Weeks that an older version published have no risks."""
    return {week.week: week.risks_indexed[risk] for week in weeks if week.risks_indexed}


def _beliefs(learners: Keys, risk: Floats | Flags) -> Beliefs:
    return Beliefs(learners, np.array([risk, 1.0 - risk], float).T)


def _realised_leaving(
    weeks: Weeks, earlier: Sequence[WeeklyResult], now: Snapshot, learners: Keys
) -> list[Columns]:
    published = {week: n for run in earlier for week, n in run.leavers.items()}
    changed, leavers = {}, Leavers(now)
    for number, predicted in weeks.items():
        if leavers.after(number, predicted) != published.get(number):
            left = left_after(now, number)
            changed[number] = WeeklyTallies.of([predicted], _beliefs(learners, left)).tally[0]
    if not changed:
        return []
    return [_realised_rows("leave", list(changed), Tally.stack(list(changed.values())))]


def _believed_rows(risk: str, weeks: Weeks, tallies: WeeklyTallies, sd: float) -> Columns:
    figures = intervals(tallies, sd)
    rows = _rows(risk, list(weeks), tallies.tally, figures)
    variance = tallies.variance.confusion[:, 0].sum(axis=-1)
    sums = (tallies.variance.confusion[:, 0], tallies.variance.given, tallies.variance.squared)
    variances = (variance, *(each[:, 0] for each in sums), np.full(len(weeks), sd))
    rows |= dict(zip(RISK_VARIANCES, variances, strict=True))
    low, high = count_interval(rows["n"], variance, sd)
    views = np.array(["revised"] * (len(weeks) - 1) + ["live"])
    return rows | {"view": views, "n_low": low, "n_high": np.minimum(high, rows["learners"])}


def _realised_rows(risk: str, weeks: Sequence[int], tally: Tally) -> Columns:
    figures = indices(tally)
    figures["accuracy_low"], figures["accuracy_high"] = wilson(figures["accuracy"], figures["n"])
    return _rows(risk, weeks, tally, figures) | {"view": np.full(len(weeks), "realised")}


def _rows(risk: str, weeks: Sequence[int], tally: Tally, figures: Mapping[str, Floats]) -> Columns:
    return (
        {name: np.full(len(weeks), np.nan) for name in (*RISK_VALUES, *RISK_VARIANCES, "baseline")}
        | {name: values[:, _RISK_SCOPE] for name, values in figures.items()}
        | {"week": np.array(weeks), "scope": np.full(len(weeks), risk)}
        | {"learners": tally.confusion.sum(axis=(1, 2)).round()}
        | {"flagged": tally.confusion[:, :, 0].sum(axis=1).round()}
    )


def _table(tables: Sequence[Columns], as_of_week: int, by_result: bool) -> pd.DataFrame:
    columns: dict[str, object] = {"as_of_week": as_of_week, "by_result": by_result}
    columns |= {name: np.concatenate([each[name] for each in tables]) for name in tables[0]}
    return pd.DataFrame({name: columns[name] for name in RISK_TABLE})
