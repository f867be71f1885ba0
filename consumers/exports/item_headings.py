"""What the heading of a column in a table of marks says about it."""

import re
from typing import NamedTuple

from trustcast import headings

TOTAL = "is a total"
NOT_MARKS = "is not a column of marks"
_NOT_MARKS = (
    "learner", "id_number", "person", "username", "email", "name", "first_name", "last_name",
    "group", "profile", "time", "marked_at", "submitted_at", "out_of",
)  # fmt: skip
_NUMBER = r"(\d{1,6}(?:[.,]\d{1,2})?)"
_MAXIMUM = re.compile(
    rf"[(\[]?\s*(?:(?:\b(?:out of|max(?:imum)?|sur|sobre)[\s.:]*|(?<!\d)/\s*){_NUMBER}"
    rf"(?:\s*(?:marks|points|pts))?|(?<=[(\[]){_NUMBER}\s*(?:marks|points|pts|max)|(?<![\d\s])\s*%)"
    r"\s*[)\]]?$",
    re.IGNORECASE,
)


class ItemHeading(NamedTuple):
    names: tuple[str, ...]  # as written, and without its maximum
    maximum: float | None
    left_out: str | None  # why it is no assessment


def parse(heading: str) -> ItemHeading:
    """
    >>> parse("Quiz (out of 15)")
    ItemHeading(names=('Quiz (out of 15)', 'Quiz'), maximum=15.0, left_out=None)
    >>> parse("Total CA /30").left_out
    'is a total'
    """
    found = _MAXIMUM.search(" ".join(heading[:1000].split()))
    title = found.string[: found.start()].strip(" -,:") if found else heading
    maximum = float((found[1] or found[2] or "100").replace(",", ".")) if found else None
    return ItemHeading((heading, title or heading), maximum or None, _left_out(title))


def _left_out(title: str) -> str | None:
    words = headings.words(title)
    ends = words[:1] + words[-1:]
    if headings.is_known(title, "total", "final_mark") or any(
        headings.is_known(word, "total") for word in ends
    ):
        return TOTAL
    return NOT_MARKS if headings.is_known(title, *_NOT_MARKS) or words[-1:] == ["id"] else None
