"""The times of enrolments and outcomes in a school's own table that has no dates."""

from collections.abc import Iterator
from datetime import datetime, timedelta

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from consumers.common.implied import ALWAYS
from consumers.exports.versions import Versions
from trustcast.course.calendar import Calendar
from trustcast.course.definition import Course
from trustcast.events import ids
from trustcast.events.batch import TIME, Batch
from trustcast.events.values import truths

TYPES = ("enrolment", "outcome")
# Not by the course's start, which may be corrected. After a gradebook's, so that its details win.
_ENROLLED = datetime.fromisoformat(ALWAYS) + timedelta(days=1)
_FIELDS = ("average", "result", "start", "name", "email", "group")


def time(kind: str, calendar: Calendar) -> datetime:
    return _ENROLLED if kind == "enrolment" else calendar.week_end(calendar.weeks)


def replace_earlier(kind: str, stated: pa.Table, versions: Versions) -> Iterator[Batch]:
    """Take back what was stored for these rows under another of the year's calendars."""
    stored = versions.from_any_source(kind)
    if not len(stored):
        return
    details = pc.unique(versions.from_any_source("course")["detail"]).to_pylist()
    calendars = [Course.of(msgspec.json.decode(each)).calendar for each in details]
    # Release 0.1.0 stored such enrolments on the day before the start.
    times = [each.instant(-1) if kind == "enrolment" else time(kind, each) for each in calendars]
    earlier = pc.and_(
        pc.is_in(stored["time"], pa.array([each.replace(tzinfo=None) for each in times], TIME)),
        pc.starts_with(stored["id"], ids.GIVEN),
    )
    stored = stored.filter(truths(earlier) & ~truths(stored["local"]))
    pairs = _shapes(stored).reset_index().merge(_shapes(stated), on="learner")
    restated = pairs["index"][(pairs.fields_x & ~pairs.fields_y) == 0].unique()
    stored = stored.take(restated)
    yield from versions.annul(
        stored.filter(pc.not_equal(stored["time"], stated["time"][0])), stated
    )


def _shapes(records: pa.Table) -> pd.DataFrame:
    """Each row's `learner`, and a bit for each of the `fields` that it states."""
    fields = np.zeros(len(records), np.int64)
    for bit, name in enumerate(_FIELDS):
        fields[truths(records[name].is_valid())] += 1 << bit
    return pd.DataFrame({"learner": records["learner"].to_pandas(), "fields": fields})
