"""The rows of a teacher's list with each learner's facts, for the screen and for the CSV alike."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from service.explanations import reasons, risks
from service.explanations.case import prediction_date
from service.explanations.reasons import Reason
from service.pages.year_status import YearStatus
from service.presentation import facts as fact_words
from service.presentation import wording
from trustcast.facts import LearnerFacts
from trustcast.results.risks import RISK_COLUMNS, RISKS
from trustcast.store import frames
from trustcast.store.database import Connection
from trustcast.store.facts import reading

REASONS = 2
_AT_ONCE = 2000
_EXPORTED = [
    "learner", "name", "email", "group", "week", "predicted", "could_be",
    "grade", "grade_low", "grade_high", "trust", "change", "doubtful",
    "reason_1", "reason_1_points", "reason_2", "reason_2_points", "note", "note_date", "note_text",
    "reason_1_value", "reason_2_value", "prediction_date", "newer_marks", "change_doubtful",
    "no_prediction", "start", "last_visit", "handed_in", "overdue", "waiting", "average_mark",
    "final_grade", "final_class", "status", "doubt", "trust_drop",
]  # fmt: skip
_EXPORTED += ["risk_not_pass", "not_pass_reason", "risk_leave", "leave_rank", "leave_reason"]
_FROM_FACTS = [
    "no_prediction", "newer_marks", "final_grade", "final_class",
    "start", "last_visit", "handed_in", "overdue", "waiting", "average_mark",
    *(f"{risk}_reason" for risk in RISKS),
    *(f"reason_{rank + 1}{part}" for rank in range(REASONS) for part in ("", "_points", "_value")),
]  # fmt: skip


class _Today(NamedTuple):
    """What a learner's facts add to their row."""

    no_prediction: str | None
    newer_marks: bool | None
    final_grade: float | None
    final_class: str | None
    facts: LearnerFacts | None
    reasons: list[Reason]
    typical: bool


def rows(db: Connection, table: pd.DataFrame, year: YearStatus) -> Iterator[dict[str, Any]]:
    """From some rows of `class_list.read`. What is not known is None."""
    stated = _records(table.assign(note_date=_note_dates(table, year)))
    for row, today in zip(stated, _today(db, table, year), strict=True):
        yield row | today._asdict()


def _records(table: pd.DataFrame) -> Iterator[dict[str, Any]]:
    for first in range(0, len(table), _AT_ONCE):
        yield from frames.records({}, table[first : first + _AT_ONCE])


def _note_dates(table: pd.DataFrame, year: YearStatus) -> pd.Series:
    return table.noted_at.dropna().map(year.course.calendar.date_of).astype(object)


def _today(db: Connection, table: pd.DataFrame, year: YearStatus) -> Iterator[_Today]:
    grading, run = year.grading, year.run
    for first in range(0, len(table), _AT_ONCE):
        some = table[first : first + _AT_ONCE]
        learners = some.learner.tolist()
        known = list(map(dict(reading.each_learner(db, year.name, learners)).get, learners))
        numbers = some[reasons.COLUMNS].to_numpy(float, na_value=np.nan)
        ranked = reasons.strongest_first(numbers, grading, known, least=grading.scale / 100)
        flags = some.predicted.notna().tolist(), some.why_base.notna().tolist()
        for facts, visible, predicted, explained in zip(known, ranked, *flags, strict=True):
            final = facts.final_grade if facts else None
            ending = final, None if final is None else grading.class_of(final), facts
            if not (predicted and run):
                why_not = fact_words.no_prediction(facts, year.outside_model)
                yield _Today(why_not if run and not year.over else None, None, *ending, [], False)
                continue
            newer = facts.has_marks_since(run.week, run.read_until) if facts else None
            parts = list(visible) if explained else []
            named = list(islice(filter(_worth_naming, parts), REASONS))
            yield _Today(None, newer, *ending, named, explained and not parts)


def _worth_naming(reason: Reason) -> bool:
    """Not a gain from something bad or absent, nor anything from data that the course lacks."""
    topic, points, facts = reason
    if topic in fact_words.VISIT_TOPICS and facts and fact_words.lacks_activity(facts):
        return False
    return points < 0 or (fact := reason.fact).can_help or not fact.text


def for_export(db: Connection, table: pd.DataFrame, year: YearStatus) -> pd.DataFrame:
    week = year.run.week if year.run else None
    shared = {
        "week": week,
        "prediction_date": week and prediction_date(year.course, week),
        "doubtful": year.predictions_doubt == "data_gap",
        "change_doubtful": bool(week and year.doubt.gap_weeks & {week - 1, week}),
        "doubt": year.predictions_doubt,
        "trust_drop": "|".join(alert.scope for alert in year.drops),
    }
    stated = _records(table[[*RISK_COLUMNS, *risks.COLUMNS]])
    cells = list(map(_cells, _today(db, table, year), stated))
    added = pd.DataFrame(cells, table.index, _FROM_FACTS)
    found = table.join(added).assign(**shared, note_date=_note_dates(table, year))[_EXPORTED]
    for name in ("grade", "grade_low", "grade_high", "average_mark", "final_grade"):
        grades = found[name].to_numpy(float, na_value=np.nan)
        found[name] = wording.each_within_class(grades, year.grading, 3)
    counts = dict.fromkeys(("handed_in", "overdue", "waiting", "leave_rank"), "Int64")
    return found.astype(counts).round(3)


def _cells(today: _Today, risk_row: dict[str, Any]) -> list[Any]:
    """_FROM_FACTS."""
    cells: list[Any] = [*today[:4], *(_progress(today.facts) if today.facts else [None] * 6)]
    for name in RISKS:
        risk = risks.of_prediction(risk_row, name, today.facts)
        cells.append(risk.reasons[0].label if risk and risk.reasons else None)
    for reason in today.reasons:
        cells += reason.label, reason.points, reason.value
    return cells + [None] * (len(_FROM_FACTS) - len(cells))


def _progress(facts: LearnerFacts) -> tuple[Any, ...]:
    overdue_known = "submission" in facts.year.record.feeds
    return (
        facts.start,
        fact_words.last_visit(facts),
        facts.count("marked", "waiting"),
        facts.count("missing") if overdue_known else None,
        facts.count("waiting") if overdue_known else None,
        facts.average,
    )
