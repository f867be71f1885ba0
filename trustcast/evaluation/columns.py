"""Which column of a table of predictions holds what."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from trustcast import headings
from trustcast.course.grading import RESERVED
from trustcast.errors import InputError

COMPARED = ("course", "year", "group", "gender", "disability", "age", "deprivation")  # in a report
MOST_CLASSES = 1_000
UNNAMED = ""  # the class of a lone probability whose heading names none
_KNOWN = headings.KNOWN
_ROLES = {
    "predicted": _KNOWN["predicted"],
    "actual": (*_KNOWN["actual"], *_KNOWN["perhaps_actual"]),
    "week": ("week",),
    "course": ("course",),
    "year": ("year",),
    "learner": ("learner", *_KNOWN["learner"], *_KNOWN["person"]),
}
# `p_fail`, `y_pred_proba_fail` or `P(fail)`: a known heading, and then the class.
_BY_CLASS = [
    re.compile(rf"{'[ _.]?'.join(each.split())}(?:\s*\((.+)\)|[ _](.+))", re.IGNORECASE | re.DOTALL)
    for each in _KNOWN["probability"]
]


@dataclass(frozen=True)
class ColumnNames:
    """The headings that the user gives. What is not given is looked for under its usual ones."""

    roles: Mapping[str, str | None] = field(default_factory=dict)  # such as {"actual": "result"}
    probabilities: Mapping[str, str] = field(default_factory=dict)  # by class


@dataclass(frozen=True)
class Layout:
    header: Sequence[str]
    roles: dict[str, int]  # positions in the header
    probabilities: dict[str, int]  # by class
    guessed_actual: bool  # its heading, such as `label`, may mean something else

    @classmethod
    def of(cls, header: Sequence[str], names: ColumnNames) -> "Layout":
        given = [*filter(None, names.roles.values()), *names.probabilities.values()]
        for heading in given:
            if not headings.find(header, [heading]):
                raise InputError(f"there is no column {heading!r}")
        found_roles, found_classes = _roles(header, names), _probabilities(header, names)
        for positions in (*found_roles.values(), *found_classes.values()):
            if len(positions) > 1:
                raise InputError(f"there are two columns named `{header[positions[0]]}`")
        _check_classes(found_classes)
        roles = {role: at for role, (at,) in found_roles.items()}
        guessed = "actual" in roles and not names.roles.get("actual")
        guessed = guessed and not headings.is_known(header[roles["actual"]], "actual")
        return cls(header, roles, {name: at for name, (at,) in found_classes.items()}, guessed)

    def unused(self, also_used: Sequence[str] = ()) -> list[str]:
        used = {*self.roles.values(), *self.probabilities.values()}
        compared = {"", *map(headings.key, (*COMPARED, *also_used))}
        return [
            heading
            for at, heading in enumerate(self.header)
            if at not in used and headings.key(heading) not in compared
        ]


def is_header(row: Sequence[str], names: ColumnNames) -> bool:
    """A title such as "Probability of failing" is not a header, but a lone `p_fail` is."""
    probabilities = [at for found in _probabilities(row, names).values() for at in found]
    recognised = len(probabilities) + len(_roles(row, names))
    return recognised > 1 or any(" " not in row[at].strip() for at in probabilities)


def _roles(header: Sequence[str], names: ColumnNames) -> dict[str, list[int]]:
    given = {role: headings.find(header, [name]) for role, name in names.roles.items() if name}
    taken = {at for positions in given.values() for at in positions}
    taken.update(
        at for name in names.probabilities.values() for at in headings.find(header, [name])
    )
    free = ["" if at in taken else heading for at, heading in enumerate(header)]
    usual = {role: headings.find(free, spellings) for role, spellings in _ROLES.items()}
    return {role: positions for role, positions in (usual | given).items() if positions}


def _probabilities(header: Sequence[str], names: ColumnNames) -> dict[str, list[int]]:
    if names.probabilities:
        return {name: headings.find(header, [each]) for name, each in names.probabilities.items()}
    return by_class(header)


def by_class(header: Sequence[str]) -> dict[str, list[int]]:
    """Where each class's probability is, going by the usual headings."""
    for pattern in _BY_CLASS:
        found: dict[str, list[int]] = {}
        for at, heading in enumerate(header):
            if match := pattern.fullmatch(heading.strip()):
                found.setdefault(match[1] or match[2], []).append(at)
        if found:
            return found
    lone = headings.find(header, _KNOWN["probability"])
    return {UNNAMED: lone} if lone else {}


def _check_classes(classes: Mapping[str, object]) -> None:
    if not 1 <= len(classes) <= MOST_CLASSES:
        raise InputError(
            "each class needs a column of probabilities, such as `p_pass` and `p_fail`, though of "
            f"two classes one is enough: there can be up to {MOST_CLASSES:,}, and there are "
            f"{len(classes)}. Other headings can be given with --probability CLASS=COLUMN"
        )
    if set(RESERVED) & set(classes) or (UNNAMED in classes and len(classes) > 1):
        raise InputError("a class must have a name, other than 'overall' and 'global'")
