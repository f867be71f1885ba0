"""The rows of a teacher's list with each learner's facts, for the screen and for the CSV alike."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import pandas as pd

from service.explanations import risks
from service.explanations.case import prediction_date
from service.explanations.reasons import Reason, of_prediction
from service.pages.year_status import YearStatus
from service.presentation import facts as fact_words
from service.presentation import wording
from trustcast.course.grading import Grading
from trustcast.facts import LearnerFacts
from trustcast.results.risks import RISKS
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


def rows(db: Connection, table: pd.DataFrame, year: YearStatus) -> Iterator[dict[str, Any]]:
    """From some rows of `class_list.read`. What is not known is None."""
    grading = year.grading
    for first in range(0, len(table), _AT_ONCE):
        some = table[first : first + _AT_ONCE]
        known = dict(reading.each_learner(db, year.name, some.learner.tolist()))
        names = some.columns.tolist()
        for values in some.astype(object).where(some.notna(), None).to_numpy().tolist():
            row = dict(zip(names, values, strict=True))
            facts = known.get(row["learner"])
            final = facts.final_grade if facts else None
            row |= {
                "facts": facts,
                "final_grade": final,
                "final_class": None if final is None else grading.class_of(final),
                "note_date": row["noted_at"] and year.course.calendar.date_of(row["noted_at"]),
            }
            yield row | _about_prediction(row, facts, year)


def _about_prediction(
    row: dict[str, Any], facts: LearnerFacts | None, year: YearStatus
) -> dict[str, Any]:
    if row["predicted"] is None or year.run is None:
        why_not = (
            None
            if year.over or not year.run
            else fact_words.no_prediction(facts, year.outside_model)
        )
        return {"no_prediction": why_not, "newer_marks": None, "reasons": [], "typical": False}
    grading = year.grading
    parts = [] if row["why_base"] is None else of_prediction(row, grading, facts).parts
    visible = [part for part in parts if abs(part.points) >= grading.scale / 100]
    return {
        "no_prediction": None,
        "newer_marks": facts and facts.has_marks_since(year.run.week, year.run.read_until),
        "reasons": list(islice(filter(_worth_naming, visible), REASONS)),
        "typical": bool(parts) and not visible,
    }


def _worth_naming(reason: Reason) -> bool:
    """Not a gain from something bad or absent, nor anything from data that the course lacks."""
    fact = reason.fact
    if fact.text == fact_words.NO_ACTIVITY_DATA:
        return False
    return reason.points < 0 or fact.can_help or not fact.text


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
    exported = (_exported(row, year.grading) | shared for row in rows(db, table, year))
    cells = [tuple(map(row.get, _EXPORTED)) for row in exported]
    counts = dict.fromkeys(("handed_in", "overdue", "waiting", "leave_rank"), "Int64")
    return pd.DataFrame(cells, columns=_EXPORTED).astype(counts).round(3)


def _exported(row: dict[str, Any], grading: Grading) -> dict[str, Any]:
    for rank, reason in enumerate(row["reasons"], 1):
        row[f"reason_{rank}"], row[f"reason_{rank}_points"] = reason.label, reason.points
        row[f"reason_{rank}_value"] = reason.value
    for name in RISKS:
        if (risk := risks.of_prediction(row, name, row["facts"])) and risk.reasons:
            row[f"{name}_reason"] = risk.reasons[0].label
    if facts := row["facts"]:
        overdue_known = "submission" in facts.year.record.feeds
        row |= {
            "start": facts.start,
            "last_visit": fact_words.last_visit(facts),
            "handed_in": facts.count("marked", "waiting"),
            "overdue": facts.count("missing") if overdue_known else None,
            "waiting": facts.count("waiting") if overdue_known else None,
            "average_mark": facts.average,
        }
    for name in ("grade", "grade_low", "grade_high", "average_mark", "final_grade"):
        if row.get(name) is not None:
            row[name] = wording.round_within_class(row[name], grading, 3)
    return row
