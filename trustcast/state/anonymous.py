"""A finished year's events under random ids, holding only what is learnt from."""

import secrets
from collections.abc import Collection, Iterable

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from trustcast.arrays import Flags, Floats, Texts
from trustcast.events import ids
from trustcast.events.retractions import Retractions
from trustcast.events.values import truths
from trustcast.state.timeline import positions
from trustcast.state.year import CourseYear


class RandomLabels:
    """Each label's replacement. They are independent of the labels, and so is their order."""

    def __init__(self, labels: Iterable[str], prefix: str) -> None:
        self._old = pa.array(labels, pa.string())
        new = [f"{prefix}-{secrets.token_hex(8)}" for _ in range(len(self._old))]
        self._new = pa.array(new, pa.string())

    def __call__(self, column: pa.ChunkedArray) -> pa.ChunkedArray:
        """Null for a label that it does not know."""
        return self._new.take(pc.index_in(column, self._old))


def anonymous_records(
    year: CourseYear, records: pa.Table, new_id: RandomLabels, inputs: Collection[str]
) -> pa.Table:
    """Records that give the same final state as `records`, from which `year` was built.

    The ids of events, names and addresses decide some of that state, and all go. So retractions,
    transfers and corrections are settled first. Of the attributes, only `inputs` stay.
    """
    retractions = Retractions(records)
    standing = ~retractions.taken_back()[retractions.numbers(records)]
    standing &= ~_of_type(records, "retraction", "enrolment", "withdrawal") | _withdrawals(
        year, records
    )
    enrolments, first_while_away = _enrolments(year, records, inputs)
    implied = np.r_[np.zeros(standing.sum(), bool), first_while_away]
    kept = pa.concat_tables([records.filter(standing), enrolments])
    kept = kept.append_column("implied", pa.array(implied))
    learners = new_id(kept["learner"])
    enrolled = pc.or_(kept["learner"].is_null(), learners.is_valid())
    kept = _numbered(_with(kept, learner=learners).filter(enrolled))
    nothing = pa.nulls(len(kept), pa.string())
    return _with(
        kept.select(records.column_names),
        name=nothing,
        email=nothing,
        group=_relabelled(kept["group"], "group"),
        kind=_relabelled(kept["kind"], "kind"),
        arrived=pc.if_else(kept["learner"].is_null(), kept["arrived"], None),
    )


def _withdrawals(year: CourseYear, records: pa.Table) -> Flags:
    """Those with which a time away began."""
    away, found = _times_away(year), _of_type(records, "withdrawal")
    rows = records.filter(found)
    days = year.calendar.days(rows["time"].to_numpy(), truths(rows["local"]))
    found[found] = _among(rows["learner"].to_numpy(), days, away.learner, away.left)
    return found


def _enrolments(
    year: CourseYear, records: pa.Table, inputs: Collection[str]
) -> tuple[pa.Table, Flags]:
    """Those that stand, less the ones in a time away: with no name to correct, they would end it.

    Each learner's first is always kept, and states their attributes.
    """
    line, away = year.enrolments.timeline, _times_away(year)
    counting = line.counting(np.inf)
    events = pd.DataFrame({"learner": line.events["learner"].to_numpy(), "day": line.day})[counting]
    pairs = events.reset_index().merge(away, on="learner")
    during = events.index.isin(pairs["index"][(pairs.left < pairs.day) & (pairs.day < pairs.back)])
    first = ~events.learner.duplicated().to_numpy()
    chosen = first | ~during
    keys = line.events["key"].filter(counting).filter(chosen)
    rows = records.take(pc.index_in(keys, records["key"].combine_chunks()))
    attributes = year.attributes().filter(list(inputs)) if inputs else pd.DataFrame()
    stated = [
        msgspec.json.encode({k: v for k, v in row.items() if pd.isna(v) is not True}).decode()
        for row in attributes.to_dict("records")
    ]
    known: Texts = attributes.index.to_numpy(object)[: len(stated)]
    place = np.where(first[chosen], positions(rows["learner"], known), -1)
    detail = pa.array(stated, pa.string()).take(pa.array(place, mask=place < 0))
    return _with(rows, detail=detail), (first & during)[chosen]


def _times_away(year: CourseYear) -> pd.DataFrame:
    left, ended = year.enrolments.withdrawals(np.inf)
    gone = ~np.isnan(left)
    return pd.DataFrame(
        {
            "learner": pd.Series(np.r_[ended.learners, year.learners[gone]], dtype=str),
            "left": np.r_[ended.left, left[gone]],
            "back": np.r_[ended.returned, np.full(gone.sum(), np.inf)],
        }
    )


def _among(learners: Texts, days: Floats, *wanted: pd.Series) -> Flags:
    pairs = set(zip(*wanted, strict=True))
    return np.array([pair in pairs for pair in zip(learners, days, strict=True)], bool)


def _numbered(records: pa.Table) -> pa.Table:
    """Sorted by the new learner ids, with new event ids that break ties as the old ones did."""
    is_total = pa.array(_of_type(records, "activity"))
    arrival = pc.coalesce(*records.select(["received", "arrived", "time"]))
    unstated = pc.and_(is_total, pc.starts_with(records["id"], ids.GIVEN))
    ties = {
        "learner": records["learner"],
        "arrival": pc.if_else(is_total, arrival, None),
        "id": pc.if_else(unstated, "", records["id"]),
        "count": records["count"],
    }
    records = records.take(pc.sort_indices(pa.table(ties), [(name, "ascending") for name in ties]))
    numbers = pc.utf8_lpad(pa.array(np.arange(len(records))).cast(pa.string()), 10, "0")
    implied = pc.binary_join_element_wise(ids.IMPLIED_ENROLMENT, records["learner"], "")
    new = pc.if_else(records["implied"], implied, numbers).combine_chunks()
    return _with(records, id=new, key=ids.keys(new))


def _relabelled(column: pa.ChunkedArray, prefix: str) -> pa.ChunkedArray:
    return RandomLabels(pc.unique(column).drop_null(), prefix)(column)


def _of_type(records: pa.Table, *types: str) -> Flags:
    return np.array(truths(pc.is_in(records["type"], pa.array(types))))


def _with(table: pa.Table, **columns: pa.Array | pa.ChunkedArray) -> pa.Table:
    for name, column in columns.items():
        table = table.set_column(table.column_names.index(name), name, column)
    return table
