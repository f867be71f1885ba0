"""Events as frames with Moodle's course id and Unix times, and how they become checked records."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from trustcast import limits
from trustcast.events import ids
from trustcast.events.batch import FLAGS, NUMBERS, Batch, YearId
from trustcast.events.check import check
from trustcast.store.moodle.events import PREFIX

Event = dict[str, Any]
ALWAYS = int(datetime(limits.FIRST_YEAR, 1, 2, tzinfo=UTC).timestamp())
LATEST = int(datetime(limits.LAST_YEAR, 1, 1, tzinfo=UTC).timestamp())
DAY = 86_400


def iso(seconds: float) -> str:
    return datetime.fromtimestamp(min(max(seconds, ALWAYS), LATEST), UTC).isoformat()


def hiding(hidden: int) -> Event:
    """Moodle's `hidden` is 0, 1, or the time until which something is hidden."""
    return {"hidden_until": iso(hidden)} if hidden > 1 else {"hidden": bool(hidden)}


def shortened(text: str) -> str | None:
    return text.encode()[: limits.NAME_LENGTH].decode(errors="ignore").replace("\0", "") or None


def checked(frames: Iterable[pd.DataFrame], names: Mapping[int, YearId]) -> Batch:
    """An event's id is a hash of its content, so reading Moodle again gives the same ids."""
    tables = [_typed(each[each.course_id.isin(names)]) for each in frames if len(each)]
    if not tables:
        return Batch()
    raw = pa.concat_tables(tables, promote_options="default").sort_by("course_id")
    course_ids = raw["course_id"].to_numpy()
    which = pa.array(pd.Index(list(names)).get_indexer(pd.Index(course_ids)), pa.int32())
    for place, field in enumerate(YearId._fields):
        labels = pa.array([name[place] for name in names.values()]).dictionary_encode()
        raw = raw.append_column(field, labels.take(which))
    return check(raw, lambda row: str(course_ids[row]))


def _typed(frame: pd.DataFrame) -> pa.Table:
    columns = {"course_id": pa.array(frame.course_id, pa.int64())}
    seconds = np.clip(frame.time.to_numpy(np.int64), ALWAYS, LATEST)
    columns["time"] = pa.array(seconds * 10**6).view(pa.timestamp("us", "UTC"))
    for name in frame.columns.difference(list(columns)):
        if name in FLAGS:
            columns[name] = pc.if_else(pa.array(frame[name].eq(True)), True, None)
        else:
            kind = pa.float64() if name in NUMBERS else pa.string()
            columns[name] = pa.array(frame[name], from_pandas=True).cast(kind)
    table = pa.table(columns)
    hashes = ids.given_ids(ids.row_hashes(table))
    return table.append_column("id", pc.utf8_replace_slice(hashes, 0, len(ids.GIVEN), PREFIX))


def remembered(stored: Mapping[int, pa.Table]) -> pd.DataFrame:
    """What earlier syncs stored for some courses, in the terms of this module."""
    names = ["type", "learner", "assessment", "category", "group", "score", "out_of", "excused"]
    table = pa.concat_tables(stored.values())
    frame: pd.DataFrame = table.select(names).to_pandas()
    return frame.assign(
        course_id=np.repeat(list(stored), [len(each) for each in stored.values()]),
        time=table["time"].cast(pa.int64()).to_numpy() // 10**6,
        excused=frame.excused.eq(True),
    )
