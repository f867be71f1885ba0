"""Whether a model's predictions still follow our beliefs about the same learners.

Agreement is cov(P, Q) / var(Q) over a week's learners. It is 1 for a calibrated model that knows
all that we do, however much more it knows, and 0 if its predictions go to the wrong learners.
It is compared with that of the model's best sound weeks under today's Q, so that a change in Q,
or a fault in the data behind it, moves both alike, and a slow decay cannot become the norm.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from trustcast.arrays import Floats
from trustcast.limits import MIN_CELL_SIZE
from trustcast.results.models import Agreement
from trustcast.trust.weekly_predictions import WeeklyPredictions

REFERENCE_WEEKS = 4
STANDARD_ERRORS = 3.5
KEPT_SHARE = 0.85  # of a correlation or an agreement: with more, it has not fallen
ACCURACY_FALL = 0.05
CHANCE_CORRELATION = 0.2  # a model under this has shown no skill
TELLING_VARIANCE = 0.1  # of the beliefs: with less, they tell learners apart too little to say so


@dataclass(frozen=True)
class _Pair:
    """Some learners' predictions, and the beliefs about them."""

    probabilities: Floats
    beliefs: Floats

    @cached_property
    def variance(self) -> float:
        return float(self.beliefs.var(axis=0).sum())

    @cached_property
    def terms(self) -> Floats:
        """Each learner's term of the agreement, which is their mean."""
        p, q = (each - each.mean(axis=0) for each in (self.probabilities, self.beliefs))
        return np.asarray((p * q).sum(axis=1) / self.variance)

    @property
    def agreement(self) -> float:
        return float(self.terms.mean())

    @property
    def correlation(self) -> float:
        spread = max(float(self.probabilities.var(axis=0).sum()), 1e-12)
        return float(self.agreement * np.sqrt(self.variance / spread))

    @property
    def accuracy(self) -> float:
        predicted = self.probabilities.argmax(axis=1)
        return float(self.beliefs[np.arange(len(predicted)), predicted].mean())

    @property
    def measurable(self) -> bool:
        return len(self.beliefs) >= MIN_CELL_SIZE and self.variance > 1e-6


def bound(expected: float) -> float:
    """A model that agrees less also varies more from week to week, so it is allowed a longer fall.

    >>> [round(bound(expected), 2) for expected in (1.3, 1, 0.8, 0.6, 0.4)]
    [0.85, 0.85, 0.55, 0.25, 0.1]
    """
    expected = min(expected, 1)
    return max(KEPT_SHARE * expected - 0.65 * (1 - expected), expected / 4)


def assess(
    before: Agreement,
    weeks: Mapping[int, WeeklyPredictions],
    week: int,
    beliefs: Floats,
    *,
    doubtful: bool,
) -> Agreement:
    """`beliefs` are about the learners of `weeks[week]`, and `doubtful` while a feed is wrong."""
    current = weeks[week]
    whole = _Pair(current.probabilities, beliefs)
    if not whole.measurable:
        return replace(before, observed=None, expected=None, bound=None)
    proven = before.proven or whole.correlation >= CHANCE_CORRELATION
    now, by_week = _aligned(whole, current, {n: weeks[n] for n in before.reference if n in weeks})
    past = list(by_week.values())
    expected = float(_reference_terms(past).mean()) if past else None
    if before.dropped:
        dropped = not (_recovered(now, past, before) if past else _skilled(whole))
    else:
        unskilled = not proven and not doubtful and _no_better_than_chance(whole)
        dropped = unskilled or (bool(past) and _fell(now, past))
        if unskilled:
            return Agreement(whole.agreement, dropped=True)
    found = replace(before, observed=now.agreement, expected=expected, proven=proven)
    found = replace(found, bound=None if expected is None else bound(expected), dropped=dropped)
    if dropped:
        return found
    ranked = sorted(before.reference, key=lambda n: by_week[n].agreement if n in by_week else -1)
    reference = (*sorted(ranked[1 - REFERENCE_WEEKS :]), week)
    return replace(found, reference=reference, last_sound=whole.agreement)


def _aligned(
    whole: _Pair, current: WeeklyPredictions, reference: Mapping[int, WeeklyPredictions]
) -> tuple[_Pair, dict[int, _Pair]]:
    """This week and the reference weeks, over the learners who are in all of them.

    A week that has under half as many of them as the best one is left out.
    """
    rows = {n: each.keys.get_indexer(current.keys) for n, each in reference.items()}
    shared = {n: int((each >= 0).sum()) for n, each in rows.items()}
    used = [n for n, count in shared.items() if 2 * count > max(shared.values())]
    if not used:
        return whole, {}
    common = np.logical_and.reduce([rows[n] >= 0 for n in used])
    now = _Pair(whole.probabilities[common], whole.beliefs[common])
    if not now.measurable:
        return whole, {}
    return now, {n: _Pair(reference[n].probabilities[rows[n][common]], now.beliefs) for n in used}


def _reference_terms(past: list[_Pair]) -> Floats:
    """Those of all the reference weeks or, if the model has been gaining, of the last."""
    mean: Floats = np.mean([each.terms for each in past], axis=0)
    return past[-1].terms if past[-1].agreement > mean.mean() else mean


def _fell(now: _Pair, past: list[_Pair]) -> bool:
    """A model that is only less sure of itself keeps its correlation and its accuracy."""
    terms = _reference_terms(past)
    loss = terms - now.terms
    significant = loss.mean() > STANDARD_ERRORS * loss.std(ddof=1) / np.sqrt(len(loss))
    worse = (
        now.correlation < KEPT_SHARE * np.mean([each.correlation for each in past])
        or now.accuracy < np.mean([each.accuracy for each in past]) - ACCURACY_FALL
    )
    return bool(now.agreement < bound(float(terms.mean())) and significant and worse)


def _recovered(now: _Pair, past: list[_Pair], before: Agreement) -> bool:
    """Old predictions agree less and less, so that reaching them is not enough: a model must also
    be back where it stood, or else be in line with its own last sound week.
    """
    expected = min(float(_reference_terms(past).mean()), 1)
    restored = now.agreement >= KEPT_SHARE * min(before.last_sound or 0, 1)
    with_itself = _Pair(now.probabilities, past[-1].probabilities)
    consistent = with_itself.measurable and with_itself.agreement >= KEPT_SHARE
    return now.agreement >= KEPT_SHARE * expected and (restored or consistent)


def _no_better_than_chance(pair: _Pair) -> bool:
    return (
        pair.variance >= TELLING_VARIANCE and pair.correlation + _noise(pair) < CHANCE_CORRELATION
    )


def _skilled(pair: _Pair) -> bool:
    return pair.correlation - _noise(pair) >= CHANCE_CORRELATION


def _noise(pair: _Pair) -> float:
    """Two standard errors of a correlation near 0."""
    return float(2 / np.sqrt(len(pair.beliefs)))
