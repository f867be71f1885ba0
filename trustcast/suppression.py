"""The rule on small numbers, which every output follows.

A figure about fewer than MIN_CELL_SIZE learners is withheld (primary suppression), and so is what
would give it away by subtraction within one week's figures (complementary suppression).
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import combinations
from typing import TypeVar

import numpy as np
import pandas as pd

from trustcast.arrays import Flags, Floats, Ints
from trustcast.limits import MIN_CELL_SIZE
from trustcast.results import TRUST_GUIDES, Training
from trustcast.results.models import ModelRun
from trustcast.results.risks import RISK_TOTALS

Part = TypeVar("Part", bound=Hashable)
Predicted = Mapping[tuple[int, str], int]  # learners, by week and predicted class

# Each flag of a row of the trust table, and the columns that it withholds. Those of the second
# give each other away: n × accuracy = headcount × precision, and a margin or interval gives n.
FLAGS = {
    "level_withheld": ("level", "level_low", "level_high"),
    "accuracy_withheld": ("n", "accuracy", "accuracy_low", "accuracy_high", "margin", "precision"),
    "guides_withheld": TRUST_GUIDES,
}
# The same for a row of the risks' table. Precision and accuracy give away how many are flagged.
RISK_FLAGS = {
    "count_withheld": ("n", "n_low", "n_high", "level", "level_low", "level_high"),
    "accuracy_withheld": ("accuracy", "accuracy_low", "accuracy_high", "margin", "precision"),
}
# The same for a row of the programs' table.
PROGRAM_FLAGS = {
    "total_withheld": ("learners",),
    "predicted_withheld": ("predicted",),
    "count_withheld": ("n", "n_low", "n_high"),
    "level_withheld": FLAGS["level_withheld"],
    "accuracy_withheld": RISK_FLAGS["accuracy_withheld"],
}
# The same for the contacted and the others. Each flag also withholds all that follow it.
STRATUM_FLAGS = {"total_withheld": ("learners",), "expected_withheld": ("expected",)} | {
    flag: tuple(name for name in names if name != "margin") for flag, names in RISK_FLAGS.items()
}
# Courses that hide a size but show its level: with fewer, a program's levels would solve for it.
_COVER = 4
# For each tenth of a prediction's trust, the percentage at which its band starts.
_BANDS = ("0", "0", "0", "0", "0", "50", "50", "70", "70", "90")


@dataclass(frozen=True)
class ShownCounts:
    """A week's learners: in all, by predicted class and by band of trust. None is withheld."""

    total: int | None
    classes: dict[str, int | None]
    bands: dict[str, int | None]


def too_few(learners: float) -> bool:
    """An expected number is rounded first, since ten probabilities may add up to 9.999….

    >>> too_few(9.9), too_few(sum([0.1] * 100)), too_few(np.nan)
    (True, False, True)
    """
    return not round(learners, 6) >= MIN_CELL_SIZE


def publishable(sizes: Ints | Floats) -> Flags:
    """The parts of a whole that are large enough. What is left out must also be, in total.

    >>> publishable(np.array([3, 40, 25])).tolist()
    [False, True, False]
    """
    large = sizes.round(6) >= MIN_CELL_SIZE
    rest = sizes[~large].sum()
    if large.any() and rest > 0 and too_few(rest):
        large[np.where(large, sizes, np.inf).argmin()] = False
    return large


def shown(sizes: Mapping[Part, float]) -> list[Part]:
    """The parts that are publishable or empty.

    >>> shown({"a": 40, "b": 12, "c": 3})
    ['a']
    >>> shown({"a": 40, "b": 8, "c": 3})
    ['a']
    """
    large = publishable(np.array(list(sizes.values()), float))
    return [part for part, enough in zip(sizes, large, strict=True) if enough or not sizes[part]]


def headcounts(learners: Mapping[str, int], classes: Sequence[str]) -> dict[str, int | None]:
    """How many are in each class; None where that is withheld. Of a small whole, all of it is.

    >>> headcounts({"a": 40}, ["a", "b"]), headcounts({"a": 4}, ["a", "b"])
    ({'a': 40, 'b': 0}, {'a': None, 'b': None})
    """
    counts = {name: learners.get(name, 0) for name in classes}
    withheld = _withheld(counts)
    return {name: None if name in withheld else count for name, count in counts.items()}


def shown_counts(cells: Mapping[tuple[str, int], int], classes: Sequence[str]) -> ShownCounts:
    """`cells` counts a week's learners by predicted class and tenth of trust."""
    by_class, by_band = dict.fromkeys(classes, 0), dict.fromkeys(_BANDS, 0)
    for (predicted, tenth), learners in cells.items():
        by_class[predicted] += learners
        by_band[_BANDS[tenth]] += learners
    total = sum(cells.values())
    return ShownCounts(
        None if too_few(total) else total,
        headcounts(by_class, classes),
        headcounts(by_band, list(by_band)),
    )


def shown_training(training: Training, counts: ShownCounts) -> Training:
    """The recalibration is fitted to the work of the year's own learners."""
    return training if counts.total else replace(training, recalibration={})


def trust_flags(trust: pd.DataFrame, predicted: Predicted) -> pd.DataFrame:
    """The FLAGS of each row of a trust table, which holds every scope of its weeks."""
    scopes, sizes, precisions = (trust[name].tolist() for name in ("scope", "n", "precision"))
    keys = [trust[name].tolist() for name in ("week", "as_of_week", "view") if name in trust]
    tables = defaultdict(list)
    for row, key in enumerate(zip(*keys, strict=True)):
        tables[key].append(row)
    level, accuracy = np.ones((2, len(trust)), bool)
    for (week, *_), rows in tables.items():
        members = {scopes[row]: sizes[row] for row in rows}
        classes = {name: n for name, n in members.items() if name not in ("overall", "global")}
        counts = {name: predicted.get((week, name), 0) for name in classes}
        flags = _scope_flags(classes, counts, {scopes[row]: precisions[row] for row in rows})
        level[rows], accuracy[rows] = zip(*(flags[scope] for scope in members), strict=True)
    guides = level.copy()
    if "alert_bound" in trust:
        # A revised row's expected level is that week's live one. It has no bound if that is small.
        guides |= ((trust["view"] == "revised") & trust["alert_bound"].isna()).to_numpy()
    return pd.DataFrame(dict(zip(FLAGS, (level, accuracy, guides), strict=True)), trust.index)


def shown_trust(trust: pd.DataFrame, predicted: Predicted) -> pd.DataFrame:
    """The trust table, with NaN for what is withheld."""
    flags = trust_flags(trust, predicted)
    masked = {
        column: trust[column].mask(flags[flag].to_numpy())
        for flag, columns in FLAGS.items()
        for column in columns
        if column in trust
    }
    return trust.assign(**masked)


def risk_flags(risks: pd.DataFrame) -> pd.DataFrame:
    """The RISK_FLAGS of each row. A risk parts a week's learners in two, and so does flagging."""

    def withheld(column: str) -> Flags:
        parts = zip(risks[column].tolist(), risks["learners"].tolist(), strict=True)
        return np.array([bool(_withheld({"in": n, "out": total - n})) for n, total in parts], bool)

    count = withheld("n")
    flags = (count, count | withheld("flagged"))
    return pd.DataFrame(dict(zip(RISK_FLAGS, flags, strict=True)), risks.index)


def shown_risks(risks: pd.DataFrame) -> pd.DataFrame:
    """The risks' table, with NaN for what is withheld, and its flags in place of its totals."""
    flags = risk_flags(risks)
    masked = {name: risks[name].mask(flags[f]) for f, names in RISK_FLAGS.items() for name in names}
    return risks.assign(**masked).drop(columns=list(RISK_TOTALS)).join(flags)


def model_flags(trust: pd.DataFrame, runs: Mapping[int, Mapping[str, ModelRun]]) -> pd.DataFrame:
    """The FLAGS of each row of the models' trust. `runs` are by week and model.

    If two models' learners differ by a few, the realised class sizes give away their classes.
    """
    flags = []
    for model, rows in trust.groupby("model"):
        own = {week: models[str(model)] for week, models in runs.items() if model in models}
        predicted = {(w, c): n for w, run in own.items() for c, n in run.predicted.items()}
        flags.append(trust_flags(rows, predicted))
    found = pd.concat(flags).reindex(trust.index)
    close = [week for week, models in runs.items() if _differ_by_few(models.values())]
    by_class = (trust["view"] == "realised") & ~trust.scope.isin(["overall", "global"])
    found["accuracy_withheld"] |= by_class & trust.week.isin(close)
    return found


def shown_model_trust(flagged: pd.DataFrame) -> pd.DataFrame:
    """With NaN for what its flags withhold, and for the sizes that another model's differ from."""
    masked = {
        column: flagged[column].mask(flagged[flag])
        for flag in ("level_withheld", "accuracy_withheld")
        for column in FLAGS[flag]
    }
    return flagged.assign(**masked).assign(n=np.nan, margin=np.nan)


def shown_coverage(run: ModelRun) -> float | None:
    """The share of a week's learners that a model predicted."""
    sizes = {"predicted": run.learners, "missed": run.missed}
    return None if _withheld(sizes) else run.coverage


def _differ_by_few(runs: Iterable[ModelRun]) -> bool:
    return any(a != b and too_few(abs(a - b)) for a, b in combinations((r.missed for r in runs), 2))


def _withheld(sizes: Mapping[str, float]) -> set[str]:
    return set(sizes) if too_few(sum(sizes.values())) else set(sizes) - set(shown(sizes))


def _scope_flags(
    members: Mapping[str, float], predicted: Mapping[str, int], precision: Mapping[str, float]
) -> dict[str, tuple[bool, bool]]:
    """Whether each scope's level and accuracy are withheld, in one view of one week.

    `members` and `predicted` are the row and column totals of its confusion matrix.
    """
    withheld = _withheld(members) | _withheld(predicted)
    small = too_few(min(sum(members.values()), sum(predicted.values())))
    # If all errors must be predictions of one withheld class, the overall accuracy gives its size.
    used = {name for name, count in predicted.items() if count}
    exact = all(round(precision[name], 9) == 1 for name in used - withheld)
    overall = small or (exact and len(used & withheld) == 1)
    # A level is a mean probability, which says nothing of a count. The global one mixes both.
    flags = {name: (too_few(n), name in withheld) for name, n in members.items()}
    return flags | {"overall": (overall, overall), "global": (bool(withheld), small)}


def withheld_parts(sizes: Floats) -> Flags:
    """For many rows of sizes at once, those that `headcounts` would withhold.

    >>> withheld_parts(np.array([[40.0, 12, 3], [40, 12, 0]])).tolist()
    [[False, True, True], [False, False, False]]
    """
    rounded = sizes.round(6)
    small = (rounded > 0) & (rounded < MIN_CELL_SIZE)
    next_smallest = np.where(rounded >= MIN_CELL_SIZE, sizes, np.inf).argmin(axis=1)
    rest = (sizes * small).sum(axis=1).round(6)
    small[np.arange(len(sizes)), next_smallest] |= (rest > 0) & (rest < MIN_CELL_SIZE)
    return np.asarray(small | ~(sizes.sum(axis=1, keepdims=True).round(6) >= MIN_CELL_SIZE))


@dataclass(frozen=True)
class HiddenParts:
    """What courses withhold of figures that a program adds up. Both are [course, figure]."""

    learners: Floats  # behind the figure; NaN where the course shows it
    solvable: Flags | None = None  # the course shows a level, which ties its size to a second sum

    @cached_property
    def counts(self) -> Floats:
        """[course, 3, figure]: whether it is hidden, the cover that it gives, and its learners."""
        hidden = ~np.isnan(self.learners)
        cover = np.where(False if self.solvable is None else self.solvable, 1, _COVER)
        return np.stack([hidden, hidden * cover, np.nan_to_num(self.learners)], axis=1)


def safe_sums(membership: Flags, hidden: Sequence[HiddenParts]) -> Flags:
    """Of programs that are all shown, those from which no subtraction gives anything away.

    `membership` is [program, course]. Subtracting programs and shown courses can at best isolate a
    block of courses that are in exactly the same programs. What a block withholds must therefore
    come from several courses, and add up to nobody or to enough learners.

    >>> hidden = [HiddenParts(np.array([[6.0], [7], [8], [np.nan]]))]
    >>> safe_sums(np.array([[1, 1, 1, 1]], bool), hidden).tolist()
    [True]
    >>> safe_sums(np.array([[1, 1, 1, 1], [1, 1, 0, 0]], bool), hidden).tolist()
    [False, True]
    """
    return np.asarray(~membership[:, _exposed(_blocks(membership), hidden)].any(axis=1))


def publishable_sums(membership: Flags, wanted: Flags, hidden: Sequence[HiddenParts]) -> Flags:
    """Those of the wanted programs that can be shown together. Earlier ones come first."""
    shown, covered = np.zeros(len(membership), bool), np.zeros(membership.shape[1], bool)
    blocks: Ints = np.zeros(membership.shape[1], np.int64)
    for program in np.flatnonzero(wanted):
        courses = membership[program]
        finer = _split(blocks, courses)
        if not _exposed(finer, hidden)[covered | courses].any():
            shown[program], blocks, covered = True, finer, covered | courses
    return shown


def poolable(membership: Flags, learners: Floats) -> Flags:
    """The courses that programs can count: all but those whose withheld total would be exposed."""
    small = withheld_parts(learners[:, None])[:, 0]
    totals = HiddenParts(np.where(small, learners, np.nan)[:, None])
    return ~(small & _exposed(_blocks(membership), [totals]))


def _blocks(membership: Flags) -> Ints:
    return reduce(_split, membership, np.zeros(membership.shape[1], np.int64))


def _split(blocks: Ints, courses: Flags) -> Ints:
    return np.asarray(pd.factorize(2 * blocks + courses)[0])


def _exposed(blocks: Ints, hidden: Sequence[HiddenParts]) -> Flags:
    """For each course, whether its block's sum would give away something that is withheld."""
    counts = np.concatenate([each.counts for each in hidden], axis=2)
    columns = counts.reshape(len(blocks), -1).T
    sums = np.reshape([np.bincount(blocks, column) for column in columns], (*counts.shape[1:], -1))
    courses, cover, learners = sums.round(6)
    enough = (courses > 1) & (cover >= _COVER) & ((learners == 0) | (learners >= MIN_CELL_SIZE))
    return np.asarray(((courses > 0) & ~enough).any(axis=0)[blocks])
