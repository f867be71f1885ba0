"""Fits the parts of the starter model."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from trustcast.arrays import Floats
from trustcast.events.batch import YearId
from trustcast.models import estimator
from trustcast.models.examples import Examples
from trustcast.models.next_work import NextWorkModel
from trustcast.risks import clearing
from trustcast.training import dataset, risks
from trustcast.training.cohort import TrainingCohort
from trustcast.training.variants import variant

VARIANTS = 150  # of each year
WEEKS, ROWS = 8, 60  # of each variant, and the most learners in each week
ENSEMBLE_SIZE = 3
STEPS = 4_000
WEIGHT_DECAY = 0.4


@dataclass(frozen=True)
class StarterData:
    cohorts: Sequence[TrainingCohort]  # variants of the real years; `examples.year` indexes them
    examples: Examples
    weights: Floats  # of the examples
    clearing_days: Mapping[YearId, float]  # of the real years: a variant is too small to show it

    @classmethod
    def of(cls, years: Sequence[TrainingCohort], variants: int = VARIANTS) -> "StarterData":
        """A course with several years counts for more than one with a single year, but not much."""
        drawn = [each for year in years for each in _variants(year, variants)]
        cohorts = [cohort for cohort, _ in drawn]
        parts = [replace(part, year=part.year + number) for number, (_, part) in enumerate(drawn)]
        examples, counts = Examples.concatenate(parts), Counter(y.name.course for y in years)
        weights = np.array([counts[cohort.name.course] ** -0.5 for cohort in cohorts])
        clearing_days = {year.name: clearing.day_of(year.snapshot) for year in years}
        return cls(cohorts, examples, weights[examples.year], clearing_days)


@lru_cache(maxsize=32)
def _variants(year: TrainingCohort, count: int) -> list[tuple[TrainingCohort, Examples]]:
    """They are the same whichever other years are fitted on."""
    rng = np.random.default_rng(int(year.usable.sum()))
    cohorts = [variant(year, rng) for _ in range(count)]
    return [(cohort, dataset.of_some_weeks(cohort, WEEKS, ROWS, rng)) for cohort in cohorts]


def fit_parts(data: StarterData) -> dict[str, object]:
    """By the names under which `Starter.part` gives them back."""
    weights = np.array([data.weights] * ENSEMBLE_SIZE)
    outcome = estimator.train_starter(data.examples, weights, WEIGHT_DECAY, STEPS)
    return {
        "outcome": outcome,
        "next_work": NextWorkModel.fit(outcome, data.examples, data.weights),
        "risks": risks.fit_starter(
            data.cohorts, data.clearing_days, data.examples, data.weights, outcome
        ),
    }
