"""How many on the lists were contacted, in a course and in each program."""

from collections.abc import Mapping, Sequence

import numpy as np

from trustcast.arrays import Flags, Floats
from trustcast.programs.disclosure import Tier, shown_in_courses, shown_in_programs
from trustcast.results.contacts import CALL_OUTCOMES, PERIODS, CallCounts

Outcomes = Mapping[str, Sequence[int]]  # for each period with a list: learners by CALL_OUTCOMES
_TIER_OF_COLUMN = (0, 1, 2, 2, 2)  # of CallCounts, from `listed`


def of_course(outcomes: Outcomes, *, withhold: bool = True) -> list[CallCounts]:
    """
    >>> list(vars(of_course({"earlier": [12, 3, 0, 9]})[0]).values())
    ['earlier', 24, 12, None, None, None]
    """
    periods = [period for period in PERIODS if period in outcomes]
    counts = np.reshape([outcomes[period] for period in periods], (-1, len(CALL_OUTCOMES)))
    shown = shown_in_courses(_tiers(counts)) | (not withhold)
    return list(map(_row, periods, counts, shown))


def of_programs(
    membership: Flags, courses: Sequence[Outcomes], *, withhold: bool = True
) -> list[list[CallCounts]]:
    """For each row of `membership`, which is [program, course]."""
    found: list[list[CallCounts]] = [[] for _ in membership]
    for period in PERIODS:
        listing = np.array([period in each for each in courses], bool)
        if not listing.any():
            continue
        counts = np.array([each[period] for each in courses if period in each], float)
        among, tiers = membership[:, listing], _tiers(counts)
        wanted = np.column_stack([among.any(axis=1)] * len(tiers))
        shown = shown_in_programs(among, wanted, tiers) if withhold else wanted
        for program in np.flatnonzero(wanted[:, 0]):
            found[program].append(_row(period, among[program] @ counts, shown[program]))
    return found


def _tiers(counts: Floats) -> list[Tier]:
    """How many were listed; how many of them were reached; and what became of the rest."""
    listed, reached = counts.sum(axis=1), counts[:, 0]
    parts = (listed[:, None], np.column_stack([reached, listed - reached]), counts[:, 1:])
    return [Tier(each) for each in parts]


def _row(period: str, counts: Floats, shown: Flags) -> CallCounts:
    columns = zip((counts.sum(), *counts), _TIER_OF_COLUMN, strict=True)
    return CallCounts(period, *(int(n) if shown[tier] else None for n, tier in columns))
