"""The programs' table of trust: the courses' tallies added up, through the usual indices."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from trustcast import suppression
from trustcast.arrays import Flags, Floats
from trustcast.programs import disclosure, records
from trustcast.programs.course_tallies import sunday
from trustcast.programs.records import CLASSES, REALISED, REVISED, SUBJECTS, SUMS, Records
from trustcast.programs.timeline import Timeline, pooled_error
from trustcast.results.programs import PROGRAM_TABLE
from trustcast.risks.views import count_interval
from trustcast.suppression import PROGRAM_FLAGS
from trustcast.trust.indices import scopes, wilson
from trustcast.trust.intervals import intervals

_WITHOUT_MIDDLE = records.merging(2).T


class _Pools(NamedTuple):
    """A row for each program, week and view of one subject."""

    program: Floats
    week: Floats
    view: Floats
    courses: Floats
    sums: Floats  # the leading columns of a record, with its `sd`
    shown: Flags  # as `Shown.flags`

    def where(self, rows: Flags) -> "_Pools":
        return _Pools._make(part[rows] for part in self)


def trust_table(timeline: Timeline) -> pd.DataFrame:
    """With the columns PROGRAM_TABLE, nothing withheld, and the PROGRAM_FLAGS."""
    found: dict[str, list[_Pools]] = {subject: [] for subject in SUBJECTS}
    for week in timeline.weeks:
        for subject, pools in _pools(timeline, week):
            found[subject].append(pools)
    tables = [
        table
        for subject, parts in found.items()
        if parts
        for table in _tables(subject, _Pools._make(map(np.concatenate, zip(*parts, strict=True))))
    ]
    if not tables:
        return pd.DataFrame(columns=[*PROGRAM_TABLE, *PROGRAM_FLAGS])
    rows = pd.concat(tables).sort_values(["program", "week", "view"], kind="stable")
    return rows.assign(
        program=np.array(list(timeline.programs))[rows.program],
        week=rows.week.map(sunday),
        view=np.array(records.VIEW_NAMES)[rows["view"]],
    ).reset_index(drop=True)[[*PROGRAM_TABLE, *PROGRAM_FLAGS]]


def _pools(timeline: Timeline, week: int) -> Iterator[tuple[str, _Pools]]:
    courses, every = timeline.records(week)
    if not len(courses):
        return
    own = timeline.course_weeks(week)[courses]
    last, offset = np.array(
        [(timeline.courses[c].last, timeline.courses[c].offset) for c in courses]
    ).T
    changed, new = own < last, own + offset == week
    for number, subject in enumerate(SUBJECTS):
        membership = timeline.pooled_membership(courses, every, number)
        # Where not all can be shown, the largest come first; but one that repeats last week's
        # figures is already out.
        order = np.lexsort((-membership.sum(axis=1), membership[:, new].any(axis=1)))
        membership = membership[order]
        headcounts = disclosure.shown_headcounts(membership, Records(every.values[:, number]))
        for view in records.VIEWS:
            each = Records(every.values[:, number, view])
            news = changed & each.present if view == REVISED else each.present
            rows = membership[:, news].any(axis=1) & ~membership[:, ~each.present].any(axis=1)
            if rows.any():
                among, revised = membership[rows], changed if view == REVISED else None
                shown = disclosure.shown(among, each, headcounts[rows], revised).flags
                keys = (order[rows], *np.full((len(among), 2), (week, view)).T)
                sums = pooled_sums(among, each)
                yield subject, _Pools._make([*keys, among.sum(axis=1), sums, shown])


def pooled_sums(membership: Flags, view: Records) -> Floats:
    """For each program, the leading columns of a record with its `sd`."""
    known = Records(np.nan_to_num(view.values[:, : SUMS + 1]))
    sums = [known.values[courses, :SUMS].sum(axis=0) for courses in membership]
    return np.column_stack([sums, pooled_error(membership * known.learners, known.sd)])


def risk_figures(sums: Floats, view: int) -> dict[str, Floats]:
    """The columns of a risk's row, with a value for each row of `sums`."""
    figures = _figures(sums, np.full(len(sums), view), _WITHOUT_MIDDLE)
    return {name: values[:, -1] for name, values in figures.items()}


def _tables(subject: str, pools: _Pools) -> Iterator[pd.DataFrame]:
    if subject != "classes":
        yield _risk_rows(subject, pools)
        return
    confusion = Records(pools.sums).tallies.tally.confusion
    middle = confusion[:, 1].sum(axis=1) + confusion[:, :, 1].sum(axis=1) > 0
    for rows, matrix in ((middle, np.eye(3)), (~middle, _WITHOUT_MIDDLE)):
        if rows.any():
            yield _class_rows(pools.where(rows), matrix)


def _figures(sums: Floats, views: Floats, matrix: Floats) -> dict[str, Floats]:
    """Each is [row, scope]."""
    pooled, realised = Records(sums), (views == REALISED)[:, None]
    tallies = records.regrouped(pooled.tallies, matrix)
    found = intervals(tallies, pooled.sd)
    variance = tallies.variance.confusion.sum(axis=-1)
    low, high = count_interval(found["n"][:, 2:], variance, pooled.sd[:, None])
    learners = np.broadcast_to(pooled.learners[:, None], found["n"].shape)
    by_class = {
        "n_low": low,
        "n_high": np.minimum(high, learners[:, 2:]),
        "predicted": tallies.tally.confusion.sum(axis=-2).round(),
    }
    none = np.full((len(low), 2), np.nan)
    found |= {name: np.hstack([none, values]) for name, values in by_class.items()}
    exact = dict.fromkeys(("level_low", "level_high", "n_low", "n_high"), np.full(1, np.nan))
    exact["accuracy_low"], exact["accuracy_high"] = wilson(found["accuracy"], found["n"])
    found |= {name: np.where(realised, values, found[name]) for name, values in exact.items()}
    return found | {"learners": learners}


def _frame(pools: _Pools, names: list[str], figures: dict[str, Floats]) -> pd.DataFrame:
    keys = {name: getattr(pools, name).repeat(len(names)) for name in _Pools._fields[:4]}
    values = {name: each[:, -len(names) :].ravel() for name, each in figures.items()}
    return pd.DataFrame(keys | {"scope": names * len(pools.week)} | values)


def _class_rows(pools: _Pools, matrix: Floats) -> pd.DataFrame:
    classes = matrix.argmax(axis=0)
    figures = _figures(pools.sums, pools.view, matrix)
    rows = _frame(pools, scopes([CLASSES[each] for each in classes]), figures)
    width = figures["n"].shape[1]
    # The rule for one course's table applies to a program's too. Here each row is its own week.
    apart = rows.assign(week=np.arange(len(rows)) // width)
    counts = apart.dropna(subset="predicted").set_index(["week", "scope"]).predicted
    own = suppression.trust_flags(apart, dict(zip(counts.index, counts, strict=True)))

    members, predicted, accuracy = (pools.shown[:, first + classes] for first in (0, 3, 6))
    predicted &= ~suppression.withheld_parts(figures["predicted"][:, 2:])
    overall, whole = pools.shown[:, -1], accuracy.all(axis=1) & pools.shown[:, -1]
    total = ~suppression.withheld_parts(figures["learners"][:, :1])[:, 0]

    def withheld(*columns: Flags) -> Flags:
        return ~np.column_stack(columns).ravel()

    by_class = ~rows.scope.isin(["overall", "global"])
    return rows.assign(
        total_withheld=~total.repeat(width),
        predicted_withheld=withheld(total, total, predicted),
        count_withheld=withheld(total, total, members) | (own.accuracy_withheld & by_class),
        level_withheld=withheld(overall, whole, members) | own.level_withheld,
        accuracy_withheld=withheld(overall, total, accuracy) | own.accuracy_withheld,
    )


def _risk_rows(risk: str, pools: _Pools) -> pd.DataFrame:
    figures = _figures(pools.sums, pools.view, _WITHOUT_MIDDLE)
    rows = _frame(pools, [risk], figures)
    own = suppression.risk_flags(rows.assign(flagged=rows.predicted))
    members, predicted, accuracy = pools.shown[:, [2, 5, 8]].T
    few_flagged = suppression.withheld_parts(figures["predicted"][:, 2:])[:, -1]
    return rows.assign(
        total_withheld=suppression.withheld_parts(figures["learners"][:, :1])[:, 0],
        predicted_withheld=~predicted | few_flagged,
        count_withheld=~members | own.count_withheld,
        level_withheld=~members | own.count_withheld,
        accuracy_withheld=~accuracy | own.accuracy_withheld,
    )
