"""Fits the two risks: the starter's weights, and a course's own with those as their prior."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from trustcast.arrays import Flags, Floats, Ints, expit, take_rows
from trustcast.events.batch import YearId
from trustcast.models.estimator import OutcomeEstimator
from trustcast.models.examples import Examples
from trustcast.models.logistic import posterior_mode
from trustcast.models.threads import one_thread
from trustcast.results.risks import LEAVE_WEEKS
from trustcast.risks import clearing, inputs
from trustcast.risks.clearing import Clearing
from trustcast.risks.model import RiskFit, RiskStarter, Scaling
from trustcast.training.cohort import TrainingCohort
from trustcast.training.evidence import Evidence

_MAX_ROWS = 24_000
_STARTER_ROWS = 120_000
# The starter's ridge penalties, for each unit of the examples' weight.
_NOT_PASS_RIDGE, _LEAVE_RIDGE = 0.008, 0.002
# Standard deviations, in log-odds, of how a course differs from the starter.
_WEIGHT_SD = 0.07  # of each standardised input's weight
_SLOPE_SD = 0.25  # of a factor on the starter's log-odds
_MEANING_SD = 0.5  # of its place between passing by the marks (0) and by OULAD's results (1)
_NOT_PASS_LEVEL_SD, _LEAVE_LEVEL_SD = 1.1, 1.2
# The same between a course's years, and what a borrowed history adds.
_NOT_PASS_YEAR_SD, _LEAVE_YEAR_SD, _BORROWED_SD = 0.24, 0.2, 0.6


@dataclass(frozen=True)
class _Rows:
    """A sample of the examples, with the inputs and the truth of the risks."""

    sample: Ints
    stands_for: Floats  # how many examples
    design: Floats
    not_pass: Flags
    by_pass_mark: Flags  # not passing, had no result been stated
    stated: Flags
    leave: Flags  # other than in a clearing
    windows: Floats  # how many spans of four weeks the example's course has

    @classmethod
    def of(
        cls,
        cohorts: Sequence[TrainingCohort],
        clearing_days: Mapping[YearId, float],
        examples: Examples,
        models: Sequence[OutcomeEstimator],
        folds: Ints,
        most: int,
    ) -> "_Rows":
        """Each example is forecast by the model of its fold."""
        rows, days, leave = _leaving(cohorts, clearing_days, examples)
        chances, parts = _sampling_chances(leave, most), []
        sample = np.flatnonzero(np.random.default_rng(0).random(len(examples)) < chances)
        for number, cohort in enumerate(cohorts):
            final, own = cohort.snapshot, sample[examples.year[sample] == number]
            by_marks = replace(final, result=final.result * np.nan)
            stage, own_days = np.empty((len(own), len(inputs.CIRCUMSTANCES))), days[own]
            for day in np.unique(own_days):
                that_day = own_days == day
                stage[that_day] = inputs.circumstances(final, rows[own[that_day]], day)
            for fold in np.unique(folds[own]):
                part = folds[own] == fold
                some = own[part]
                features, who = take_rows(examples.features, some), rows[some]
                forecast = models[fold].rough_forecast(features)
                parts.append((
                    some,
                    1 / chances[some],
                    inputs.design(features, stage[part], forecast, final.course.pass_share),
                    final.not_pass[who],
                    by_marks.not_pass[who],
                    ~np.isnan(final.result[who]),
                    leave[some],
                    np.full(len(who), max(final.course.calendar.weeks / LEAVE_WEEKS, 1)),
                ))  # fmt: skip
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def _leaving(
    cohorts: Sequence[TrainingCohort], clearing_days: Mapping[YearId, float], examples: Examples
) -> tuple[Ints, Floats, Flags]:
    """Each example's row in its cohort, its day, and whether they then left, uncleared."""
    rows, days = np.empty(len(examples), int), np.empty(len(examples))
    leave = np.empty(len(examples), bool)
    for number, cohort in enumerate(cohorts):
        final, own = cohort.snapshot, np.flatnonzero(examples.year == number)
        who = pd.Index(cohort.keys).get_indexer(pd.Index(examples.learner[own]))
        week = np.round(examples.progress[own] * final.course.calendar.weeks)
        day = 7 * (week + (final.start // 7)[who])
        cleared = np.floor(final.left) == clearing_days[cohort.name]
        rows[own], days[own] = who, day
        leave[own] = final.withdrew(who, day, day + 7 * LEAVE_WEEKS) & ~cleared[who]
    return rows, days, leave


def _sampling_chances(leave: Flags, most: int) -> Floats:
    """For a sample of about `most`. Leavers are few and tell most, so they may fill a third."""
    leavers, others = int(leave.sum()), int((~leave).sum())
    taken = min(leavers, max(most / 3, most - others))
    return np.minimum(np.where(leave, taken / max(leavers, 1), (most - taken) / max(others, 1)), 1)


def fit_starter(
    cohorts: Sequence[TrainingCohort],
    clearing_days: Mapping[YearId, float],
    examples: Examples,
    weights: Floats,
    model: OutcomeEstimator,
) -> RiskStarter:
    one_fold = np.zeros(len(examples), int)
    rows = _Rows.of(cohorts, clearing_days, examples, [model], one_fold, _STARTER_ROWS)
    mean = np.average(rows.design, axis=0, weights=rows.stands_for)
    variance = np.average((rows.design - mean) ** 2, axis=0, weights=rows.stands_for)
    scaling = Scaling(mean, np.sqrt(variance) + 1e-3)
    design, weights = scaling(rows.design), weights[rows.sample] * rows.stands_for
    weights = weights / weights.sum()
    zeros, penalised = np.zeros(design.shape[1]), np.diag(np.r_[1e-4, np.ones(design.shape[1] - 1)])
    # Leaving is learnt from the variants that send withdrawals.
    records = np.array([not np.isnan(each.snapshot.left).all() for each in cohorts])
    recorded = weights * records[examples.year[rows.sample]]
    return RiskStarter(
        scaling,
        posterior_mode(design, rows.not_pass, weights, zeros, _NOT_PASS_RIDGE * penalised),
        posterior_mode(design, rows.by_pass_mark, weights, zeros, _NOT_PASS_RIDGE * penalised),
        posterior_mode(design, rows.leave, recorded, zeros, _LEAVE_RIDGE * penalised),
    )


def with_no_history(starter: RiskStarter) -> RiskFit:
    """Whether results will be stated is not known, so not passing is between its two meanings."""
    return RiskFit(
        starter.scaling,
        (starter.by_result + starter.by_pass_mark) / 2,
        starter.leave,
        float(np.hypot(_NOT_PASS_YEAR_SD, _NOT_PASS_LEVEL_SD)),
        float(np.hypot(_LEAVE_YEAR_SD, _LEAVE_LEVEL_SD)),
        by_result=True,
        starter_share=1,
        foreign_share=1,
        clearing=Clearing(),
    )


def fit(
    starter: RiskStarter,
    cohorts: Sequence[TrainingCohort],
    evidence: Evidence,
    examples: Examples,
    weights: Floats,
    fold_models: Sequence[OutcomeEstimator],
    folds: Ints,
) -> RiskFit:
    """Past learners are seen as the projection saw them when it had not learnt from them."""
    clearing_days = {cohort.name: clearing.day_of(cohort.snapshot) for cohort in cohorts}
    rows = _Rows.of(cohorts, clearing_days, examples, fold_models, folds, _MAX_ROWS)
    design, weights = starter.scaling(rows.design), weights[rows.sample] * rows.stands_for
    weights = weights * evidence.learners / weights.sum()
    stated = float(np.average(rows.stated, weights=weights))
    meaning = starter.by_result - starter.by_pass_mark
    prior = starter.by_pass_mark + stated * meaning
    not_pass, not_pass_error = _update(
        design, rows.not_pass, weights, prior, _NOT_PASS_LEVEL_SD, stated * _MEANING_SD * meaning
    )
    leave, leave_error = _update(
        design, rows.leave, weights * rows.windows, starter.leave, _LEAVE_LEVEL_SD
    )
    borrowed = evidence.borrowed * _BORROWED_SD
    return RiskFit(
        starter.scaling,
        not_pass,
        leave,
        float(np.linalg.norm([_NOT_PASS_YEAR_SD, not_pass_error, borrowed])),
        float(np.linalg.norm([_LEAVE_YEAR_SD, leave_error, borrowed])),
        by_result=stated > 0.5,
        starter_share=evidence.starter,
        foreign_share=evidence.foreign,
        clearing=Clearing.of([cohort.snapshot for cohort in cohorts]),
    )


def _update(
    design: Floats, labels: Flags, weights: Floats, prior: Floats, level_sd: float, *more: Floats
) -> tuple[Floats, float]:
    """The posterior weights, and the standard error that remains in the level of the log-odds.

    `more` are further directions in which the weights may move, each one standard deviation long.
    """
    sds = np.r_[level_sd, np.full(len(prior) - 1, _WEIGHT_SD)]
    directions = (np.r_[0, _SLOPE_SD * prior[1:]], *more)
    covariance = np.diag(sds**2) + sum(np.outer(each, each) for each in directions)
    with one_thread():
        found = posterior_mode(design, labels, weights, prior, np.linalg.inv(covariance))
        risk = expit(design @ found)
    return found, float((level_sd**-2 + (weights * risk * (1 - risk)).sum()) ** -0.5)
