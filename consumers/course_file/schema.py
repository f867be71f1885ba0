"""What a course file says."""

import tomllib
from datetime import date, datetime, time, timedelta
from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError

from consumers.common.options import DateOrder
from consumers.common.people import folded
from consumers.files.source_file import BLOCK, SourceFile, UnknownFormatError
from trustcast import limits
from trustcast.course import definition
from trustcast.course.calendar import Calendar
from trustcast.course.options import Strict
from trustcast.errors import InputError
from trustcast.events.batch import EVERY_YEAR, YearId

Name = Annotated[str, Field(pattern=r"^\S(.*\S)?$", max_length=limits.NAME_LENGTH)]
Amount = Annotated[float, Field(ge=0, le=1e9)]
# Activity this long before a year's start still belongs to it.
LEAD = timedelta(days=60)


class Assessment(Strict):
    name: Name  # as the exports call it
    id: Name | None = None  # the platform's, where it has one
    weight: Amount
    out_of: Annotated[Amount, Field(gt=0)] | None = None
    due: date | datetime | None = None

    @property
    def identity(self) -> str:
        return self.id or self.name

    @property
    def deadline(self) -> datetime | None:
        """Work that is due on a date is due at the end of it."""
        if isinstance(self.due, datetime) or self.due is None:
            return self.due
        return datetime.combine(self.due, time(23, 59, 59))


class TableMapping(Strict):
    """Which column of a school's own table holds which field."""

    type: Literal["activity", "mark", "submission", "enrolment", "withdrawal", "outcome"]
    file: Name | None = None  # a pattern, where the columns do not tell the files apart
    learner: Name
    time: Name | None = None
    time_of_day: Name | None = None  # where `time` is a date only
    assessment: Name | None = None
    score: Name | None = None
    out_of: Name | None = None
    excused: Name | None = None
    count: Name | None = None
    average: Name | None = None
    result: Name | None = None
    start: Name | None = None
    name: Name | None = None
    email: Name | None = None
    group: Name | None = None
    days: int | None = Field(default=None, ge=1, le=limits.PERIOD_DAYS)
    only: dict[str, str] = Field(default={})  # the values that a row must have to count
    enrols: bool = False

    @property
    def headings(self) -> dict[str, str]:
        return self.model_dump(
            exclude={"type", "file", "days", "only", "enrols"}, exclude_none=True
        )

    @property
    def all_headings(self) -> list[str]:
        return [*self.headings.values(), *self.only]

    @property
    def is_wide(self) -> bool:
        """Marks, with a column for each assessment."""
        return self.type == "mark" and not self.assessment


class CourseFile(Strict):
    course: Name
    year: Name
    start: date
    weeks: int
    timezone: str = "UTC"
    scale: float = 20
    classes: dict[str, float] | list[dict[str, str | float]] | None = None
    breaks: tuple[tuple[date, date], ...] = ()
    total_weight: float | None = None
    pass_mark: float | None = None
    exports: tuple[str, ...] = ()
    platform_ids: tuple[str, ...] = ()
    marking_days: int = Field(default=14, ge=0, le=366)
    date_order: DateOrder | None = None
    learner_id: Literal["id_number", "email", "name", "platform"] | None = None
    enrol: Literal["anyone", "stated"] = "anyone"
    not_learners: tuple[Name, ...] = ()
    moodle_ids: dict[str, str] = Field(default={})  # the learner of a Moodle user id
    letters: dict[str, Amount] = Field(default={})  # marks that are words, as percentages
    tables: tuple[TableMapping, ...] = ()
    assessments: tuple[Assessment, ...] = Field(default=(), max_length=limits.ASSESSMENTS)

    @cached_property
    def name(self) -> YearId:
        return YearId(self.course, self.year)

    @property
    def label(self) -> str:
        return f"{self.course} {self.year}"

    @property
    def details(self) -> dict[str, Any]:
        """The fields of its `course` event."""
        return self.model_dump(mode="json", include=set(definition.FIELDS), exclude_none=True)

    @cached_property
    def calendar(self) -> Calendar:
        return definition.Course.of(self.details).calendar

    @property
    def end(self) -> date:
        return self.start + timedelta(weeks=self.weeks)

    def assessment(self, identity: str | None, *names: str | None) -> Assessment | None:
        """The one with this platform id or, among those that have no other id, with a name."""
        if found := self._by_id.get(identity):
            return found
        for name in filter(None, (*names, identity)):
            if (found := self._by_name.get(folded(name))) and not (found.id and identity):
                return found
        return None

    def excludes(self, *known_as: str | None) -> bool:
        return any(folded(each) in self._excluded for each in filter(None, known_as))

    @cached_property
    def _by_id(self) -> dict[str | None, Assessment]:
        return {each.id: each for each in self.assessments if each.id}

    @cached_property
    def _by_name(self) -> dict[str, Assessment]:
        return {folded(each.name): each for each in self.assessments}

    @cached_property
    def _excluded(self) -> set[str]:
        return set(map(folded, self.not_learners))


def is_course_file(file: SourceFile) -> bool:
    return file.where.suffix.lower() == ".toml"


def load(file: SourceFile) -> CourseFile:
    if len(file.head) == BLOCK:
        raise InputError(f"{file} is over {BLOCK // 2**20} MiB, too large for a course file")
    with file.open_text() as stream:
        return parse(stream.read(), file)


def parse(content: str, file: object) -> CourseFile:
    try:
        document = tomllib.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file} is not TOML: {error}") from None
    if not {"course", "year", "start", "weeks"} & set(document):
        raise UnknownFormatError(f"{file} is not a course file: it names no course and year")
    try:
        return _validated(CourseFile(**document))
    except ValidationError as error:
        faults = dict.fromkeys(_fault(fault, document) for fault in error.errors())
        raise InputError(f"{file}: " + "; ".join(list(faults)[:10])) from None
    except InputError as error:
        raise InputError(f"{file}: {error}") from None


def _validated(course_file: CourseFile) -> CourseFile:
    definition.Course.of(course_file.details)
    if course_file.name == EVERY_YEAR:
        raise InputError("a course and year cannot be named *")
    seen = set()
    for each in course_file.assessments:
        if folded(each.identity) in seen:
            raise InputError(f"the assessment {each.identity!r} is listed twice")
        seen.add(folded(each.identity))
        if (
            each.deadline
            and not course_file.start - LEAD <= each.deadline.date() <= course_file.end + 6 * LEAD
        ):
            raise InputError(f"{each.name!r} is due on {each.due}, far outside the year")
    return course_file


def _fault(fault: Any, document: dict[str, Any]) -> str:
    first, *rest = fault["loc"]
    where = f"`{first}`"
    if first in ("assessments", "tables") and len(rest) > 1:
        entry = document[first][rest[0]]
        where = f"`{rest[1]}` of {entry.get('name', f'{first} entry {rest[0] + 1}')!r}"
    problems = {"missing": "is left to fill in", "extra_forbidden": "is not a known key"}
    return (
        f"{where} {problems[fault['type']]}"
        if fault["type"] in problems
        else f"{where}: {fault['msg']}"
    )
