"""Fits both risks to past learners, as the projection saw them when it had not learnt from them."""

from functools import lru_cache

import numpy as np
import pandas as pd

from trustcast.results.risks import LEAVE_WEEKS
from trustcast.risks import inputs
from trustcast.risks.model import RiskFit, RiskModel, posterior_mode
from trustcast.training.fit import FitCache
from trustcast.training.trained_model import TrainingSet, train
from trustcast.trust.weekly_predictions import keys

_MAX_ROWS = 30_000


@lru_cache(maxsize=4)
def fit_risks(data: TrainingSet, cache: FitCache | None) -> RiskFit:
    trained = train(data, cache)
    sample = np.arange(0, len(trained.examples), len(trained.examples) // _MAX_ROWS + 1)
    examples, folds = trained.examples[sample], trained.folds[sample]
    parts = []
    for number, cohort in enumerate(data.cohorts):
        final, course = cohort.snapshot, cohort.snapshot.course
        for fold, model in enumerate(trained.fit.fold_models):
            part = examples[(examples.year == number) & (folds == fold)]
            rows = pd.Index(keys(final.learners)).get_indexer(pd.Index(part.learner))
            day = 7 * (np.round(part.progress * course.calendar.weeks) + final.start[rows] // 7)
            stage, forecast = inputs.calendar(final, rows, day), model.forecast(part.features)
            parts.append((
                inputs.design(part.features, stage, forecast, course.pass_share),
                final.not_pass[rows],
                final.withdrew(rows, day, day + 7 * LEAVE_WEEKS),
                ~np.isnan(final.result[rows]),
            ))  # fmt: skip
    design, not_pass, leave, stated = map(np.concatenate, zip(*parts, strict=True))
    weights = np.full(len(design), sum(data.sizes) / len(design))
    precision = np.diag(np.r_[0.5, 60 * design.var(axis=0)[1:] + 1])
    first, second = np.eye(design.shape[1])[:2]
    return RiskFit(
        RiskModel(posterior_mode(design, not_pass, weights, second, precision), 0.3),
        RiskModel(posterior_mode(design, leave, 8 * weights, -3.5 * first, precision), 0.3),
        by_result=bool(stated.mean() > 0.5),
    )
