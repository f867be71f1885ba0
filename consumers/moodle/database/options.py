"""The settings under `[moodle]`."""

from datetime import date
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field, SecretStr

from trustcast import limits
from trustcast.course.options import Strict

Name = Annotated[str, Field(pattern=r"^\S(.*\S)?$", max_length=100)]


def is_zone(name: str) -> bool:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        return False
    return True


def _known_zone(name: str) -> str:
    if not is_zone(name):
        raise ValueError("it is not a zone name such as Europe/Paris")
    return name


class Correction(Strict):
    """What to use for one Moodle course in place of what Moodle says."""

    course: Name | None = None
    year: Name | None = None
    start: date | None = None
    weeks: int | None = Field(default=None, ge=1, le=limits.WEEKS)
    skip: bool = False


class MoodleOptions(Strict):
    database_url: SecretStr | None = None
    prefix: str | None = Field(default=None, pattern=r"^\w*$")  # by default it is found
    categories: tuple[str, ...] = ()  # names, ID numbers or ids; by default, every course
    courses: dict[str, Correction] = Field(default={})  # by short name or Moodle's id
    timezone: Annotated[str, AfterValidator(_known_zone)] | None = None  # by default, Moodle's
    classes: dict[str, float] | None = None  # lower bounds, in percent
    breaks: tuple[tuple[date, date], ...] = ()
    every_minutes: float = Field(default=15, gt=0, le=7 * 24 * 60)  # between the syncs of `serve`
