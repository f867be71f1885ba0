"""Fits the parts of the starter model."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from trustcast.arrays import Floats
from trustcast.models import estimator
from trustcast.models.examples import Examples
from trustcast.models.next_work import NextWorkModel
from trustcast.training import dataset, risks
from trustcast.training.cohort import TrainingCohort
from trustcast.training.variants import variant

VARIANTS = 40  # of each year
ROWS = 1_000  # of each variant, at most
ENSEMBLE_SIZE = 2
STEPS = 2_000
WEIGHT_DECAY = 0.5


@dataclass(frozen=True)
class StarterData:
    cohorts: Sequence[TrainingCohort]  # variants of the real years; `examples.year` indexes them
    examples: Examples
    weights: Floats  # of the examples

    @classmethod
    def of(cls, years: Sequence[TrainingCohort], variants: int = VARIANTS) -> "StarterData":
        """A course with several years counts for more than one with a single year, but not much."""
        rng, extractor = np.random.default_rng(0), dataset.fit_extractor([])
        cohorts = [variant(year, rng) for year in years for _ in range(variants)]
        parts = []
        for number, cohort in enumerate(cohorts):
            (examples,) = dataset.build([cohort], extractor, augment=False)
            rows = np.sort(rng.permutation(len(examples))[:ROWS])
            parts.append(replace(examples[rows], year=np.full(len(rows), number)))
        examples, counts = Examples.concatenate(parts), Counter(y.name.course for y in years)
        weights = np.array([counts[cohort.name.course] ** -0.5 for cohort in cohorts])
        return cls(cohorts, examples, weights[examples.year])


def fit_parts(data: StarterData) -> dict[str, object]:
    """By the names under which `Starter.part` gives them back."""
    weights = np.array([data.weights] * ENSEMBLE_SIZE)
    outcome = estimator.train_starter(data.examples, weights, WEIGHT_DECAY, STEPS)
    return {
        "outcome": outcome,
        "next_work": NextWorkModel.fit(outcome, data.examples, data.weights),
        "risks": risks.fit_starter(data.cohorts, data.examples, data.weights, outcome),
    }
