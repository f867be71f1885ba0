"""Trust, and learners at risk who were missed, by group and by attribute."""

import re

import pandas as pd

from service.presentation import wording
from service.report.sections import Values
from service.report.subject import Subject
from trustcast.evaluation.fairness import Breakdown, breakdowns
from trustcast.limits import MIN_CELL_SIZE

NOT_STATED = "not stated"
_NAMED_FROM = 3  # a value that fewer learners share may be someone's name
_MOST_NAMED = 5


def values(subject: Subject) -> Values | None:
    if not subject.realised:
        return None
    predictions, week = subject.predictions, None
    if subject.weekly and not subject.followed:
        # One learner's many weeks would pass for many learners.
        week = predictions.weeks[len(predictions.weeks) // 2]
        predictions = predictions[predictions.week == week]
    attributes = {name: completed(sets) for name, sets in subject.sets.items()}
    found = breakdowns(predictions, attributes, subject.risk.number if subject.risk else None)
    by_risk = {
        risk: dict(breakdowns(two_classes, attributes, 0))
        for risk, two_classes in (subject.risks.as_predictions if subject.risks else {}).items()
    }
    tables: list[Values] = [
        {"name": wording.class_name(name), "rows": set_rows(each), "small": _small(each)}
        | {"risks": list(zip(*(set_rows(own[name]) for own in by_risk.values()), strict=True))}
        for name, each in found
        if len(each.sizes) > 1 or any(len(own[name].sizes) > 1 for own in by_risk.values())
    ]
    behind = [f"{table['name']}: {name}" for table in tables for name in _behind(table)]
    compared = any(table["rows"] or table["risks"] for table in tables)
    return {"tables": tables, "behind": behind, "compared": compared, "week": week}


def _behind(table: Values) -> list[str]:
    """The risks may have other sets, as they also cover those whom a served model missed."""
    rows = [*table["rows"], *(row for risks in table["risks"] for row in risks)]
    worse = {row["name"] for row in table["rows"] if row["level_gap"] < 0}
    worse |= {row["name"] for row in rows if row.get("missed_gap", 0) > 0}
    return [name for name in dict.fromkeys(row["name"] for row in rows) if name in worse]


def completed(sets: pd.Categorical) -> pd.Categorical:
    if NOT_STATED not in sets.categories:
        sets = sets.add_categories([NOT_STATED])
    return sets.fillna(NOT_STATED)


def set_rows(found: Breakdown) -> list[Values]:
    """A single row would be everyone, and compares nothing."""
    if len(found.figures) < 2:
        return []
    names = list(found.sizes.index[~found.pooled])
    alone = len(names)
    if found.pooled.any():
        large = found.sizes.index[found.pooled & (found.sizes >= MIN_CELL_SIZE)]
        names.append(f"{large[0]}, with those below" if len(large) else "those below, together")
    figures = zip(names, found.figures.to_numpy().tolist(), strict=True)
    rows = [dict(zip(found.figures.columns, row, strict=True), name=name) for name, row in figures]
    return sorted(rows[:alone], key=lambda row: _order(row["name"])) + rows[alone:]


def _small(found: Breakdown) -> list[str]:
    small = found.sizes[found.sizes < MIN_CELL_SIZE]
    named = list(small.index[small >= _NAMED_FROM]) if len(small) <= _MOST_NAMED else []
    others = len(small) - len(named)
    return named + [wording.counted(others, "small set")] * (others > 0)


def _order(name: str) -> tuple[bool, list[str]]:
    """Numbers count as numbers: group 2 comes before group 10."""
    parts = re.split(r"(\d+)", name.casefold())
    return name == NOT_STATED, [part.zfill(20) if part.isdigit() else part for part in parts]
