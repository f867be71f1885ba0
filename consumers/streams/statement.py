"""What one xAPI statement or Caliper event says, before its course and year are known."""

from typing import Literal

import msgspec

Kind = Literal[
    "activity", "submission", "mark", "enrolment", "withdrawal", "suspension", "return",
    "teaching", "voiding",
]  # fmt: skip
# What a reader raises when a document is not as its standard says.
MISSHAPEN = (AttributeError, LookupError, OverflowError, RecursionError, TypeError, ValueError)


class IgnoredError(Exception):
    """Rightly not an event. The reason holds no value from it, so that it can be counted."""


class RefusedError(Exception):
    """Goes to the quarantine. The reason holds no value from it either."""


class Work(msgspec.Struct, frozen=True, gc=False):
    id: str
    title: str | None = None
    due: str | None = None
    is_question: bool = False  # a part of some assessment, unless the course file lists it


class Statement(msgspec.Struct, gc=False):
    kind: Kind
    id: str | None
    time: str | None
    person: str = ""
    name: str | None = None
    email: str | None = None
    courses: tuple[str, ...] = ()  # the platform's ids of its course, best first
    course_title: str | None = None
    surroundings: tuple[str, ...] = ()  # where no course is named: ids that the school may map
    teacher: str | None = None
    work: Work | None = None
    score: float | None = None
    out_of: float | None = None
    target: str | None = None


def any_case(identity: str | None) -> str | None:
    """Ids are UUIDs, which are the same in capitals."""
    return None if identity is None else identity.strip().lower() or None
