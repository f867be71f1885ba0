"""What is kept between syncs, as types."""

from dataclasses import dataclass, field
from datetime import date, datetime
from typing import NamedTuple

from trustcast.events.batch import YearId


@dataclass(frozen=True)
class Gap:
    """A bucket of ids that lacked some when it was read."""

    bucket: int
    rows: int
    seen: int  # Unix seconds


@dataclass(frozen=True)
class Watermark:
    position: int = 0
    gaps: list[Gap] = field(default_factory=list)


@dataclass(frozen=True)
class Teacher:
    email: str  # as Moodle has it, in lower case
    name: str
    editing: bool
    groups: list[str]
    spells: list[tuple[int, int]]  # when each enrolment starts and ends; 0 is never
    user_id: int | None = None


@dataclass(frozen=True)
class Totals:
    """A closed course's totals, compared with those that Moodle has stored."""

    compared: int
    mismatches: int
    largest: float  # in percentage points
    stale: bool  # Moodle has yet to regrade the course, so nothing was compared

    @property
    def difference(self) -> str:
        return (
            f"{self.mismatches:,} of {self.compared:,} totals differ from Moodle's, "
            f"by up to {self.largest:g} points"
        )


@dataclass(frozen=True)
class CourseState:
    """No text here names a learner."""

    short_name: str
    start: date | None = None
    weeks: int = 0
    learners: int = 0
    since: int = 0  # the reset that began this year, in Unix seconds
    first_mark: int = 0
    ended: bool = False  # by a reset
    named_by: str = ""  # the correction, if any, that its name was made with
    plan: str = ""  # checksums of what was last read; empty asks for a whole read
    work: str = ""
    left_out: str | None = None  # why there is nothing to follow
    problem: str | None = None  # why it, or a part of it, could not be read
    notes: list[str] = field(default_factory=list)
    totals: Totals | None = None
    has_groups: bool = False
    teachers: list[Teacher] = field(default_factory=list)


@dataclass(frozen=True)
class SyncedCourse:
    """One Moodle course. One that is reset and used again has a generation for each year."""

    moodle_id: int
    generation: int
    name: YearId | None  # None until it has been stored
    state: CourseState
    followed: bool = True  # false once it is deleted, reset or no longer chosen
    checked_at: datetime | None = None  # by the last sync that read it or found it current
    compared_at: datetime | None = None  # when it was last read or its checksums compared


class Member(NamedTuple):
    """A Moodle account that is, or was, a learner in a year."""

    name: YearId
    user_id: int
    learner: str


@dataclass(frozen=True)
class SyncStatus:
    """Each time is when that sync began to read Moodle."""

    attempted_at: datetime
    succeeded_at: datetime | None
    error: str | None  # of the last sync that ended; it holds no personal data
