"""A gradebook's course totals as a check on its course file, and as a closed year's outcomes.

An outcome's id holds a digest of the year's end and scale, so a correction of either takes it back.
"""

import logging
import zlib
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa

from consumers.course_file.schema import CourseFile
from consumers.exports import scores
from consumers.exports.grade_items import TOTAL_OVERRIDDEN
from consumers.exports.mark_timing import MarkTiming
from consumers.exports.parsed import GradebookExport, among
from consumers.exports.totals.comparison import TotalsComparison, compare
from consumers.exports.validation import checked
from consumers.exports.versions import Versions
from trustcast import limits
from trustcast.arrays import Flags
from trustcast.course.options import CourseOptions
from trustcast.events.batch import Batch

_GRACE = timedelta(days=CourseOptions().grace_days)
_MARKINGS = ("graded", "grade_changed", TOTAL_OVERRIDDEN)

_log = logging.getLogger(__name__)


def outdated(course_file: CourseFile, versions: Versions) -> Iterator[Batch]:
    return versions.annul_other_bases("outcome", _basis(course_file))


def overtaken(at: datetime, versions: Versions) -> Batch:
    """Take back the outcomes of those whose marks were changed by an export that has no totals."""
    if not len(versions.current("outcome", at)):
        return Batch()
    return versions.retract("outcome", versions.new_at("mark", at).select(["learner"]), at, at)


def events(
    book: GradebookExport,
    learners: "pd.Series[str]",
    course_file: CourseFile,
    timing: MarkTiming,
    versions: Versions,
) -> Iterator[Batch]:
    """`learners` has the id of each row whose total is wanted."""
    if not course_file.use_totals:
        return
    stated, at = pd.DataFrame({"learner": learners[:0]}), timing.exported_at
    if found := compare(book, course_file, learners.notna().to_numpy()):
        theirs = learners.iloc[found.positions]
        overridden = ~np.isnat(timing.last(TOTAL_OVERRIDDEN, theirs))
        final = _are_final(book, learners, course_file, timing, versions)[found.positions]
        usable = (found.totals >= 0) & (found.totals <= limits.BONUS) & found.covers_course
        usable &= final & (overridden | ~found.left_out)
        _report(book, found, final, usable)
        stated = _outcomes(found, theirs, course_file, timing)[usable]
    others = learners[~among(learners, stated.learner)].dropna()
    yield versions.retract("outcome", pa.table({"learner": others}), at, timing.as_of)
    if len(stated):
        yield versions.assign_ids(checked("outcome", course_file, str(book.file), stated), at)


def _basis(course_file: CourseFile) -> str:
    stated = f"{_end(course_file)} {course_file.scale} {course_file.use_totals}"
    return f"~{zlib.crc32(stated.encode()):08x}"


def _end(course_file: CourseFile) -> datetime:
    return course_file.calendar.week_end(course_file.weeks).replace(tzinfo=None)


def _outcomes(
    found: TotalsComparison, learners: "pd.Series[str]", course_file: CourseFile, timing: MarkTiming
) -> pd.DataFrame:
    """Each is of the year's end, or of the learner's last marking if that is later."""
    end = np.full(len(learners), _end(course_file), "datetime64[us]")
    times = np.fmax.reduce([end, *(timing.last(action, learners) for action in _MARKINGS)])
    outcomes = {
        "row": found.rows,
        "id": _basis(course_file),
        "learner": learners.array,
        "average": (found.totals * course_file.scale).round(9),
        "time": pd.DatetimeIndex(times, tz=UTC),
    }
    return pd.DataFrame(outcomes)


def _are_final(
    book: GradebookExport,
    learners: "pd.Series[str]",
    course_file: CourseFile,
    timing: MarkTiming,
    versions: Versions,
) -> Flags:
    """Whose total will change no more, and is not overruled by an outcome of the school's own."""
    end, final = _end(course_file), np.zeros(len(learners), bool)
    # Learners who start on days of their own end on them too, and a gradebook does not say when.
    own_starts = versions.from_any_source("enrolment")["start"].drop_null()
    if (
        timing.exported_at < end
        or own_starts
        or any(t.start or t.average for t in course_file.tables)
    ):
        return final
    final = ~learners.isin(versions.stated_elsewhere("outcome", "average")).to_numpy()
    for item in book.items if timing.exported_at < end + _GRACE else ():
        if (listed := course_file.assessment(item.id, *item.names)) and listed.weight != 0:
            empty = scores.is_empty(item)
            handed_in = ~np.isnat(timing.last("submitted", learners, listed.identity))
            final &= ~(empty & (handed_in | empty.all()))
    return final


def _report(book: GradebookExport, found: TotalsComparison, final: Flags, usable: Flags) -> None:
    if found.differing:
        cause = "Check the weights: `trustcast init` works them out from the totals."
        if found.fits:
            cause = "They may have an overridden total, or excused work: write EX in its cell."
        taken = int((usable & (found.gaps > 0)).sum())
        _log.warning(
            "%s: the course file does not give the course total of %s. %s%s",
            book.file, found.differences(), cause,
            f" The total is taken as the final average of {taken:,} of them." * bool(taken),
        )  # fmt: skip
    reasons = {
        "the course file lists work that the gradebook lacks": np.array(not found.covers_course),
        "the export does not show what it is out of: tick Percentage": np.isnan(found.totals),
        "it leaves their missing work out, or may": found.left_out,
    }
    unused = final & ~usable
    for reason, holds in reasons.items():
        if count := int((unused & holds).sum()):
            _log.warning(
                "%s: for %s of %s learners the final average is worked out from the marks, and is "
                "not the course total, since %s.",
                book.file, f"{count:,}", f"{len(final):,}", reason,
            )  # fmt: skip
        unused &= ~holds
