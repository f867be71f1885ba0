"""An xAPI statement or a Caliper event in one form, before its course and year are known."""

from datetime import date, datetime
from typing import Literal

import msgspec

Kind = Literal[
    "activity", "submission", "mark", "cleared_mark", "enrolment", "withdrawal", "conclusion",
    "teaching", "voiding",
]  # fmt: skip
# What a parser raises on a document that does not follow its standard.
MALFORMED = (AttributeError, LookupError, OverflowError, RecursionError, TypeError, ValueError)
TITLE_LENGTH = 120


class IgnoredError(Exception):
    """Valid, but not an event. Reasons are counted, so they hold no value from the statement."""


class RefusedError(Exception):
    """Goes to the quarantine. The reason holds no value from the statement."""


class Person(msgspec.Struct, frozen=True, gc=False):
    id: str
    name: str | None = None
    email: str | None = None


class AssessmentRef(msgspec.Struct, frozen=True, gc=False):
    """An assessment as the platform names it."""

    id: str
    title: str | None = None
    due: str | None = None
    is_part: bool = False  # such as a question: not assessed, unless the course file lists it


class Action(msgspec.Struct, gc=False):
    """What was done, without who and when. It is cached and shared: only its parser sets it."""

    kind: Kind = "activity"
    courses: tuple[str, ...] = ()  # the platform's ids of the course, in order of preference
    course_title: str | None = None
    activities: tuple[str, ...] = ()  # where no course is named: ids that may be mapped to one
    learner: Person | None = None  # whom it concerns, where that is not the actor
    instructor: str | None = None
    actor_is_staff: bool = False  # where the actor is not the learner
    role_is_missing: bool = False  # the platform states its members' roles, and gave none
    membership: str = ""  # the platform's id of an enrolment, where a learner can have several
    assessment: AssessmentRef | None = None
    score: float | None = None
    out_of: float | None = None
    target: str | None = None  # the id of a voided statement


class Statement(msgspec.Struct, gc=False):
    id: str | None
    time: str | None
    person: Person
    action: Action

    def dated(self) -> tuple[str, date]:
        """Its time, checked, and its day."""
        if not self.time:
            raise RefusedError("it has no time")
        try:
            time = self.time.strip().upper()
            return time, datetime.fromisoformat(time).date()
        except ValueError:
            raise RefusedError("its time is not ISO 8601, such as 2026-10-05T09:00:00Z") from None


def normal_id(identity: str | None) -> str | None:
    """Ids are UUIDs, in which case does not matter."""
    return None if identity is None else identity.strip().lower() or None
