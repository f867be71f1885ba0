"""The predictions that a school's own models have sent for a year, by model and week."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from trustcast.arrays import Floats, Ints, Texts
from trustcast.events.batch import PROBABILITIES
from trustcast.state.timeline import EventTiming, positions


@dataclass(frozen=True)
class Sent:
    """Predictions that name the same classes."""

    classes: tuple[str, ...]  # as the model spelt them
    learners: Texts
    probabilities: Floats


@dataclass(frozen=True)
class _Rows:
    """One model's predictions, by week and then oldest first."""

    week: Ints
    known: Floats  # the day from which each counts
    target: Ints  # its number as the target of a retraction
    learner: Ints  # -1 for one who is not enrolled
    layout: Ints  # which of `layouts` it has
    layouts: list[tuple[str, ...]]
    probabilities: Floats


class OutsidePredictions:
    def __init__(self, tables: Iterable[pa.Table], learners: Texts, timing: EventTiming) -> None:
        self._tables, self._learners, self._timing = tables, learners, timing

    def __getstate__(self) -> dict[str, Any]:
        """The tables may come from a connection, which cannot go to another process."""
        return self.__dict__ | {"_by_model": self._by_model, "_tables": ()}

    @property
    def models(self) -> list[str]:
        return list(self._by_model)

    @property
    def unenrolled(self) -> int:
        """How many predictions are about someone who is not enrolled."""
        return sum(int((rows.learner < 0).sum()) for rows in self._by_model.values())

    def of_week(self, model: str, week: int) -> list[Sent] | None:
        """Each enrolled learner's latest in a week, as its run sees them. None if nothing came."""
        rows = self._by_model.get(model)
        if rows is None:
            return None
        found = np.arange(*rows.week.searchsorted([week, week + 1]))
        retracted = self._timing.taken_back(rows.target[found], 7 * week)
        found = found[(rows.known[found] < 7 * week) & ~retracted]
        if not len(found):
            return None
        learners = rows.learner[found]
        found = found[(learners >= 0) & ~pd.Index(learners).duplicated(keep="last")]
        sent = []
        for layout in np.unique(rows.layout[found]):
            some, classes = found[rows.layout[found] == layout], rows.layouts[layout]
            names = self._learners[rows.learner[some]]
            sent.append(Sent(classes, names, rows.probabilities[some, : len(classes)]))
        return sent

    @cached_property
    def _by_model(self) -> dict[str, _Rows]:
        tables, self._tables = list(filter(len, self._tables)), ()
        if not tables:
            return {}
        events = pa.concat_tables(tables)
        models = events["model"].cast(pa.string())
        names = sorted(pc.unique(models).to_pylist())
        return {name: self._rows(events.filter(pc.equal(models, name))) for name in names}

    def _rows(self, events: pa.Table) -> _Rows:
        day, stated = self._timing.day(events), events["week"].to_numpy()
        week = np.where(np.isnan(stated), day // 7 + 1, stated).astype(np.int64)
        # With a stated week, the time only says which is the latest. One with no time is.
        known = self._timing.known(events, np.where(np.isnan(stated), day, -np.inf))
        keys = pc.fill_null(events["key"], 0).to_numpy()
        order = np.lexsort((keys, np.nan_to_num(day, nan=np.inf), week))
        spellings = events["classes"].cast(pa.string()).combine_chunks().dictionary_encode()
        layouts = [tuple(msgspec.json.decode(each)) for each in spellings.dictionary.to_pylist()]
        columns = PROBABILITIES[: max(map(len, layouts))]
        return _Rows(
            week=week[order],
            known=known[order],
            target=self._timing.retractions.numbers(events)[order],
            learner=positions(events["learner"].cast(pa.string()), self._learners)[order],
            layout=spellings.indices.to_numpy()[order],
            layouts=layouts,
            probabilities=np.column_stack([events[name].to_numpy() for name in columns])[order],
        )
