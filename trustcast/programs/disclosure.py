"""Which programs' figures can be shown beside their courses', and beside one another."""

from dataclasses import dataclass

import numpy as np

from trustcast.arrays import Flags, Floats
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
