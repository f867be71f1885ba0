"""The tables of OULAD as events."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from consumers.oulad.dataset import PERSON, YEAR, Dataset
from consumers.tables import Chunk
from trustcast.arrays import Flags, Floats, Ints, Times
from trustcast.events.batch import Batch
from trustcast.events.check import check
from trustcast.events.values import truths

MARKING_DAYS = 14
ANNOUNCED_DAY = -400
ATTRIBUTES = {
    "gender": "gender",
    "disability": "disability",
    "age_band": "age",
    "imd_band": "deprivation",
}
_MAX_DAYS = 10**5


def read(dataset: Dataset, visits: Iterable[Chunk]) -> Iterator[Batch]:
    """`visits` are those of the dataset."""
    courses = dataset.whole("courses")
    starts = _starts(courses).astype("datetime64[D]").astype(str)
    weeks = _days(courses, "module_presentation_length") // 7
    yield _events("course", courses, ANNOUNCED_DAY, start=starts, weeks=weeks.astype(int))
    yield from _coursework(dataset)
    yield from _learners(dataset)
    yield _results(dataset, courses)
    for chunk in visits:
        days, clicks = _days(chunk, "date"), chunk.numbers("sum_click")
        chunk.require(~np.isnan(clicks), "sum_click", "is not a number")
        yield _events("activity", chunk, days, learner=chunk.ids("id_student"), count=clicks)


def _coursework(dataset: Dataset) -> Iterator[Batch]:
    every = dataset.whole("assessments")
    kinds = pc.utf8_upper(every.text("assessment_type").cast(pa.string()))
    known = pc.is_in(kinds, pa.array(["TMA", "CMA", "EXAM"]))
    every.require(known, "assessment_type", "is not TMA, CMA or Exam")
    is_exam, by_tutor = (truths(pc.equal(kinds, kind)) for kind in ("EXAM", "TMA"))
    work = every.take(~is_exam)
    yield _events(
        "assessment", work, ANNOUNCED_DAY, assessment=work.ids("id_assessment"),
        weight=_column(work.numbers("weight")), due_day=_column(work.numbers("date")),
    )  # fmt: skip

    results = dataset.whole("studentAssessment")
    which = _match(results, every, ["id_assessment"])
    results.require(which >= 0, "id_assessment", "is not in the table of assessments")
    results = results.beside({name: every[name].take(which) for name in YEAR})
    done, which = results.take(~is_exam[which]), which[~is_exam[which]]
    yield Batch(ignored=+Counter({"exam results are not coursework": len(results) - len(done)}))
    days, scores = _days(done, "date_submitted"), done.numbers("score")
    yield _events("submission", done, days, **_whose(done))
    marked = ~np.isnan(scores)
    marks, days = done.take(marked), (days + MARKING_DAYS * by_tutor[which])[marked]
    out_of = np.full(len(marks), 100)
    yield _events("mark", marks, days, **_whose(marks), score=scores[marked], out_of=out_of)


def _whose(results: Chunk) -> dict[str, pa.Array]:
    return {"learner": results.ids("id_student"), "assessment": results.ids("id_assessment")}


def _learners(dataset: Dataset) -> Iterator[Batch]:
    people = dataset.whole("studentRegistration")
    about = dataset.whole("studentInfo", "region", *ATTRIBUTES)
    which = _match(people, about, PERSON)

    def attribute(name: str) -> pa.Array:
        words = about.text(name).cast(pa.string()).take(pa.array(which, mask=which < 0))
        return pc.if_else(pc.equal(words, "?"), None, words)

    facts = pa.table({ours: attribute(theirs) for theirs, ours in ATTRIBUTES.items()}).to_pylist()
    yield _events(
        "enrolment", people, np.nan_to_num(_days(people, "date_registration", False), nan=-1),
        learner=people.ids("id_student"), group=attribute("region"),
        attributes=pa.array(map(msgspec.json.encode, facts), pa.string()),
    )  # fmt: skip
    days = _days(people, "date_unregistration", False)
    gone: Flags = ~np.isnan(days)
    left = people.take(gone)
    yield _events("withdrawal", left, days[gone], learner=left.ids("id_student"))


def _results(dataset: Dataset, courses: Chunk) -> Batch:
    """Each learner's `final_result`, known when the presentation ends."""
    about = dataset.whole("studentInfo", "final_result")
    which = _match(about, courses, YEAR)
    stated = truths(about.text("final_result").is_valid()) & (which >= 0)
    about, days = about.take(stated), _days(courses, "module_presentation_length")[which[stated]]
    learners, results = about.ids("id_student"), about.text("final_result")
    return _events("outcome", about, days, learner=learners, result=results)


def _match(rows: Chunk, among: Chunk, on: Sequence[str]) -> Ints:
    """For each row, the position of its like in `among`; -1 if there is none."""

    def joined(chunk: Chunk) -> pa.Array:
        return pc.binary_join_element_wise(*(chunk.ids(n).cast(pa.string()) for n in on), " ")

    return np.asarray(pc.fill_null(pc.index_in(joined(rows), joined(among)), -1).to_numpy())


def _days(chunk: Chunk, name: str, needed: bool = True) -> Floats:
    days = chunk.numbers(name)
    valid = np.abs(days) < _MAX_DAYS
    chunk.require(valid if needed else valid | np.isnan(days), name, "is not a number of days")
    return days


def _starts(chunk: Chunk) -> Times:
    """A presentation is named after its first month: 2013J began in October."""
    years = pc.dictionary_encode(chunk.text("code_presentation"))
    names = [name.upper() for name in years.dictionary.to_pylist()]
    valid = pc.match_substring_regex(pa.array(names, pa.string()), r"^\d{4}[A-L]$")
    if years.null_count or valid.false_count:
        chunk.require(truths(valid.take(years.indices)), "code_presentation", "is not like 2013J")
    months = [
        f"{name[:4]}-{ord(name[4]) - ord('A') + 1:02}" if right else "NaT"
        for name, right in zip(names, valid.to_pylist(), strict=True)
    ]
    return np.asarray(np.array(months, "datetime64[us]")[years.indices.to_numpy()])


def _column(numbers: Floats) -> pa.Array:
    return pa.array(numbers, from_pandas=True)


def _events(kind: str, chunk: Chunk, days: Floats | int, **fields: Any) -> Batch:
    times = _starts(chunk).view(np.int64) + np.asarray(days).astype(np.int64) * 86_400_000_000
    raw = {
        "type": pa.DictionaryArray.from_arrays(np.zeros(len(chunk), np.int32), [kind], safe=False),
        "course": chunk["code_module"],
        "year": chunk["code_presentation"],
        "time": pa.array(times).view(pa.timestamp("us", "UTC")),
    }
    return check(pa.table(raw | fields), chunk.place)
