"""Comparing the totals that follow from a year's events with those that Moodle has stored."""

import numpy as np
import pandas as pd
import pyarrow as pa

from consumers.moodle.database.dates import SCALE
from trustcast.course.options import CourseOptions
from trustcast.events.batch import YearId
from trustcast.state import CourseYear
from trustcast.store.moodle.records import Totals

TOLERANCE = 0.01  # percentage points; Moodle rounds its weights to five decimals


def compare(name: YearId, records: pa.Table, stored: "pd.Series[float]") -> Totals:
    """`stored` has each enrolled learner's, as a fraction. Empty grades follow Moodle's rule."""
    final = CourseYear(name, records, (), CourseOptions()).final()
    ours = pd.Series(final.gradebook_total, final.learners).reindex(stored.index).to_numpy()
    theirs = stored.to_numpy()
    gaps = SCALE * np.abs(np.nan_to_num(ours) - np.nan_to_num(theirs))
    mismatches = int((gaps > TOLERANCE).sum())
    return Totals(len(stored), mismatches, round(float(gaps.max(initial=0)), 2), stale=False)


def stored_totals(
    grades: pd.DataFrame, items: pd.DataFrame, enrolled: pd.DataFrame
) -> pd.DataFrame:
    """`enrolled`, with each account's `total`."""
    rows = grades[grades.itemid.isin(items.id[items.itemtype == "course"])]
    total = (rows.finalgrade - rows.rawgrademin) / (rows.rawgrademax - rows.rawgrademin)
    rows = rows[["course_id", "userid"]].assign(total=total.replace([np.inf, -np.inf], np.nan))
    return enrolled.merge(rows, how="left")
