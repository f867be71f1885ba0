"""The site's courses, and which of them the settings choose."""

from dataclasses import dataclass
from datetime import date, datetime
from zoneinfo import ZoneInfo

from consumers.moodle.database.options import Correction
from consumers.moodle.database.site import Site
from trustcast import limits
from trustcast.errors import InputError

_NO_CORRECTION = Correction()
_DATES = range(631_238_400, 4_133_894_400)  # within the years that events may have


@dataclass(frozen=True)
class MoodleCourse:
    id: int
    short_name: str
    start: date | None
    end: date | None
    shows_grades: bool
    correction: Correction


def chosen_courses(site: Site) -> list[MoodleCourse]:
    """Hidden courses too, since past years often are."""
    options, zone = site.options, ZoneInfo(site.timezone or "UTC")
    rows = site.rows(
        "SELECT id, category, shortname, startdate, enddate, showgrades FROM {course} "
        "WHERE category > 0 ORDER BY id"
    )
    corrections = {name.casefold(): each for name, each in options.courses.items()}
    categories = _categories(site) if options.categories else None

    def day(seconds: int | None) -> date | None:
        return (
            datetime.fromtimestamp(seconds, zone).date() if seconds and seconds in _DATES else None
        )

    found = []
    for number, category, name, start, end, shows_grades in rows:
        own = corrections.get(name.casefold()) or corrections.get(str(number), _NO_CORRECTION)
        if categories is None or category in categories:
            start = own.start or day(start)
            found.append(MoodleCourse(number, name, start, day(end), bool(shows_grades), own))
    return found


def unknown_corrections(site: Site, courses: list[MoodleCourse]) -> list[str]:
    known = {key for each in courses for key in (each.short_name.casefold(), str(each.id))}
    return [name for name in site.options.courses if name.casefold() not in known]


def _categories(site: Site) -> set[int]:
    """The chosen ones, with all that lie inside them."""
    rows = site.rows("SELECT id, name, idnumber, path FROM {course_categories}")
    chosen: set[str] = set()
    for wanted in site.options.categories:
        key = wanted.strip().casefold()
        named = {str(n) for n, name, code, _ in rows if key in (_key(name), _key(code))}
        if not (found := named or {str(row[0]) for row in rows} & {key}):
            some = ", ".join(sorted(row[1] for row in rows)[:12])[: limits.NAME_LENGTH]
            raise InputError(f"moodle.categories: Moodle has no category {wanted!r}; it has {some}")
        chosen |= found
    return {number for number, *_, path in rows if chosen.intersection(path.split("/"))}


def _key(name: str | None) -> str | None:
    return name.strip().casefold() if name else None
