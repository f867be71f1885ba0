"""How outside formats are read: the settings under `[reading]`."""

from datetime import date
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from trustcast.course.options import Strict

DateOrder = Literal["day-first", "month-first"]


def _known_encoding(name: str) -> str:
    try:
        b"text".decode(name, "replace")
    except LookupError:
        raise ValueError("it is not an encoding such as cp1252") from None
    return name


def _day_of_year(written: str) -> str:
    try:
        return date.fromisoformat(f"2000-{written}").strftime("%m-%d")
    except ValueError:
        raise ValueError("it is not a month and day such as 08-01") from None


class ReadingOptions(Strict):
    date_order: DateOrder | None = None
    encoding: Annotated[str, AfterValidator(_known_encoding)] | None = None
    course_files: tuple[str, ...] = ()  # paths or patterns; xAPI and Caliper are read by these
    courses: dict[str, str] = Field(default={})  # the course of each platform id
    year_starts: Annotated[str, AfterValidator(_day_of_year)] = "08-01"  # with no course file
    new_learners: bool = False  # accept exports that share hardly any learners with the store
    model: str = "outside"  # the name for a table of predictions that has no column `model`
    other_courses: Literal["refuse", "ignore"] = "refuse"


DEFAULT_OPTIONS = ReadingOptions()
