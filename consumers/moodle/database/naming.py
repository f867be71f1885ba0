"""A course's name and its year's, from Moodle's short name and start date."""

import re
from datetime import date

from trustcast.events.batch import YearId

_TERM = (
    r"(?:(?:semest(?:er|re)|sem|trimest(?:er|re)|term|tri|quarter|block|[stqhp])[ _.-]?[1-4]"
    r"|spring|summer|autumn|fall|winter|spr|sum|aut|win|fa|sp|su|wi|ws|ss|wise|sose|ay"
    r"|printemps|automne|hiver|[ée]t[ée]|oto[ñn]o|primavera|verano|invierno"
    r"|jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_GAP = r"[\s_./:,|–-]"
_AFTER = rf"(?:{_GAP}*{_TERM}|{_GAP}?[a-z]|{_GAP}0?\d|{_GAP}1[0-2])"
_BEFORE = rf"(?:{_TERM}{_GAP}*|[a-z])"
_SPAN = rf"(?P<first>(?:\d\d)?\d\d){_GAP}?(?P<second>(?:\d\d)?\d\d)"
# In order of preference. Two digits alone are a year only beside a term.
_ENDINGS = [
    re.compile(rf"(?P<name>.*?[^\W_]\)?){gap}(?P<label>{label})[)\]]?", re.IGNORECASE)
    for gap in (rf"(?:{_GAP}+[(\[]?|[(\[])", r"(?<=[^\W\d])(?=\d{4})")
    for label in (
        rf"{_BEFORE}?{_SPAN}{_AFTER}?",
        rf"{_BEFORE}?(?P<first>\d{{4}})(?:{_AFTER}|\d0|0\d)?",
        rf"(?:{_TERM}{_GAP}*'?|[fsw])(?P<first>\d\d)",
        rf"(?P<first>\d\d)(?:{_GAP}*{_TERM}|[a-l])",
    )
]
_TERM_ALONE = re.compile(rf"(?P<name>.*?[^\W_]){_GAP}+\(?(?P<label>[a-z]+)\)?", re.IGNORECASE)
_SEASONS = {
    "spring": (1, 2, 3, 4),
    "summer": (4, 5, 6, 7),
    "autumn": (8, 9, 10, 11),
    "fall": (8, 9, 10, 11),
    "winter": (10, 11, 12, 1, 2),
}


def split(short_name: str, start: date) -> YearId:
    """Less a year or term at its end that agrees with the start. That is then the year's name."""
    short_name = " ".join(short_name.split())
    for ending in _ENDINGS:
        if (found := ending.fullmatch(short_name)) and _agrees(found.groupdict(), start):
            return YearId(found["name"], found["label"].replace("/", "-"))
    found = _TERM_ALONE.fullmatch(short_name)
    if found and start.month in _SEASONS.get(found["label"].lower(), ()):
        return YearId(found["name"], f"{start.year} {found['label']}")
    return YearId(short_name, str(start.year))


def _agrees(found: dict[str, str], start: date) -> bool:
    first = _full_year(found["first"], start)
    if "second" in found:  # an academic year, such as 2024/25
        return _full_year(found["second"], start) == first + 1 and start.year - first in (0, 1)
    # A course for January may open in December.
    return first == start.year or (first == start.year + 1 and start.month == 12)


def _full_year(digits: str, start: date) -> int:
    return int(digits) if len(digits) == 4 else start.year // 100 * 100 + int(digits)


def choices(wanted: YearId, start: date, moodle_id: int) -> list[YearId]:
    """Names to try in turn, so that two Moodle courses never become one year."""
    years = (wanted.year, f"{start:%Y-%m}", f"{wanted.year}-{moodle_id}", f"{start}-{moodle_id}")
    return [YearId(wanted.course, year) for year in years]
