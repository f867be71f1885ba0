"""What a school sets for a program."""

from fnmatch import fnmatchcase
from typing import Annotated, Literal

from pydantic import Field

from trustcast.course.options import Address, Strict

SCHOOL = "school"  # the program that there always is
ProgramName = Annotated[str, Field(pattern=r"^[^/\x00-\x1f]+$", max_length=100)]


class ProgramOptions(Strict):
    courses: tuple[str, ...] = Field(default=("*",), min_length=1)  # names, or shell patterns
    recipients: tuple[Address, ...] = ()
    language: Literal["en", "fr"] = "en"

    def has(self, course: str) -> bool:
        """Whether it names the course, or has a pattern that matches it.

        >>> program = ProgramOptions(courses=("math-*", "art [2]"))
        >>> program.has("math-101"), program.has("art [2]"), program.has("art")
        (True, True, False)
        """
        return course in self.courses or any(fnmatchcase(course, each) for each in self.courses)
