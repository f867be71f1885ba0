"""Every week's tally, kept in step with what is believed about each learner."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from trustcast.arrays import Floats, Keys
from trustcast.trust.tally import Tally
from trustcast.trust.weekly_predictions import WeeklyPredictions


@dataclass(frozen=True)
class Beliefs:
    """The probabilities of each learner's true class."""

    learners: Keys
    probabilities: Floats

    def about(self, learners: Keys) -> Floats:
        """The rows of some learners; all zeros for one who is not here."""
        rows = pd.Index(self.learners).get_indexer(pd.Index(learners))
        return np.vstack([self.probabilities, np.zeros(self.probabilities.shape[1])])[rows]


@dataclass(frozen=True)
class WeeklyTallies:
    """A stack of weeks. `variance` tallies Q(1−Q), the variance of each belief Q."""

    tally: Tally
    variance: Tally

    @classmethod
    def of(cls, weeks: Sequence[WeeklyPredictions], beliefs: Beliefs) -> "WeeklyTallies":
        """Tally from scratch."""
        return cls._summed(
            weeks, beliefs.learners, beliefs.probabilities, _variance(beliefs.probabilities)
        )

    def changed(
        self, weeks: Sequence[WeeklyPredictions], learners: Keys, old: Floats, new: Floats
    ) -> "WeeklyTallies":
        """After some beliefs have changed. A row of zeros is a learner who is not counted."""
        change = self._summed(weeks, learners, new - old, _variance(new) - _variance(old))
        return WeeklyTallies(self.tally + change.tally, self.variance + change.variance)

    def revised(
        self, weeks: Sequence[WeeklyPredictions], before: Beliefs, after: Beliefs
    ) -> "WeeklyTallies":
        """After `before` has become `after`, tallying only the learners for whom they differ."""
        everyone = pd.unique(np.concatenate([after.learners, before.learners]))
        old, new = before.about(everyone), after.about(everyone)
        differs = (old != new).any(axis=1)
        return self.changed(weeks, everyone[differs], old[differs], new[differs])

    def followed_by(self, later: "WeeklyTallies") -> "WeeklyTallies":
        def joined(first: Tally, second: Tally) -> Tally:
            return Tally(*map(np.concatenate, zip(first.parts, second.parts, strict=True)))

        return WeeklyTallies(joined(self.tally, later.tally), joined(self.variance, later.variance))

    @classmethod
    def _summed(
        cls, weeks: Sequence[WeeklyPredictions], learners: Keys, *rows: Floats
    ) -> "WeeklyTallies":
        order = learners.argsort()
        learners, beliefs = learners[order], np.array([each.T.take(order, axis=1) for each in rows])
        tallies = Tally.stack([week.tally(learners, beliefs.mT) for week in weeks])
        return cls(*(Tally(*(part[:, at] for part in tallies.parts)) for at in range(len(rows))))


def _variance(probabilities: Floats) -> Floats:
    return probabilities * (1 - probabilities)
