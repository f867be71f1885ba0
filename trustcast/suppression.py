"""Which parts of a whole are large enough to be shown."""

from collections.abc import Hashable, Mapping, Sequence
from typing import TypeVar

import numpy as np

from trustcast.arrays import Flags, Ints
from trustcast.limits import MIN_CELL_SIZE

Part = TypeVar("Part", bound=Hashable)


def publishable(sizes: Ints) -> Flags:
    """The parts of at least FEWEST people. What is left out must also add up to FEWEST, or
    subtracting the rest from the whole would give it away.

    >>> publishable(np.array([3, 40, 25])).tolist()
    [False, True, False]
    """
    large = sizes >= MIN_CELL_SIZE
    if large.any() and 0 < sizes[~large].sum() < MIN_CELL_SIZE:
        large[np.where(large, sizes, np.inf).argmin()] = False
    return large


def shown(sizes: Mapping[Part, int]) -> list[Part]:
    """The parts that are publishable or empty.

    >>> shown({"a": 40, "b": 12, "c": 3})
    ['a']
    >>> shown({"a": 40, "b": 8, "c": 3})
    ['a']
    """
    large = publishable(np.array(list(sizes.values()), int))
    return [part for part, enough in zip(sizes, large, strict=True) if enough or not sizes[part]]


def headcounts(learners: Mapping[str, int], classes: Sequence[str]) -> dict[str, int | None]:
    """How many are in each class; None where that is withheld. Of a small whole, all of it is.

    >>> headcounts({"a": 40}, ["a", "b"]), headcounts({"a": 4}, ["a", "b"])
    ({'a': 40, 'b': 0}, {'a': None, 'b': None})
    """
    counts = {name: learners.get(name, 0) for name in classes}
    visible = shown(counts) if sum(counts.values()) >= MIN_CELL_SIZE else []
    return {name: count if name in visible else None for name, count in counts.items()}
