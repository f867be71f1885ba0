"""Views in the log as clicks. No row passes through Python."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
import pyarrow as pa

from consumers.moodle.database.records import ALWAYS, LATEST
from consumers.moodle.database.work import pair_keys
from trustcast.events.batch import CLICKS, TIME, Batch, Events, YearId
from trustcast.store.moodle.events import KIND
from trustcast.store.moodle.records import Member, SyncedCourse


def batch(
    views: pa.Table, members: Iterable[Member], years: Mapping[YearId, SyncedCourse]
) -> Batch:
    """The views by these members of their own years."""
    listed = sorted(each for each in members if each.name in years)
    courses = [years[each.name] for each in listed]
    course_ids = np.array([each.moodle_id for each in courses], np.int64)
    index = pd.Index(pair_keys(course_ids, np.array([each.user_id for each in listed], np.int64)))
    log_id, course, user, time = (
        views[n].to_numpy() for n in ("id", "course_id", "userid", "time")
    )
    member = index.get_indexer(pd.Index(pair_keys(course, user)))
    since = np.array([*(max(each.state.since, ALWAYS) for each in courses), LATEST])
    rows = np.flatnonzero((member >= 0) & (time > since[member]) & (time < LATEST))
    if not len(rows):
        return Batch()
    codes = pd.factorize(course_ids)[0].astype(np.min_scalar_type(len(years)))  # for a radix sort
    rows = rows[np.argsort(codes[member[rows]], kind="stable")]
    member, time = member[rows], time[rows]
    # With the time, so that an id that a restored Moodle gives out again is another click.
    keys = pd.util.hash_array(pd.util.hash_array(log_id[rows]) + time.astype(np.uint64))
    learners = pa.array([each.learner for each in listed]).dictionary_encode()
    size = len(rows)
    columns = {
        "key": keys,
        "time": pa.array(time * 10**6).view(TIME),
        "local": pa.repeat(False, size),
        "received": pa.nulls(size, TIME),
        "learner": learners.take(member),
        "kind": pa.DictionaryArray.from_arrays(np.zeros(size, np.int32), [KIND]),
        "count": np.ones(size, np.int32),
    }
    clicks = pa.table(columns, schema=CLICKS)
    starts = np.flatnonzero(np.diff(course[rows], prepend=-1)).tolist()
    spans = zip(starts, [*starts[1:], size], strict=True)
    return Batch({listed[member[first]].name: Events(clicks[first:end]) for first, end in spans})
