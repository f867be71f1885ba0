"""What a `course` event says about one year of one course."""

from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from typing import Annotated, Any
from zoneinfo import ZoneInfo

import msgspec
import numpy as np

from trustcast import limits
from trustcast.arrays import Flags, Floats
from trustcast.course.calendar import Calendar
from trustcast.course.grading import Grading
from trustcast.errors import InputError

FIELDS = ("start", "weeks", "timezone", "scale", "classes", "breaks", "total_weight", "pass_mark")
Positive = Annotated[float, msgspec.Meta(gt=0, le=1e9)]
Name = Annotated[str, msgspec.Meta(min_length=1, max_length=64)]


class _Class(msgspec.Struct, forbid_unknown_fields=True):
    name: Name
    above: float | None = None
    at_least: float | None = msgspec.field(default=None, name="from")


class _Break(msgspec.Struct, forbid_unknown_fields=True):
    start: date
    end: date


class _Fields(msgspec.Struct):
    start: date
    weeks: Annotated[int, msgspec.Meta(ge=1, le=limits.WEEKS)]
    timezone: str = "UTC"
    scale: Positive = 20
    classes: list[_Class] | dict[Name, float] | None = None
    breaks: list[_Break | tuple[date, date]] = []
    total_weight: Positive | None = None
    pass_mark: Positive | None = None


@dataclass(frozen=True)
class Course:
    calendar: Calendar
    grading: Grading
    total_weight: float | None = None
    pass_mark: float | None = None  # the lowest final average that passes, where it is stated

    @property
    def pass_share(self) -> float:
        """The pass mark as a share of the scale. By default, where the worst class ends."""
        return (self.pass_mark or self.grading.bounds[-1]) / self.grading.scale

    def fails(self, averages: Floats) -> Flags:
        if self.pass_mark is None:
            return np.asarray(self.grading.classify(averages) == len(self.grading.bounds))
        return np.round(averages, 9) < self.pass_mark

    @classmethod
    def of(cls, fields: dict[str, Any]) -> "Course":
        """Read the fields of a `course` event.

        >>> classes = {"pass": 10, "fail": 0}
        >>> Course.of({"start": "2026-09-07", "weeks": 35, "classes": classes}).grading.bounds
        (10.0,)
        """
        try:
            parsed = msgspec.convert(fields, _Fields, strict=False)
        except msgspec.ValidationError as error:
            raise InputError(str(error).replace("$.", "")) from None
        if parsed.pass_mark and parsed.pass_mark > parsed.scale:
            raise InputError("`pass_mark` is over the `scale`")
        return cls(_calendar(parsed), _grading(parsed), parsed.total_weight, parsed.pass_mark)


@lru_cache(maxsize=10_000)
def course_of_json(details: str) -> Course:
    """Cached, since a school's years share few definitions."""
    return Course.of(msgspec.json.decode(details))


def _calendar(parsed: _Fields) -> Calendar:
    try:
        ZoneInfo(parsed.timezone)
    except (KeyError, ValueError, OSError):
        raise InputError("`timezone` is not a zone name such as Europe/Paris") from None
    if not limits.FIRST_YEAR <= parsed.start.year <= limits.LAST_YEAR:
        raise InputError(f"`start` is not between {limits.FIRST_YEAR} and {limits.LAST_YEAR}")
    breaks = tuple((b.start, b.end) if isinstance(b, _Break) else b for b in parsed.breaks)
    if any(last < first for first, last in breaks):
        raise InputError("one of the `breaks` ends before it starts")
    return Calendar(parsed.start, parsed.weeks, parsed.timezone, breaks)


def _grading(parsed: _Fields) -> Grading:
    classes = parsed.classes
    if classes is None:
        return Grading.usual(parsed.scale)
    if isinstance(classes, dict):
        classes = [_Class(name, at_least=bound) for name, bound in classes.items()]
    ranked = sorted(classes, key=_lower_bound, reverse=True)
    return Grading(
        parsed.scale,
        tuple(each.name for each in ranked),
        tuple(_lower_bound(each) for each in ranked[:-1]),
        tuple(each.above is None for each in ranked[:-1]),
    )


def _lower_bound(each: _Class) -> float:
    return each.above or each.at_least or 0
