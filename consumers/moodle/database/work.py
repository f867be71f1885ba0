"""Marks as they stood on each day, and when work was handed in, for many courses at once.

A cell is one learner's grade for one item. The grade history is the authority on the time that it
covers. Outside that, the log and earlier syncs fill in, and the gradebook has the last word.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from consumers.moodle.database.records import ALWAYS, iso
from trustcast.arrays import Flags, Ints

_STATE = ["score", "out_of", "excused"]
_COLUMNS = ["cell", "time", *_STATE]
_DELETED = 3  # an action in the history


class Cells:
    """`accounts` has `course_id`, `userid` and `learner`; `courses` has `since` and `end`."""

    def __init__(self, items: pd.DataFrame, accounts: pd.DataFrame, courses: pd.DataFrame) -> None:
        self.items = items.join(courses, on="course_id").reset_index(drop=True)
        self.learners = accounts[["course_id", "learner"]].drop_duplicates().reset_index(drop=True)
        self._by_name = pd.MultiIndex.from_frame(self.learners)
        self._accounts = pd.Index(pair_keys(accounts.course_id, accounts.userid))
        self._learner_of = np.append(self._learner_rows(accounts), -1)

    def _learner_rows(self, rows: pd.DataFrame) -> Ints:
        return self._by_name.get_indexer(pd.MultiIndex.from_frame(rows[["course_id", "learner"]]))

    def place(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The rows, by `itemid` and `userid`, that are of a learner and an item that counts."""
        account = self._accounts.get_indexer(pd.Index(pair_keys(rows.course_id, rows.userid)))
        item = pd.Index(self.items.id).get_indexer(pd.Index(rows.itemid))
        return self._placed(rows, self._learner_of[account], item)

    def place_events(self, events: pd.DataFrame) -> pd.DataFrame:
        names = pd.MultiIndex.from_arrays(
            [events.course_id, events.assessment.fillna(events.category)]
        )
        item = pd.MultiIndex.from_frame(self.items[["course_id", "name"]]).get_indexer(names)
        return self._placed(events, self._learner_rows(events), item)

    def _placed(self, rows: pd.DataFrame, learner: Ints, item: Ints) -> pd.DataFrame:
        cell = learner.astype(np.int64) * len(self.items) + item
        return rows.assign(cell=cell)[(learner >= 0) & (item >= 0)].reset_index(drop=True)

    def of_item(self, rows: pd.DataFrame, column: str) -> NDArray[Any]:
        return np.asarray(
            self.items[column].to_numpy()[rows.cell.to_numpy() % max(len(self.items), 1)]
        )

    def this_year(self, rows: pd.DataFrame) -> pd.DataFrame:
        later: Flags = rows.time.to_numpy() > np.maximum(self.of_item(rows, "since"), ALWAYS)
        return rows[later]

    def events(self, kind: str, rows: pd.DataFrame) -> pd.DataFrame:
        learner, item = np.divmod(rows.cell.to_numpy(), max(len(self.items), 1))
        names, is_total = self.items.name, self.items.is_total
        subject = pd.DataFrame(
            {"assessment": names.mask(is_total), "category": names.where(is_total)}
        )
        parts = (self.learners.iloc[learner], subject.iloc[item], rows.drop(columns="cell"))
        return pd.concat([each.reset_index(drop=True) for each in parts], axis=1).assign(type=kind)


def pair_keys(courses: "pd.Series[int] | Ints", users: "pd.Series[int] | Ints") -> Ints:
    return np.asarray((np.asarray(courses, np.int64) << 32) + np.asarray(users, np.int64))


def submissions(
    cells: Cells, tables: Mapping[str, pd.DataFrame], stored: pd.DataFrame
) -> pd.DataFrame:
    """The first time that each piece of work was handed in. A group's is each member's."""
    items, handed = cells.items.rename(columns={"id": "itemid"}), tables["submissions"]
    teams = handed[handed.userid == 0].drop(columns="userid")
    teams = teams.merge(tables["members"], on=["course_id", "groupid"])
    sources = [
        _with_items(pd.concat([handed, teams]), items, "assign"),
        _with_items(tables["attempts"], items, "quiz"),
        tables["handed_in"].merge(items[["module_id", "itemid"]], on="module_id"),
    ]
    placed = [*map(cells.place, sources), cells.place_events(stored[stored.type == "submission"])]
    every = cells.this_year(pd.concat([each[["cell", "time"]] for each in placed]))
    return cells.events("submission", every.groupby("cell").time.min().reset_index())


def _with_items(rows: pd.DataFrame, items: pd.DataFrame, module: str) -> pd.DataFrame:
    own = items.loc[items.itemmodule == module, ["iteminstance", "itemid"]]
    return rows.merge(own, left_on="instance", right_on="iteminstance")


def marks(
    cells: Cells, tables: Mapping[str, pd.DataFrame], stored: pd.DataFrame, now: int
) -> pd.DataFrame:
    history, logged = _history(cells, tables), _logged(cells, tables)
    present = _present(cells, tables)
    others = pd.concat([logged, _remembered(cells, stored, present)])
    others = _outside(cells.this_year(others), history, present)
    past = _changes(pd.concat([others, history[_COLUMNS]]))
    every = pd.concat([past, _news(cells, past, history, present, now)], ignore_index=True)

    hidden = pd.concat([history[["cell", "hidden"]], present[["cell", "hidden"]]])
    until = every.cell.map(hidden.drop_duplicates("cell", keep="last").set_index("cell").hidden)
    minimum = cells.of_item(every, "grademin")
    every = every.assign(
        cancelled=every.score.isna() & ~every.excused,
        minimum=np.where(every.score < 0, minimum, np.nan),
        hidden=until == 1,
        hidden_until=until.map({time: iso(time) for time in until[until > 1].unique()}),
    )
    return cells.events("mark", every)


def _remembered(cells: Cells, stored: pd.DataFrame, present: pd.DataFrame) -> pd.DataFrame:
    """The marks of earlier syncs, less the totals of a formula or an override that has gone."""
    rows = cells.place_events(stored[stored.type == "mark"])[_COLUMNS]
    unstated = present.cell[present.score.isna() & ~present.excused]
    gone: Flags = cells.of_item(rows, "is_total").astype(bool) & np.isin(rows.cell, unstated)
    return rows[~gone]


def _stated(cells: Cells, rows: pd.DataFrame, maximum: "pd.Series[float]") -> pd.DataFrame:
    """A total is a mark only where it does not follow from its category. A locked one does."""
    is_total = cells.of_item(rows, "is_total").astype(bool)
    by_hand = (rows.overridden > 0) | (cells.of_item(rows, "calculation") != "")
    excused = (rows.excluded > 0) & (cells.of_item(rows, "name") != "course")
    score = rows.finalgrade.where((by_hand | ~is_total) & ~excused)
    out_of = maximum.mask(is_total & (rows.rawgrademax > 0), rows.rawgrademax)
    return rows.assign(score=score, out_of=out_of.where(score.notna()), excused=excused)


def _maximum_then(cells: Cells, rows: pd.DataFrame, maxima: pd.DataFrame) -> "pd.Series[float]":
    """The item's maximum at the time of each row."""
    now = pd.Series(cells.of_item(rows, "grademax"), rows.index, float)
    maxima = maxima[maxima.grademax > 0].sort_values(["time", "id"])
    current = maxima.itemid.map(cells.items.set_index("id").grademax)
    changed = rows[rows.itemid.isin(maxima.itemid[maxima.grademax != current])]
    changed = changed[["itemid", "time"]].sort_values("time")
    then = pd.merge_asof(changed, maxima[["itemid", "time", "grademax"]], on="time", by="itemid")
    return then.grademax.set_axis(changed.index).reindex(rows.index).fillna(now)


def _history(cells: Cells, tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """In order. The rows that an unenrolment writes hold the last grade, which stands."""
    rows = cells.this_year(cells.place(tables["history"].rename(columns={"timemodified": "time"})))
    rows = rows.sort_values(["cell", "time", "id"])
    kept = (rows.action != _DELETED) | (rows.unenrolled > 0)
    rows = rows.assign(finalgrade=rows.finalgrade.where(kept), excluded=rows.excluded * kept)
    return _stated(cells, rows, _maximum_then(cells, rows, tables["maxima"]))


def _logged(cells: Cells, tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    rows = cells.place(tables["graded"].sort_values("id"))
    rows = rows[~cells.of_item(rows, "is_total").astype(bool)]
    out_of = _maximum_then(cells, rows, tables["maxima"]).where(rows.finalgrade.notna())
    return rows.assign(score=rows.finalgrade.round(5), out_of=out_of, excused=False)[_COLUMNS]


def _present(cells: Cells, tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """The gradebook. One who is enrolled and has no row has no grade, even if they once had."""
    rows = cells.place(tables["grades"])
    rows = _stated(cells, rows, pd.Series(cells.of_item(rows, "grademax"), rows.index, float))
    rows["time"] = rows[["timemodified", "overridden", "excluded"]].max(axis=1)
    items = cells.items.rename(columns={"id": "itemid"})
    unreleased = cells.place(_with_items(tables["unreleased"], items, "assign")).cell
    rows["hidden"] = rows.hidden.mask(rows.cell.isin(unreleased) & (rows.overridden == 0), 1)

    enrolled = tables["enrolments"].groupby(["course_id", "userid"]).timecreated.min()
    empty = enrolled.rename("time").reset_index().merge(items[["course_id", "itemid"]])
    empty = cells.place(empty).assign(score=np.nan, out_of=np.nan, excused=False, hidden=0)
    every = pd.concat([each[[*_COLUMNS, "hidden"]] for each in (rows, empty)], ignore_index=True)
    return every.drop_duplicates("cell")


def _outside(others: pd.DataFrame, history: pd.DataFrame, present: pd.DataFrame) -> pd.DataFrame:
    """The marks from before a cell's history, and from after it if it is not up to date."""
    first = others.cell.map(history.drop_duplicates("cell").set_index("cell").time)
    last = history.drop_duplicates("cell", keep="last").set_index("cell")
    enrolled = last.index.isin(present.cell)
    agrees = _same(last, present.set_index("cell").reindex(last.index))
    up_to_date = np.where(enrolled, agrees, last.unenrolled > 0)
    covered_until = others.cell.map(last.time.mask(up_to_date, np.iinfo(np.int64).max))
    return others[~((others.time >= first) & (others.time <= covered_until))]


def _same(these: pd.DataFrame, those: pd.DataFrame) -> Flags:
    """Row by row. A row of nulls is a cell with no mark."""
    a, b = (each[_STATE].to_numpy(float, True, np.nan) for each in (these, those))
    a[:, 2], b[:, 2] = a[:, 2] == 1, b[:, 2] == 1
    return np.asarray(((a == b) | (np.isnan(a) & np.isnan(b))).all(axis=1))


def _changes(rows: pd.DataFrame) -> pd.DataFrame:
    """Each second's last row, where it differs from what the cell held."""
    rows = rows.iloc[np.lexsort((rows.time, rows.cell))].reset_index(drop=True)
    rows = rows[(rows.cell != rows.cell.shift(-1)) | (rows.time != rows.time.shift(-1))]
    before = rows[_STATE].astype(float).shift().where(rows.cell == rows.cell.shift())
    return rows[~_same(rows, before)]


def _news(
    cells: Cells, past: pd.DataFrame, history: pd.DataFrame, present: pd.DataFrame, now: int
) -> pd.DataFrame:
    """Where the gradebook differs from the last known mark. Moodle may not have dated that."""
    last = past.drop_duplicates("cell", keep="last").set_index("cell").reindex(present.cell)
    # Dated before a history that holds no mark, it would look cleared to the next sync.
    begun = history.drop_duplicates("cell").set_index("cell").time.reindex(present.cell)
    earliest = last.time.fillna(begun).fillna(ALWAYS).to_numpy(np.int64) + 1
    noticed = np.maximum(earliest, np.minimum(cells.of_item(present, "end"), now))
    dated = present.assign(time=np.where(present.time >= earliest, present.time, noticed))
    return dated.loc[~_same(present, last), _COLUMNS]


def lacking_history(tables: Mapping[str, pd.DataFrame], items: pd.DataFrame) -> set[int]:
    """The courses whose grade history misses the start or the end of some mark."""
    history, work = tables["history"], items.id[~items.is_total]
    grades = tables["grades"][tables["grades"].itemid.isin(work)].dropna(subset="finalgrade")
    cell, of_history = (pd.Index(pair_keys(t.itemid, t.userid)) for t in (grades, history))
    last = history.timemodified.groupby(of_history).max().reindex(cell).to_numpy()
    whole = cell.isin(of_history[history.action == 1]) & (last + 60 >= grades.timemodified)
    return set(grades.course_id[~whole])
