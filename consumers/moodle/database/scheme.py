"""Grade categories and items as `category` and `assessment` events."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from consumers.moodle.database.queries import DUE_COLUMNS
from consumers.moodle.database.records import ALWAYS, Event, hiding, iso, shortened
from trustcast.course.scheme import ROOT

_WEIGHTED, _SIMPLE, _EXTRA_CREDIT, _NATURAL = 10, 11, 12, 13
_AGGREGATIONS = {
    0: "mean",
    2: "median",
    4: "lowest",
    6: "highest",
    8: "mode",
    _WEIGHTED: "weighted_mean",
    _SIMPLE: "simple_weighted_mean",
    _EXTRA_CREDIT: "mean_with_extra_credit",
    _NATURAL: "natural",
}
_VALUE, _SCALE = 1, 2  # the grade types that are numbers


def grade_items(tables: Mapping[str, pd.DataFrame], *, with_scales: bool) -> pd.DataFrame:
    """The totals, and the items that Moodle aggregates. `name` is the id in events."""
    items, categories = tables["items"], tables["categories"].set_index("id")
    is_total = items.itemtype.isin(["course", "category"])
    own = categories.reindex(items.iteminstance.where(is_total, 0)).set_axis(items.index)
    parent_id = own.parent.where(is_total, items.categoryid).fillna(0).astype(int)
    parent = categories.reindex(parent_id).set_axis(items.index)
    modules = tables["modules"].sort_values("module_id").drop_duplicates("item").set_index("item")
    modules = modules.reindex(items.id).set_axis(items.index)
    due = modules.completionexpected.fillna(0)
    for module in DUE_COLUMNS:
        stated = items.iteminstance.map(tables[module].set_index("id").due)
        due = due.mask((items.itemmodule == module) & (stated > 0), stated)
    numeric = items.gradetype.isin([_VALUE, _SCALE] if with_scales else [_VALUE])
    counted = numeric & ((items.outcomeid == 0) | (parent.aggregateoutcomes == 1))
    names = np.where(is_total, "category" + _text(items.iteminstance), "item" + _text(items.id))
    items = items.assign(
        is_total=is_total,
        counted=counted,
        name=np.where(items.itemtype == "course", ROOT, names),
        parent=np.where(parent.parent > 0, "category" + _text(parent_id), ROOT),
        parent_aggregation=parent.aggregation,
        parent_excludes_empty=parent.aggregateonlygraded == 1,
        hidden=_longest_hidden(items.hidden, own.hidden, modules.visible == 0),
        module_id=modules.module_id.fillna(0).astype(int),
        availability=modules.availability.fillna(""),
        due=due.astype(int),
    ).join(own[["aggregation", "keephigh", "droplow", "aggregateonlygraded", "fullname"]])
    is_work = ~is_total & counted & (items.grademax > items.grademin) & (items.grademax > 0)
    items = items[is_work | (is_total & own.aggregation.notna())]
    # Two requests at once can give a category or a course a second total. The first is kept.
    later = items.sort_values("id").duplicated(["course_id", "name"]).reindex(items.index)
    return items[~later].reset_index(drop=True)


def _longest_hidden(*stated: "pd.Series[Any]") -> "pd.Series[int]":
    """Each is 0, 1 for ever, or the time of release."""
    each = pd.concat(stated, axis=1).fillna(0).astype(int)
    return each.max(axis=1).mask((each == 1).any(axis=1), 1)


def _text(numbers: "pd.Series[int]") -> "pd.Series[str]":
    return numbers.astype(str)


def events(items: pd.DataFrame, showing_grades: Mapping[int, bool]) -> Iterator[Event]:
    for item in items.to_dict("records"):
        event = {"course_id": item["course_id"], "formula": shortened(item["calculation"])}
        event |= hiding(item["hidden"])
        if item["grademax"] > max(item["grademin"], 0):
            event |= {"out_of": item["grademax"], "minimum": item["grademin"] or None}
        if item["name"] != ROOT:
            event |= _weighting(item)
        elif not showing_grades[item["course_id"]]:
            event |= {"hidden": True, "hidden_until": None}
        yield event | (_category(item) if item["is_total"] else _assessment(item))


def _assessment(item: Mapping[Any, Any]) -> Event:
    return {
        "type": "assessment",
        "time": item["timecreated"],
        "assessment": item["name"],
        "category": item["parent"],
        "title": shortened(item["itemname"]),
        "due": iso(item["due"]) if item["due"] else None,
    }


def _category(item: Mapping[Any, Any]) -> Event:
    method, is_root = int(item["aggregation"]), item["name"] == ROOT
    event = {
        "type": "category",
        "time": ALWAYS if is_root else item["timecreated"],
        "category": item["name"],
        "parent": None if is_root else item["parent"],
        "title": "Course total" if is_root else shortened(item["fullname"]),
        "aggregation": _AGGREGATIONS.get(method, f"Moodle's method {method}"),
        "drop_lowest": item["droplow"] or None,
        "keep_highest": item["keephigh"] or None,
        "exclude_empty": bool(item["aggregateonlygraded"]),
    }
    if item["gradetype"] == _SCALE and method != _NATURAL and not item["calculation"]:
        event["formula"] = "its total is rounded to a scale"
    return event


def _weighting(item: Mapping[Any, Any]) -> Event:
    method, coefficient = item["parent_aggregation"], max(item["aggregationcoef"], 0)
    if not item["counted"]:
        return {"weight": 0}
    if method == _WEIGHTED:
        return {"weight": coefficient}
    extra = coefficient > 0 and method in (_SIMPLE, _EXTRA_CREDIT, _NATURAL)
    if method == _NATURAL and item["weightoverride"]:
        return {"extra_credit": extra, "weight": 100 * max(item["aggregationcoef2"], 0)}
    return {
        "extra_credit": extra,
        "weight": coefficient if extra and method == _EXTRA_CREDIT else None,
    }
