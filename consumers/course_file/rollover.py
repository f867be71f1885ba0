"""Another year's course file, from this year's."""

import re
from datetime import date, timedelta

from consumers.course_file.draft import CHECK, FILL_IN, CourseDraft
from consumers.course_file.schema import CourseFile
from consumers.exports.parsed import numbered

_YEARS = re.compile(r"(?<!\d)(19\d\d|20\d\d)(?:([-/_])(\d\d)(?!\d))?")


def roll_over(
    course_file: CourseFile, start: date | None, year: str | None, exports: list[str]
) -> CourseDraft:
    """Every date moves with the start, by default 52 weeks on."""
    shift = start - course_file.start if start else timedelta(weeks=52)
    draft = CourseDraft(course_file.model_dump(exclude_unset=True))
    values = draft.values
    values["start"] = course_file.start + shift
    values["year"] = year or _renamed(course_file.year, round(shift.days / 365))
    if values["year"] == course_file.year and not year:
        values["year"] = values["start"].strftime("%Y-%m")
    values["breaks"] = [[day + shift for day in pair] for pair in course_file.breaks]
    renamed = [
        path.replace(course_file.year, values["year"])
        for path in course_file.exports
        if course_file.year in path
    ]
    values["exports"] = exports or renamed
    # Some may have differed only in their ids.
    names = list(numbered(each.name for each in course_file.assessments))
    for entry, name in zip(values.get("assessments", ()), names, strict=True):
        entry["name"] = name
        entry["due"] = entry.get("due") and entry["due"] + shift
        if entry.get("id") != entry["name"]:  # a copied course has new ids, and the same names
            entry["id"] = None
    graded = [*values.get("categories", ()), *values.get("assessments", ())]
    for entry in filter(lambda each: each.get("hidden_until"), graded):
        entry["hidden_until"] += shift
    renamed_work = dict(zip(course_file.assessments, names, strict=True))
    values["extensions"] = [  # a learner's own stay with their year
        {"assessment": renamed_work[work], "group": each.group, "due": each.due + shift}
        for each in course_file.extensions
        if each.group and (work := course_file.extended(each))
    ]
    moved = f"moved by {shift.days} days"
    doubts = {
        "start": (not start, moved),
        "breaks": (course_file.breaks, moved),
        "due": (any(each.due for each in course_file.assessments), moved),
        "hidden_until": (any(each.get("hidden_until") for each in graded), moved),
        "exports": (renamed and not exports, "last year's, renamed"),
        "platform_ids": (course_file.platform_ids, "last year's; a copied course has a new id"),
    }
    draft.to_do = {name: (CHECK, why) for name, (holds, why) in doubts.items() if holds}
    if course_file.exports and not values["exports"]:
        draft.to_do["exports"] = FILL_IN, "or name them after this file in each command"
    return draft


def _renamed(year: str, later: int) -> str:
    """
    >>> _renamed("2025-26", 1), _renamed("2013J", 1)
    ('2026-27', '2014J')
    """

    def moved(found: re.Match[str]) -> str:
        first, dash, second = found.groups()
        spans = second and int(second) == (int(first) + 1) % 100
        rest = f"{dash}{(int(second) + later) % 100:02}" if spans else found[0][4:]
        return f"{int(first) + later}{rest}"

    return _YEARS.sub(moved, year)
