"""A simulated year as the events that a school would have sent by a given day."""

from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from jobs.simulator import outside_model
from jobs.simulator.learners import ATTRIBUTES, Learners
from jobs.simulator.options import OWN_MODEL, Fault
from jobs.simulator.plan import SCALE, ZONE, SimulatedCourse
from trustcast.arrays import Floats, Ints
from trustcast.events.batch import Batch
from trustcast.events.check import check
from trustcast.events.results import RESULTS

ANNOUNCED_DAY = -30
RESULT_DAYS = 10  # after a learner's end
GROUP_SIZE = 28
SMALLEST_GROUP = 3


class EventGenerator:
    def __init__(self, plan: SimulatedCourse, today: float, *, same_learners: bool = False) -> None:
        self._plan, self._today, self._same_learners = plan, today, same_learners

    def course_events(self) -> Iterator[Batch]:
        plan, calendar = self._plan, self._plan.calendar
        yield self._batch(
            "course", np.array([0]), np.array([ANNOUNCED_DAY]),
            start=[calendar.start.isoformat()], weeks=[calendar.weeks], timezone=[ZONE],
            scale=[SCALE], breaks=[msgspec.json.encode(calendar.breaks).decode()],
        )  # fmt: skip
        numbers = np.arange(1, len(plan.weight) + 1)
        yield self._batch(
            "assessment", numbers, np.full(len(numbers), ANNOUNCED_DAY),
            assessment=plan.assessments, title=_joined("Test ", numbers),
            weight=plan.weight, due_day=plan.due_day,
        )  # fmt: skip

    def learner_events(self, learners: Learners) -> Iterator[Batch]:
        numbers, names = learners.numbers, self._names(learners)
        starts = np.datetime64(self._plan.calendar.start) + learners.start.astype(int)
        yield self._batch(
            "enrolment", numbers, learners.start - 1 - numbers % 14,
            learner=names, start=starts.astype(str), attributes=_attributes(learners),
            name=_joined("Simulated Learner ", numbers), email=_joined(names, "@school.example"),
            group=_joined("group-", (numbers - 1 - SMALLEST_GROUP) // GROUP_SIZE + 2),
        )  # fmt: skip
        yield self._batch("withdrawal", numbers, learners.left, learner=names)
        yield from self._work(learners, names)
        yield self._batch(
            "outcome", numbers, learners.start + 7 * self._plan.calendar.weeks + RESULT_DAYS,
            learner=names, result=_labels(learners.result, RESULTS),
        )  # fmt: skip
        rows, days = np.nonzero(learners.clicks)
        hours = 8 + (7 * numbers[rows] + 5 * days) % 14
        yield self._batch(
            "activity", numbers[rows] * 10_000 + days, days + hours / 24,
            learner=_labels(rows, names), count=learners.clicks[rows, days],
        )  # fmt: skip

    def prediction_events(
        self, learners: Learners, fault: Fault | None, fault_day: float
    ) -> Iterator[Batch]:
        """Those of the school's own model, which runs an hour before each week ends."""
        names, last = (
            self._names(learners),
            np.ceil(learners.start.max() / 7) + self._plan.calendar.weeks,
        )
        for week in range(1, int(min(last, self._today // 7)) + 1):
            struck = fault if 7 * week > fault_day else None
            rows, values = outside_model.predictions(learners, self._plan, week, struck)
            stated = pa.StructArray.from_arrays(list(values.T), outside_model.GRADING.classes)
            yield self._batch(
                "prediction", learners.numbers[rows] * 1_000 + week,
                np.full(len(rows), 7 * week - 1 / 24), learner=_labels(rows, names),
                model=pa.repeat(OWN_MODEL, len(rows)), probabilities=stated,
            )  # fmt: skip

    def _names(self, learners: Learners) -> pa.Array:
        course, year = self._plan.name
        prefix = f"sim-{year}-" if self._same_learners else f"sim-{course}-{year}-"
        return _joined(prefix, pc.utf8_lpad(_joined(learners.numbers), 4, "0"))

    def _work(self, learners: Learners, names: pa.Array) -> Iterator[Batch]:
        rows, columns = np.nonzero(~np.isnan(learners.handed_in))
        serials = learners.numbers[rows] * 100 + columns + 1
        work = {
            "learner": _labels(rows, names),
            "assessment": _labels(columns, self._plan.assessments),
        }
        yield self._batch("submission", serials, learners.handed_in[rows, columns], **work)
        yield self._batch(
            "mark", serials, learners.marked[rows, columns],
            score=learners.score[rows, columns], out_of=np.full(len(rows), SCALE), **work,
        )  # fmt: skip

    def _batch(self, kind: str, serials: Ints, days: Floats, **fields: Any) -> Batch:
        """The events that have happened by today, on the wall clock and to the minute."""
        happened = days < self._today
        course, year = self._plan.name
        minutes = np.floor(days[happened] * 24 * 60).astype("timedelta64[m]")
        raw = pa.table(fields).filter(happened)
        added = {
            "id": _joined(f"sim-{course}-{year}-{kind}-", serials[happened]),
            "time": pa.array(np.datetime64(self._plan.calendar.start, "us") + minutes),
        }
        for name, text in (("type", kind), ("course", course), ("year", year)):
            added[name] = _labels(np.zeros(len(minutes), np.int32), [text])
        for name, column in added.items():
            raw = raw.append_column(name, column)
        return check(raw, f"simulated {kind} {{}}".format)


def _joined(*parts: Any) -> pa.Array:
    texts = [part if isinstance(part, str) else pa.array(part).cast(pa.string()) for part in parts]
    return pc.binary_join_element_wise(*texts, "")


def _labels(positions: Ints, texts: Any) -> pa.Array:
    return pa.DictionaryArray.from_arrays(positions.astype(np.int32), texts)


def _attributes(learners: Learners) -> pa.Array:
    pairs = [
        pa.array([f'"{name}":"{value}"' for value in values]).take(learners.attributes[name])
        for name, values in ATTRIBUTES.items()
    ]
    return _joined("{", pc.binary_join_element_wise(*pairs, ","), "}")
