"""A gradebook's marks as events."""

from collections import Counter
from collections.abc import Iterator

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from consumers.common.implied import Implied
from consumers.course_file.schema import Assessment, CourseFile
from consumers.exports import estimates, scores
from consumers.exports.mark_timing import NEVER, MarkTiming
from consumers.exports.parsed import GradebookExport, GradeItem, some
from consumers.exports.validation import checked, in_utc
from consumers.exports.versions import Versions
from trustcast.errors import InputError
from trustcast.events.batch import Batch, Refusal
from trustcast.events.ids import Numbering

NO_MARK = "the mark is not a number, nor a word under [letters] in the course file"
EMPTY_ROW = "the row has no mark"
_UNLISTED = "is not among the course file's assessments"
_CELLS = 2**18  # compared with the store at a time
_FIELDS = ["row", "learner", "assessment", "score", "out_of", "excused", "time", "received"]


def events(
    book: GradebookExport,
    learners: "pd.Series[str]",
    course_file: CourseFile,
    timing: MarkTiming,
    timing_at: estimates.TimingAt,
    versions: Versions,
    implied: Implied,
) -> Iterator[Batch]:
    skipped, found = Batch(), []
    unlisted, absent = [], {each.identity: each for each in course_file.assessments}
    for item in book.items:
        listed = course_file.assessment(item.id, *item.names)
        if not course_file.assessments and not item.left_out:
            listed = Assessment.model_construct(name=item.names[0], id=item.id, weight=0)
            implied.assessment(course_file.name, listed.identity, listed.name, None)
        if listed and course_file.assessments and not absent.pop(listed.identity, None):
            raise InputError(
                f"{book.file} has two assessments that the course file could mean by "
                f"{listed.name!r}. List each by its full name, such as {item.names[0]!r}"
            )
        if listed and item.out_of != 0:
            found.append(_cells(item, listed, learners, course_file, timing, skipped))
        elif count := _unused_cells(item, book, learners):
            why = "is worth no points" if listed else item.left_out or _UNLISTED
            skipped.ignored[f"{item.names[0]!r} {why}"] += count
            unlisted += [] if listed or item.left_out else [item.names[0]]
    if unlisted:
        _check_names(book, course_file, timing, unlisted, list(absent.values()))
    yield skipped
    _check_dates(found, book, course_file, timing)
    step = max(1, _CELLS // len(learners))
    for start in range(0, len(found), step):
        cells = pd.concat(found[start : start + step], ignore_index=True)
        yield from estimates.redate(cells, timing_at, versions)
        yield from _versioned(cells, book, course_file, timing, versions)


def _unused_cells(item: GradeItem, book: GradebookExport, learners: "pd.Series[str]") -> int:
    """The rows of those who are not learners have been counted already."""
    filled = book.mark_per_row | ~scores.is_empty(item)
    return int((filled & learners.iloc[item.who].notna().to_numpy()).sum())


def _check_dates(
    found: list[pd.DataFrame], book: GradebookExport, course_file: CourseFile, timing: MarkTiming
) -> None:
    undated = [cells.title[cells.time.isna() & ~cells["empty"]] for cells in found]
    marks = sum(int((~cells["empty"]).sum()) for cells in found)
    if sum(map(len, undated)) > marks / 2 and timing.exported_at.date() >= course_file.end:
        names = some([titles.iloc[0] for titles in undated if len(titles)])
        raise InputError(
            f"{book.file} has no dates, so nothing could be learnt about the weeks of "
            f"{course_file.label}. In the course file, give `due` for {names}"
        )


def _check_names(
    book: GradebookExport,
    course_file: CourseFile,
    timing: MarkTiming,
    unlisted: list[str],
    absent: list[Assessment],
) -> None:
    """Work that was renamed on the platform alone would count as 0 for everyone."""
    only_source = book.complete and not any(each.type == "mark" for each in course_file.tables)
    overdue = [a for a in absent if a.deadline and a.deadline.date() < timing.exported_at.date()]
    if len(absent) == len(course_file.assessments) or (overdue and only_source):
        lacking = some([each.name for each in overdue or absent])
        raise InputError(
            f"{book.file} has marks for {some(unlisted)}, and no column for {lacking}. If they "
            f"were renamed, rename them in the course file of {course_file.label} too"
        )


def _cells(
    item: GradeItem,
    listed: Assessment,
    learners: "pd.Series[str]",
    course_file: CourseFile,
    timing: MarkTiming,
    skipped: Batch,
) -> pd.DataFrame:
    score, out_of, empty, excused = scores.with_maximum(item, course_file.letters, listed.out_of)
    who = learners.iloc[item.who]
    theirs, numeric = who.notna().to_numpy(), ~np.isnan(score)
    if (theirs & numeric & np.isnan(out_of)).any():
        raise InputError(
            f"{item.marks.source} does not say what {listed.name!r} is out of: give its `out_of` "
            "in the course file"
        )
    for at in np.flatnonzero(theirs & ~numeric & ~empty & ~excused).tolist():
        fields = {"learner": who.iloc[at], "assessment": listed.name}
        payload = msgspec.json.encode(fields | {"score": item.marks.text("score")[at].as_py()})
        skipped.refused.append(Refusal(f"{item.marks.place(at)}, {listed.name}", NO_MARK, payload))

    due = (
        in_utc(pa.array([listed.deadline.isoformat()]), course_file)[0]
        if listed.deadline
        else NEVER
    )
    logged = timing.marked(who, listed.identity, theirs & ~empty)
    time, received, estimated = timing.marks(who, listed.identity, due, logged)
    if "time" in item.marks.cells.column_names:
        stated = in_utc(item.marks["time"], course_file)
        dated = ~np.isnat(stated)
        item.marks.require(
            dated | np.asarray(item.marks.text("time").is_null()), "time", "is not a date"
        )
        time, received = np.where(dated, stated, time), np.where(dated, NEVER, received)
        logged, estimated = np.where(dated, NEVER, logged), estimated & ~dated
    rule = timing.rule(due)
    bases = estimates.bases(
        pc.if_else(estimated, rule, None), timing.last("submitted", who, listed.identity)
    )
    cells = {
        "row": item.marks.rows,
        "learner": who.array,
        "assessment": listed.identity,
        "title": listed.name,
        "score": score,
        "out_of": np.where(numeric, out_of, np.nan),
        "excused": excused,
        "time": time,
        "received": received,
        "logged": logged,
        "due": np.full(len(who), due),
        "rule": rule,
        "id": pd.array(bases, "str"),
        "empty": empty,
    }
    return pd.DataFrame(cells)[theirs & (numeric | empty | excused)]


def _versioned(
    cells: pd.DataFrame,
    book: GradebookExport,
    course_file: CourseFile,
    timing: MarkTiming,
    versions: Versions,
) -> Iterator[Batch]:
    marks = cells[~cells["empty"]]
    logged = marks[["learner", "assessment"]].assign(time=marks.logged)
    yield from versions.redate("mark", logged, timing.exported_at)
    marks = marks.assign(
        time=marks.time.fillna(timing.as_of).dt.tz_localize("UTC"),
        received=marks.received.dt.tz_localize("UTC"),
    )[[*_FIELDS, "id"]]
    if book.mark_per_row:
        yield Batch(ignored=Counter({EMPTY_ROW: len(cells) - len(marks)}))
    if not book.complete:  # a school's own table may hold several marks for one piece of work
        marks = marks.sort_values(["time", "row"])
        earlier = marks.duplicated(["learner", "assessment"], keep="last")
        tied = marks.duplicated(["learner", "assessment", "time"], keep="last")
        yield Batch(ignored=Counter({"a later row marks the same work": int(tied.sum())}))
        replaced = marks[earlier & ~tied][_FIELDS]
        yield Numbering()(checked("mark", course_file, str(book.file), replaced))
        marks = marks[~earlier]
    else:
        cleared = pa.Table.from_pandas(cells[cells["empty"]][["learner", "assessment"]])
        yield versions.retract("mark", cleared, timing.exported_at, timing.as_of)
    yield versions.assign_ids(
        checked("mark", course_file, str(book.file), marks), timing.exported_at, timing.as_of
    )
