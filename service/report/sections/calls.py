"""A replay's calls beside those of a simple rule: how many were needed, and who was missed."""

import numpy as np
import pandas as pd

from service.presentation import charts, palette, wording
from service.report.calls import YearCalls
from service.report.sections import Values, fairness
from service.report.subject import Subject
from trustcast.arrays import Flags
from trustcast.evaluation.fairness import breakdowns
from trustcast.evaluation.predictions import Predictions
from trustcast.suppression import too_few
from trustcast.trust.indices import wilson

OURS, RULE = "This list", "Idle for 7 days"


def values(subject: Subject) -> Values | None:
    if (year := subject.calls) is None:
        return None
    calls, by_rule = year.replayed.calls, year.replayed.by_rule
    found: Values = {"capacity": year.replayed.capacity, "calls": len(calls), "ways": {}}
    found["gone"] = None if too_few(year.replayed.gone) else year.replayed.gone
    found["expected"] = None if too_few(calls.learner.nunique()) else calls.need.mean()
    if year.not_pass is None or found["expected"] is None:
        return found
    lists = {OURS: calls} | ({} if by_rule is None else {RULE: by_rule})
    lists = {name: each for name, each in lists.items() if not too_few(each.learner.nunique())}
    chance = pd.Series(year.needed(year.replayed.in_reach)).groupby(
        year.replayed.in_reach.week.to_numpy()
    )
    tables = _fairness(subject, year, lists)
    return found | {
        "ways": {name: _score(subject, year, each) for name, each in lists.items()},
        "chance": calls.week.map(chance.mean()).mean(),
        "chart": _chart(subject, year, lists),
        "tables": tables,
        "behind": [
            f"{table['name']}: {missed['name']}"
            for table in tables
            for missed, needless, *_ in table["rows"]
            if missed["missed_gap"] > 0 or needless["missed_gap"] > 0
        ],
    }


def _score(subject: Subject, year: YearCalls, calls: pd.DataFrame) -> Values:
    """The range is over learners, since one may be called several times."""
    share, learners = year.needed(calls).mean(), calls.learner.nunique()
    called, not_pass = _by_learner(subject, year, calls)
    return {
        "calls": len(calls),
        "learners": learners,
        "needed": (share, *map(float, wilson(np.array(share), np.array(learners)))),
        "reached": np.nan if too_few(not_pass.sum()) else called[not_pass].mean(),
    }


def _by_learner(subject: Subject, year: YearCalls, calls: pd.DataFrame) -> tuple[Flags, Flags]:
    """Of everyone who was predicted: who was ever called, and who did not pass."""
    everyone = pd.DataFrame({"learner": year.learners[np.unique(subject.predictions.learner)]})
    return everyone.learner.isin(calls.learner).to_numpy(), year.needed(everyone)


def _chart(
    subject: Subject, year: YearCalls, lists: dict[str, pd.DataFrame]
) -> charts.Figure | None:
    """A week has too few calls to show, so each point gathers weeks until it has enough."""
    traces = []
    for name, calls in lists.items():
        stretch, weeks, shares = calls[:0], [], []
        for week, own in calls.groupby("week"):
            stretch = pd.concat([stretch, own])
            rest = calls.learner[calls.week > week].nunique()
            if not too_few(stretch.learner.nunique()) and not (rest and too_few(rest)):
                weeks.append(week)
                shares.append(year.needed(stretch).mean())
                stretch = calls[:0]
        look = () if name == OURS else (palette.NEUTRAL, "dash")
        traces += [charts.line(np.array(weeks), shares, name, *look)] if len(weeks) > 1 else []
    return subject.by_week(traces, height=260) if traces else None


def _fairness(subject: Subject, year: YearCalls, lists: dict[str, pd.DataFrame]) -> list[Values]:
    """For each list: who did not pass and was never called, and who was called and passed."""
    numbers, columns = np.unique(subject.predictions.learner), []
    attributes = {name: fairness.completed(sets) for name, sets in subject.sets.items()}
    for calls in lists.values():
        called, not_pass = _by_learner(subject, year, calls)
        for flagged, among in ((called, not_pass), (not_pass, called)):
            one_each = Predictions(
                ("risk", "other"),
                np.column_stack([flagged, ~flagged]).astype(float),
                (~flagged).astype(int),
                (~among).astype(int),
                pd.DataFrame(index=numbers),
                numbers,
            )
            columns.append(dict(breakdowns(one_each, attributes, 0)))
    tables: list[Values] = [
        {"name": wording.class_name(name)}
        | {"rows": list(zip(*(fairness.set_rows(each[name]) for each in columns), strict=True))}
        for name in attributes
    ]
    return [table for table in tables if table["rows"]]
