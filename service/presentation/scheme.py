"""A grading scheme in plain words."""

from collections.abc import Iterator
from typing import NamedTuple

from service.presentation import wording
from trustcast.course.scheme import Branch
from trustcast.facts import YearFacts
from trustcast.facts.learner import HIDDEN_TITLE

_RULES = {
    "natural": "the points earned, out of the points there are",
    "weighted_mean": "the average of its marks, each weighted by how much it counts",
    "simple_weighted_mean": "the average of its marks, each weighted by what it is out of",
    "mean": "the plain average of its marks",
    "mean_with_extra_credit": "the plain average of its marks",
    "median": "its middle mark",
    "lowest": "its lowest mark",
    "highest": "its highest mark",
    "mode": "its most common mark",
}


class Part(NamedTuple):
    """A category or an assessment."""

    title: str
    share: float  # of the final grade, before any mark is dropped
    extra_credit: bool
    hidden: bool
    rule: str  # empty for an assessment
    parts: list["Part"]


def tree(year: YearFacts, *, own: bool = False) -> Part:
    """The whole scheme. With `own`, for a learner: nothing that is hidden has its title."""
    scheme = year.record.scheme
    branches = {each.column: each for each in scheme.branches}
    room = max(year.course.total_weight or 0, scheme.divisor)
    announced = scheme.divisor / room if room and not year.closed else 1
    shares = scheme.nominal_shares * announced
    if scheme.is_flat and not (room or scheme.stated_categories):  # then all work counts the same
        shares = shares + 1 / max(len(scheme.items), 1)

    def part(column: int) -> Part:
        node, branch = scheme.nodes[column], branches.get(column)
        hidden = bool(scheme.hidden_until[column] > year.day)
        held = (part(int(at)) for at in (branch.children if branch else ()))
        return Part(
            HIDDEN_TITLE if hidden and own else node.name,
            float(shares[column]),
            bool(scheme.optional[column]),
            hidden,
            " ".join(_sentences(year, branch)) if branch else "",
            sorted(held, key=lambda each: (each.extra_credit, -round(each.share, 9))),
        )

    return part(scheme.root)


def missing_work(year: YearFacts) -> str:
    if not year.record.scheme.excludes_empty.any():
        return "Work that is never handed in counts as 0."
    if year.record.missing_work == "zero":
        return (
            "Work that is never handed in counts as 0 here, even where the gradebook leaves it "
            "out. So the gradebook’s total can be higher."
        )
    return "Work that is never handed in counts as 0, except where work with no mark is left out."


def _sentences(year: YearFacts, branch: Branch) -> Iterator[str]:
    scheme, rule = year.record.scheme, branch.rule
    category, is_root = scheme.nodes[branch.column], branch.column == scheme.root
    if not len(branch.children):
        yield "No work has been announced." if is_root else "It holds no work yet."
        return
    words = _RULES[rule.method]
    if is_root:
        words = words.replace(
            "its marks", "its parts" if len(scheme.categories) > 1 else "the marks"
        )
    yield f"{'The final grade' if is_root else 'It'} is {words}."
    if rule.method == "natural" and any(rule.weight > 0):
        yield "Some parts have a weight of their own."
    if rule.drops and rule.drop_lowest:
        many = f"{rule.drop_lowest} lowest marks do" if rule.drop_lowest > 1 else "lowest mark does"
        yield f"The {many} not count."
    elif rule.drops:
        yield f"Only the best {wording.counted(rule.keep_highest, 'mark')} will count."
    if rule.extra.any():
        yield "Extra credit is added on top, up to full marks."
    if category.exclude_empty and year.record.missing_work == "gradebook":
        yield "Work with no mark is left out."
