"""A logistic regression for each risk, with a Gaussian prior on its weights."""

from dataclasses import dataclass

import numpy as np

from trustcast.arrays import Floats, logit
from trustcast.models.threads import one_thread
from trustcast.risks.clearing import Clearing

_MAX_DEVIATION = 6
# The starter's university loses more learners than most schools. In log-odds of not passing:
_OTHER_SCHOOL_SHIFT, _OTHER_SCHOOL_SD = -0.8, 1.2
_FADING = 0.15  # of the course, over which this year's work replaces that guess
# Only a course's own past tells how hard its exam is. Marks do not, so as they make the risks
# sharper, that doubt grows in log-odds, and nobody is quite safe. At the end:
_EXAM_SD, _EXAM_FLOOR = 1.8, 0.04
_MIN_RISK, _MAX_RISK = 1e-9, 0.997  # of the bound that the marks put on not passing


@dataclass(frozen=True)
class Scaling:
    mean: Floats
    std: Floats

    def __call__(self, design: Floats) -> Floats:
        """Standardised, with outliers clipped, after a column of ones."""
        scaled = np.ones((design.shape[1] + 1, len(design))).T
        rest = np.subtract(design, self.mean, out=scaled[:, 1:])
        rest /= self.std
        rest.clip(-_MAX_DEVIATION, _MAX_DEVIATION, out=rest)
        return scaled

    def times(self, design: Floats, weights: Floats) -> Floats:
        """`self(design) @ weights`, with the standardisation folded into the weights.

        It clips `design` in place.
        """
        reach, slopes = _MAX_DEVIATION * self.std, weights[1:] / self.std[:, None]
        design.clip(self.mean - reach, self.mean + reach, out=design)
        with one_thread():
            return np.asarray(design @ slopes + (weights[0] - self.mean @ slopes))


@dataclass(frozen=True)
class RiskStarter:
    """The starter model's part. Not passing has weights for each of its two meanings."""

    scaling: Scaling
    by_result: Floats
    by_pass_mark: Floats
    leave: Floats


@dataclass(frozen=True)
class RiskFit:
    scaling: Scaling
    not_pass: Floats  # weights
    leave: Floats
    not_pass_sd: float  # how far off a whole year's risks may be, in log-odds
    leave_sd: float
    by_result: bool  # False if most of those learnt from had no stated result
    starter_share: float
    foreign_share: float  # the starter's and other courses'
    clearing: Clearing

    def log_odds(self, design: Floats, progress: Floats, reaches_pass_mark: Floats) -> Floats:
        """A column for not passing, and one for leaving.

        To end under the pass mark is not to pass, unless the course's own results say otherwise.
        The regression alone misses that where most of a class is under it.
        """
        found = self.scaling.times(design, np.column_stack([self.not_pass, self.leave]))
        by_marks = (1 - reaches_pass_mark) * (self.foreign_share if self.by_result else 1)
        found[:, 0] = np.maximum(found[:, 0], logit(by_marks.clip(_MIN_RISK, _MAX_RISK)))
        found[:, 0] += _OTHER_SCHOOL_SHIFT * self._unknown(progress)
        floor = _EXAM_FLOOR * self._unknown_exam(progress)
        found[:, 0] = np.log((np.exp(found[:, 0]) + floor) / (1 - floor))
        return np.asarray(found)

    def not_pass_sd_at(self, progress: float) -> float:
        exam = _EXAM_SD * float(self._unknown_exam(progress))
        school = _OTHER_SCHOOL_SD * float(self._unknown(progress))
        return float(np.linalg.norm([self.not_pass_sd, school, exam]))

    def _unknown_exam(self, progress: Floats | float) -> Floats:
        return np.asarray(self.by_result * self.foreign_share**2 * np.minimum(progress, 1))

    def _unknown(self, progress: Floats | float) -> Floats:
        """From 1, when only the starter says how hard the course is, to 0 once its own data do."""
        return np.asarray(self.starter_share**2 * np.exp(-np.asarray(progress) / _FADING))
