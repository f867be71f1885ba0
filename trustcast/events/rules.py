"""What each type of event must hold. A raw table is read here column by column."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trustcast import limits
from trustcast.arrays import Flags, Ints
from trustcast.course import definition
from trustcast.errors import InputError
from trustcast.events import nesting, probabilities, results, values
from trustcast.events.batch import EVERY_YEAR, FLAGS, NUMBERS, TEXTS, TIMES
from trustcast.events.values import truths
from trustcast.model_names import outside_name_fault

_HIDING = ("hidden", "hidden_until")
_GRADED = (
    "title", "weight", "out_of", "minimum", "extra_credit", "formula", "cancelled", *_HIDING,
)  # fmt: skip
_AGGREGATING = ("parent", "aggregation", "drop_lowest", "keep_highest", "exclude_empty")
_MARKING = ("score", "out_of", "minimum", "excused", "cancelled", "override", *_HIDING)
# For each type: the fields that it must have, and those that it may. Others are not read.
TYPES = {
    "course": (("start", "weeks"), definition.FIELDS),
    "assessment": (("assessment",), (*_GRADED, "category", "due", "due_day")),
    "category": (("category",), (*_GRADED, *_AGGREGATING)),
    "extension": (("assessment",), ("learner", "group", "due", "cancelled")),
    "enrolment": (("learner",), ("start", "group", "name", "email", "attributes")),
    "withdrawal": (("learner",), ()),
    "activity": (("learner",), ("kind", "count", "days")),
    "submission": (("learner", "assessment"), ()),
    "mark": (("learner",), ("assessment", "category", *_MARKING)),
    "outcome": (("learner",), ("average", "result", *_HIDING)),
    "prediction": (("learner", "model", "probabilities"), ("week",)),
    "retraction": (("target",), ()),
}
_COMMON = ("id", "type", "course", "year", "time", "received")
OWN_FIELDS = {kind: {*needed, *optional} for kind, (needed, optional) in TYPES.items()}
FIELDS = frozenset(_COMMON).union(*OWN_FIELDS.values())
_NAMES = ("id", "course", "year", "learner", "model", *TEXTS)
_LABELS = ("type", "course", "year")  # they have few values, and each is then checked once
_BAD_NAMES: dict[str, Callable[[pa.Array], pa.Array]] = {
    f"is over {limits.NAME_LENGTH} bytes long": lambda words: pc.greater(
        pc.binary_length(words), limits.NAME_LENGTH
    ),
    "holds a NUL character": lambda words: values.holding(words, b"\0"),
    "is not text": lambda words: pc.starts_with(words, '{"'),
}
_RANGES = {
    "score": (-(10**9), 10**9),
    "minimum": (-(10**9), 10**9),
    "drop_lowest": (0, limits.ASSESSMENTS),
    "keep_highest": (0, limits.ASSESSMENTS),
    "out_of": (1e-6, 10**9),
    "average": (0, 10**9),
    "weight": (0, 10**9),
    "due_day": (-366, 7 * limits.WEEKS + 366),
    "count": (0, limits.CLICKS),
    "days": (1, limits.PERIOD_DAYS),
    "week": (1, limits.WEEKS + limits.START_DAYS // 7 + 1),
}
_EARLIEST, _LATEST = (
    np.datetime64(str(y), "us") for y in (limits.FIRST_YEAR, limits.LAST_YEAR + 1)
)


class TypedColumns:
    """A raw table's columns with their proper types, and the first fault of each row."""

    def __init__(self, raw: pa.Table) -> None:
        self.size = raw.num_rows
        self.raw = {n: raw[n].combine_chunks() for n in FIELDS.intersection(raw.column_names)}
        for name in self.raw.keys() & _LABELS:
            if pa.types.is_string(self.raw[name].type):
                self.raw[name] = self.raw[name].dictionary_encode()
        self.columns: dict[str, pa.Array] = {}
        self.faults: dict[int, str] = {}
        self._read_types()
        self._drop_foreign_fields()
        self._read_names()
        self._read_times()
        self._read_numbers()
        self._read_results()
        self._read_predictions()
        self._check_required()
        self._check_plans()
        self._check_marks()
        self._read_details()

    def is_a(self, kind: str) -> Flags:
        return self._kinds.get(kind, self._none)

    def has(self, name: str) -> Flags:
        column = self.columns.get(name)
        if column is None and name in self.raw:
            column = values.text(self.raw[name])
        if column is None:
            return self._none
        return truths(column.is_valid()) if column.null_count else ~self._none

    @property
    def _none(self) -> Flags:
        return np.zeros(self.size, bool)

    def _refuse(self, rows: Flags | Ints, reason: str) -> None:
        for row in (np.flatnonzero(rows) if rows.dtype == bool else rows).tolist():
            self.faults.setdefault(row, reason)

    def _keep(self, name: str, column: pa.Array, what: str) -> None:
        """Keep a column that was converted, and refuse the rows where that lost a value."""
        if column.null_count > self.raw[name].null_count:
            self._refuse(self.has(name) & truths(column.is_null()), f"`{name}` is not {what}")
        self.columns[name] = column

    def _drop_foreign_fields(self) -> None:
        for name in self.raw.keys() - _COMMON:
            owners = [rows for kind, rows in self._kinds.items() if name in OWN_FIELDS[kind]]
            if not owners:
                del self.raw[name]
            elif not (owned := np.logical_or.reduce(owners)).all():
                self.raw[name] = self.raw[name].take(pa.array(np.arange(self.size), mask=~owned))

    def _read_names(self) -> None:
        for name in filter(self.raw.__contains__, _NAMES):
            column = self.columns[name] = values.text(self.raw[name])
            words = getattr(column, "dictionary", column)
            for reason, test in _BAD_NAMES.items():
                if (bad := test(words)).true_count:
                    rows = bad if words is column else bad.take(column.indices)
                    self._refuse(truths(rows), f"`{name}` {reason}")

    def _read_types(self) -> None:
        types = pc.dictionary_encode(values.text(self.raw.get("type", pa.nulls(self.size))))
        words = pc.replace_substring(pc.utf8_lower(types.dictionary), "enrollment", "enrolment")
        codes = pc.fill_null(types.indices, -1).to_numpy()
        self._kinds: dict[str, Flags] = {}
        self._refuse(codes < 0, "`type` is missing")
        for code, kind in enumerate(words.to_pylist()):
            if kind in TYPES:
                self._kinds[kind] = self.is_a(kind) | (codes == code)
        known = np.logical_or.reduce([self._none, *self._kinds.values()])
        self._refuse(~known, f"`type` is none of {', '.join(TYPES)}")
        self.columns["type"] = pa.DictionaryArray.from_arrays(types.indices, words, safe=False)

    def _read_times(self) -> None:
        for name in filter(self.raw.__contains__, TIMES):
            times, local = values.time(self.raw[name])
            stamps = times.to_numpy(zero_copy_only=False)
            self._refuse(
                (stamps < _EARLIEST) | (stamps >= _LATEST),
                f"`{name}` is not between {limits.FIRST_YEAR} and {limits.LAST_YEAR}",
            )
            spelt = self.columns.get(name)
            self._keep(name, times, "an ISO 8601 date or time, such as 2026-10-05T09:00:00Z")
            if spelt is not None:  # the others are kept as text, for the course's zone
                self.columns[name] = spelt
            if name == "time":
                self.columns["local"] = pa.array(local)

    def _read_numbers(self) -> None:
        for name in filter(self.raw.__contains__, (*NUMBERS, "week")):
            self._keep(name, values.number(self.raw[name]), "a number")
            numbers, (low, high) = self._numbers(name), _RANGES[name]
            self._refuse((numbers < low) | (numbers > high), f"`{name}` is not in {low} to {high}")
            if name in ("count", "days", "week", "drop_lowest", "keep_highest"):
                self._refuse(numbers > np.floor(numbers), f"`{name}` is not a whole number")
        for name in filter(self.raw.__contains__, FLAGS):
            self._keep(name, values.flag(self.raw[name]), "true or false")

    def _read_results(self) -> None:
        if "result" in self.raw:
            self._keep("result", results.read(self.columns["result"]), "pass, fail or withdrawn")
        if "outcome" in self._kinds:
            empty = self.is_a("outcome") & ~self.has("average") & ~self.has("result")
            self._refuse(empty, "`average` or `result` is missing")

    def _read_predictions(self) -> None:
        if "model" in self.columns:
            for name in pc.unique(self.columns["model"].cast(pa.string())).drop_null().to_pylist():
                if fault := outside_name_fault(name):
                    self._refuse(self._equals("model", name), f"`model` {fault}")
        if "probabilities" in self.raw:
            columns, faults = probabilities.spread(self.raw["probabilities"])
            for rows, reason in faults:
                self._refuse(rows, reason)
            self.columns |= columns | {"probabilities": columns["classes"]}

    def _numbers(self, name: str) -> Any:
        column = self.columns.get(name)
        return np.full(self.size, np.nan) if column is None else column.to_numpy(False)

    def _is_set(self, name: str) -> Flags:
        return truths(self.columns[name]) if name in self.columns else self._none

    def _equals(self, name: str, word: str) -> Flags:
        if name not in self.columns:
            return self._none
        words = pc.dictionary_encode(self.columns[name])
        same = pc.equal(words.dictionary, word)
        return truths(same.take(words.indices)) if same.true_count else self._none

    def _check_required(self) -> None:
        for name in ("course", "year"):
            self._refuse(~self.has(name), f"`{name}` is missing")
        self._refuse(~self.has("time") & ~self.has("week"), "`time` is missing")
        for kind, rows in self._kinds.items():
            for name in TYPES[kind][0]:
                self._refuse(rows & ~self.has(name), f"`{name}` is missing")
        everywhere = self._equals("course", EVERY_YEAR.course) & self._equals(
            "year", EVERY_YEAR.year
        )
        self._refuse(
            everywhere & ~self.is_a("retraction"), "only a retraction can be for every year"
        )

    def _check_plans(self) -> None:
        if self._kinds.keys().isdisjoint(("assessment", "category", "extension")):
            return
        standing = ~self._is_set("cancelled")
        weighed = self.has("weight") | self.has("category") | self.has("out_of")
        self._refuse(self.is_a("assessment") & standing & ~weighed, "`weight` is missing")
        no_range = self._numbers("minimum") >= np.nan_to_num(self._numbers("out_of"), nan=100)
        self._refuse(no_range & ~self.is_a("mark"), "`minimum` is not under `out_of`")
        extension = self.is_a("extension")
        unclear = self.has("learner") == self.has("group")
        self._refuse(extension & unclear, "an extension is for either a `learner` or a `group`")
        self._refuse(extension & standing & ~self.has("due"), "`due` is missing")

    def _check_marks(self) -> None:
        if "mark" not in self._kinds:
            return
        marks, score = self.is_a("mark"), self._numbers("score")
        of_work, of_category = self.has("assessment"), self.has("category")
        self._refuse(marks & ~of_work & ~of_category, "`assessment` is missing")
        if (both := marks & of_work & of_category).any():  # there it only describes the work
            self.columns["category"] = self.columns["category"].take(
                pa.array(np.arange(self.size), mask=both)
            )
        required = marks & ~self._is_set("excused") & ~self._is_set("cancelled")
        for name in ("score", "out_of"):
            self._refuse(required & ~self.has(name), f"`{name}` is missing")
        over = score > limits.BONUS * self._numbers("out_of")
        self._refuse(required & over, f"`score` is more than {limits.BONUS} times `out_of`")
        under = score < np.fmin(self._numbers("minimum"), 0)
        self._refuse(under, "`score` is below 0, and no `minimum` allows that")

    def _read_details(self) -> None:
        details = None
        for kind, fields in (("course", definition.FIELDS), ("enrolment", ("attributes",))):
            present = [name for name in fields if name in self.raw]
            rows = np.flatnonzero(self.is_a(kind))
            if not present or not len(rows):
                continue
            given = (values.text(self.raw[name].take(rows)).to_pylist() for name in present)
            alike = defaultdict[tuple[str | None, ...], list[int]](list)
            for row, stated in zip(rows.tolist(), zip(*given, strict=True), strict=True):
                alike[stated].append(row)
            details = np.full(self.size, None) if details is None else details
            for stated, own in alike.items():
                try:
                    details[own] = _detail(kind, dict(zip(present, stated, strict=True)))
                except InputError as error:
                    self._refuse(np.array(own), str(error))
        if details is not None:
            self.columns["detail"] = pa.array(details, pa.string())


def _detail(kind: str, stated: dict[str, str | None]) -> str:
    fields: dict[str, Any] = {name: word for name, word in stated.items() if word is not None}
    for name in fields.keys() & {"classes", "breaks", "attributes"}:
        if len(fields[name]) > limits.DETAIL_LENGTH:
            raise InputError(f"`{name}` is over {limits.DETAIL_LENGTH} characters long")
        if "\\u0000" in fields[name]:  # PostgreSQL takes it in no text, not even a reason
            raise InputError(f"`{name}` holds a NUL character")
        if not nesting.is_shallow(fields[name].encode()):
            raise InputError(f"`{name}` is nested more than {limits.NESTING} deep")
        try:
            fields[name] = msgspec.json.decode(fields[name])
        except msgspec.DecodeError:
            raise InputError(f"`{name}` is not JSON") from None
    if kind == "course":
        fields["start"] = fields.get("start", "")[:10]
        if definition.Course.of(fields).total_weight is None and "total_weight" in fields:
            raise InputError("`total_weight` is not a number")
        fields |= {
            n: float(fields[n]) for n in fields.keys() & {"scale", "total_weight", "pass_mark"}
        }
        fields["weeks"] = int(float(fields["weeks"]))
    elif not isinstance(fields := fields.get("attributes", {}), dict):
        raise InputError("`attributes` is not a JSON object")
    return msgspec.json.encode(fields, order="sorted").decode()
