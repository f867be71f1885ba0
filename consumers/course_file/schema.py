"""What a course file says."""

import tomllib
from datetime import date, datetime, time, timedelta
from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, ValidationError

from consumers.common.options import DateOrder
from consumers.files.source_file import BLOCK, SourceFile, UnknownFormatError
from trustcast import limits
from trustcast.course import definition
from trustcast.course.aggregation import AGGREGATIONS, NATURAL, SIMPLE, WEIGHTED
from trustcast.course.calendar import Calendar
from trustcast.course.options import Strict
from trustcast.course.scheme import ROOT, Scheme
from trustcast.errors import InputError
from trustcast.events.batch import EVERY_YEAR, YearId
from trustcast.folding import folded

Name = Annotated[str, Field(pattern=r"^\S(.*\S)?$", max_length=limits.NAME_LENGTH)]
Amount = Annotated[float, Field(ge=0, le=1e9)]
# Activity this long before a year's start still belongs to it.
LEAD = timedelta(days=60)


Moment = date | datetime
Count = Annotated[int, Field(ge=0, le=limits.ASSESSMENTS)]


def _end_of(due: Moment | None) -> datetime | None:
    """Work that is due on a date is due at the end of it."""
    if isinstance(due, datetime) or due is None:
        return due
    return datetime.combine(due, time(23, 59, 59))


def _known_aggregation(word: str) -> str:
    if word not in AGGREGATIONS:
        raise ValueError(f"it is none of {', '.join(AGGREGATIONS)}")
    return word


class Aggregating(Strict):
    """How a category, or the course itself, makes its total."""

    aggregation: Annotated[str, AfterValidator(_known_aggregation)] = WEIGHTED
    drop_lowest: Count = 0
    keep_highest: Count = 0
    exclude_empty: bool = False


class Graded(Strict):
    """An assessment or a category, as a part of the category that holds it."""

    name: Name  # as the exports call it
    weight: Amount | None = None
    out_of: Annotated[Amount, Field(gt=0)] | None = None
    minimum: Annotated[float, Field(ge=-1e9, le=1e9)] = 0
    extra_credit: bool = False
    hidden: bool = False
    hidden_until: Moment | None = None
    formula: Name | None = None

    @property
    def fields(self) -> dict[str, Any]:
        """Those of its event that differ from their defaults."""
        stated = self.model_dump(mode="json", exclude_defaults=True, exclude={"name", "id"})
        return stated | {"title": self.name}


class Category(Graded, Aggregating):
    parent: Name | None = None


class Extension(Strict):
    assessment: Name
    learner: Name | None = None
    group: Name | None = None
    due: Moment

    @property
    def deadline(self) -> datetime | None:
        return _end_of(self.due)


class Assessment(Graded):
    id: Name | None = None  # the platform's, where it has one
    category: Name | None = None
    due: Moment | None = None

    @property
    def identity(self) -> str:
        return self.id or self.name

    @property
    def deadline(self) -> datetime | None:
        return _end_of(self.due)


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


class CourseFile(Aggregating):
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
    use_totals: bool = True  # whether a gradebook's course total is the final average
    marking_days: int = Field(default=14, ge=0, le=366)
    date_order: DateOrder | None = None
    learner_id: Literal["id_number", "email", "name", "platform"] | None = None
    enrol: Literal["anyone", "stated"] = "anyone"
    not_learners: tuple[Name, ...] = ()
    moodle_ids: dict[str, str] = Field(default={})  # the learner of a Moodle user id
    letters: dict[str, Amount] = Field(default={})  # marks that are words, as percentages
    tables: tuple[TableMapping, ...] = ()
    assessments: tuple[Assessment, ...] = Field(default=(), max_length=limits.ASSESSMENTS)
    categories: tuple[Category, ...] = Field(default=(), max_length=limits.ASSESSMENTS - 1)
    extensions: tuple[Extension, ...] = ()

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
    def category_events(self) -> list[dict[str, Any]]:
        """The fields of each. A course that is a plain weighted mean needs none of its own."""
        root = self.model_dump(include=set(Aggregating.model_fields), exclude_defaults=True)
        listed = [each.fields | {"category": each.name} for each in self.categories]
        return [root | {"category": ROOT}, *listed] if root else listed

    @cached_property
    def assessment_events(self) -> list[dict[str, Any]]:
        """The fields of each. `out_of` is left out where it is only there to read marks by."""
        events = []
        for each in self.assessments:
            due = each.deadline and each.deadline.isoformat()
            event = each.fields | {"assessment": each.identity, "due": due}
            if self.category_events:
                event.setdefault("category", ROOT)
            elif not each.minimum:
                event.pop("out_of", None)
            events.append(event)
        return events

    @cached_property
    def scheme(self) -> Scheme:
        return Scheme.of(self.category_events + self.assessment_events)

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

    def extended(self, extension: Extension) -> Assessment | None:
        """The assessment that it names, by its id or its name."""
        return self._by_id.get(extension.assessment) or self.assessment(None, extension.assessment)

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
    _check_scheme(course_file)
    _check_extensions(course_file)
    return course_file


def _check_scheme(course_file: CourseFile) -> None:
    categories: dict[str | None, Aggregating] = {None: course_file}
    for category in course_file.categories:
        if category.name == ROOT:
            raise InputError(f"no category can be named {ROOT!r}: put its keys at the top")
        if categories.setdefault(category.name, category) is not category:
            raise InputError(f"the category {category.name!r} is listed twice")
    placed: list[tuple[Graded, str | None]] = [(c, c.parent) for c in course_file.categories]
    placed += [(each, each.category) for each in course_file.assessments]
    lacking = []
    for each, parent in placed:
        if parent not in categories:
            raise InputError(f"{each.name!r} is in the category {parent!r}, which is not listed")
        if each.minimum >= (each.out_of or 100):
            raise InputError(f"`minimum` of {each.name!r} is not under its `out_of`")
        method = categories[parent].aggregation
        if method == WEIGHTED and each.weight is None:
            lacking.append(f"`weight` of {each.name!r} is left to fill in")
        if method in (NATURAL, SIMPLE) and isinstance(each, Assessment) and not each.out_of:
            lacking.append(f"`out_of` of {each.name!r} is left to fill in")
    if lacking:
        raise InputError("; ".join(lacking[:10]))
    scheme = course_file.scheme
    for node, above in zip(scheme.nodes, scheme.parents, strict=True):
        if above >= 0 and scheme.nodes[above].id != node.parent:
            raise InputError(f"the category {node.name!r} is inside itself, or nested too deep")


def _check_extensions(course_file: CourseFile) -> None:
    seen = set()
    for each in course_file.extensions:
        about = f"an extension of {each.assessment!r}"
        if not (work := course_file.extended(each)):
            raise InputError(f"there is {about}, which is not listed")
        if bool(each.learner) == bool(each.group):
            raise InputError(f"{about} must be for either a `learner` or a `group`")
        if (subject := (work.identity, each.learner, each.group)) in seen:
            raise InputError(f"{about} is listed twice for {each.learner or each.group!r}")
        seen.add(subject)


def _fault(fault: Any, document: dict[str, Any]) -> str:
    first, *rest = fault["loc"]
    where = f"`{first}`"
    if first in ("assessments", "categories", "extensions", "tables") and len(rest) > 1:
        entry = document[first][rest[0]]
        where = f"`{rest[1]}` of {entry.get('name', f'{first} entry {rest[0] + 1}')!r}"
    problems = {"missing": "is left to fill in", "extra_forbidden": "is not a known key"}
    return (
        f"{where} {problems[fault['type']]}"
        if fault["type"] in problems
        else f"{where}: {fault['msg']}"
    )
