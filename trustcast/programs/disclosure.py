"""Which programs' figures can be shown beside their courses', and beside one another."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trustcast.arrays import Flags, Floats
from trustcast.limits import MIN_CELL_SIZE
from trustcast.programs.records import LIVE, Records
from trustcast.suppression import HiddenParts, publishable_sums, safe_sums


@dataclass(frozen=True)
class Shown:
    """Of one view of one week. The first three are [program, class]."""

    members: Flags  # `n` and the level
    predicted: Flags
    accuracy: Flags  # and the precision
    overall: Flags  # [program]

    @property
    def flags(self) -> Flags:
        return np.column_stack([self.members, self.predicted, self.accuracy, self.overall])


@dataclass(frozen=True)
class Tier:
    """Counts of learners that are shown together or not at all. `cells` is [course, cell].

    `shared` marks the cells that a program adds to figures which other courses may withhold. Were
    their sum zero, those would stand alone.
    """

    cells: Floats
    shared: Flags | None = None

    @property
    def small(self) -> Flags:
        """[course]"""
        cells = self.cells.round(6)
        return np.asarray(((cells > 0) & (cells < MIN_CELL_SIZE)).any(axis=1))

    def hidden(self, courses: Flags) -> list[HiddenParts]:
        """An empty cell is no cover for another course's, since a reader may know that it is."""
        cells, rows = self.cells.round(6), courses[:, None]
        found = [np.where(rows & (cells > 0), cells, np.nan)]
        if self.shared is not None:
            found.append(np.where(rows & self.shared, np.maximum(cells, 1e-5), np.nan))
        return [HiddenParts(each) for each in found]


def shown_in_courses(tiers: Sequence[Tier]) -> Flags:
    """[course, tier]. Each tier breaks down those before it, and is withheld with them."""
    return np.logical_and.accumulate(~np.column_stack([each.small for each in tiers]), axis=1)


def shown_in_programs(membership: Flags, wanted: Flags, tiers: Sequence[Tier]) -> Flags:
    """[program, tier], of those `wanted`. Where not all can be shown, the largest come first.

    A course that withholds a tier only because of an earlier one may show it in another view, so
    the rule must hold both with that course and without it.
    """
    order = np.argsort(-membership.sum(axis=1), kind="stable")
    shown, in_courses = np.zeros_like(wanted), shown_in_courses(tiers)
    so_far = np.ones(len(membership), bool)
    for number, tier in enumerate(tiers):
        hidden = [*tier.hidden(~in_courses[:, number]), *tier.hidden(tier.small)]
        so_far = publishable_sums(membership[order], so_far & wanted[order, number], hidden)
        shown[order, number] = so_far
    return shown


def shown_headcounts(membership: Flags, records: Records) -> Flags:
    """[program, class], from records by course and view. Every view has the same headcounts."""
    live = Records(records.values[:, LIVE])
    wanted = np.column_stack([_complete(membership, live)] * 3)
    return _by_class(membership, wanted, [HiddenParts(live.hidden_predicted)])


def shown(membership: Flags, view: Records, headcounts: Flags, changed: Flags | None) -> Shown:
    """`changed` marks the courses whose revised record is not their live one.

    The others cancel out between the two views, so they give no cover.
    """

    def parts(hidden: Floats, solvable: Flags | None = None) -> list[HiddenParts]:
        subsets = [] if changed is None else [np.where(changed[:, None], hidden, np.nan)]
        return [HiddenParts(each, solvable) for each in (hidden, *subsets)]

    complete = _complete(membership, view)
    sizes = parts(view.hidden_members, np.isnan(view.hidden_level))
    members = _by_class(membership, np.column_stack([complete] * 3), sizes)
    accuracy = _by_class(membership, members & headcounts, parts(view.hidden_accuracy))
    overall = publishable_sums(membership, complete, parts(view.hidden_overall))
    return Shown(members, headcounts, accuracy, overall)


def _complete(membership: Flags, view: Records) -> Flags:
    return np.asarray(membership.any(axis=1) & ~membership[:, ~view.present].any(axis=1))


def _by_class(membership: Flags, wanted: Flags, hidden: list[HiddenParts]) -> Flags:
    """A program shows no class, the worst alone, or all: two and the total would give the third."""
    worst = publishable_sums(membership, wanted[:, -1], [_with_rest(each, 2) for each in hidden])
    every = worst & wanted.all(axis=1)
    others = [_with_rest(each, column) for each in hidden for column in (0, 1)]
    every[worst] &= safe_sums(membership[worst], others)
    return np.column_stack([every, every, worst])


def _with_rest(hidden: HiddenParts, column: int) -> HiddenParts:
    """A class's sum, and their totals, give what else the courses that hide it have hidden."""
    own, others = hidden.learners[:, column], np.delete(hidden.learners, column, axis=1)
    rest = np.where(np.isnan(own), np.nan, np.nansum(others, axis=1))
    solvable = None if hidden.solvable is None else hidden.solvable[:, [column, column]]
    return HiddenParts(np.column_stack([own, rest]), solvable)
