"""What a year of predictions shows beyond the indices: calibration, earliness and steadiness."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from trustcast.arrays import Flags, Floats
from trustcast.evaluation.predictions import Predictions

BINS = 10


def calibration(predictions: Predictions, number: int) -> pd.DataFrame:
    """For each tenth of a class's probability: its mean, `forecast`, and the share `true`."""
    probability = predictions.probabilities[:, number]
    tenth = np.minimum((probability * BINS).astype(int), BINS - 1)
    seen = np.zeros((BINS, predictions.learner.max() + 1), bool)
    seen[tenth, predictions.learner] = True
    rows = pd.Series(np.bincount(tenth, minlength=BINS))
    table = {
        "forecast": np.bincount(tenth, probability, BINS) / rows,
        "true": np.bincount(tenth, predictions.actual == number, BINS) / rows,
        "rows": rows,
        "learners": seen.sum(axis=1),
    }
    return pd.DataFrame(table)[rows > 0]


@dataclass(frozen=True)
class Finding:
    """How a way of flagging learners did. Arrays have a value a week; NaN is undefined."""

    found_by: Floats  # the share of those who ended at risk that had been flagged at least once
    troubled_by: Floats  # the same share of the other learners
    recall: float  # over all weeks: the share of those who ended at risk that was flagged
    precision: float  # over all weeks: the share of the flagged that ended at risk
    half_found: int | None  # the week by which half had been flagged


def finding(predictions: Predictions, flagged: Flags, at_risk: Flags) -> Finding:
    never = len(predictions.weeks)
    first = np.full(predictions.learner.max() + 1, never)
    np.minimum.at(first, predictions.learner[flagged], predictions.turn[flagged])

    def reached(rows: Flags) -> Floats:
        firsts = first[predictions.per_learner(rows) > 0]
        counts = np.bincount(firsts, minlength=never + 1)[:-1].cumsum()
        return np.asarray(counts / (len(firsts) or np.nan))

    found_by, right = reached(at_risk), int((flagged & at_risk).sum())
    half = predictions.weeks[found_by >= 0.5]
    return Finding(
        found_by,
        reached(~at_risk),
        recall=right / (int(at_risk.sum()) or np.nan),
        precision=right / (int(flagged.sum()) or np.nan),
        half_found=int(half[0]) if len(half) else None,
    )


@dataclass(frozen=True)
class Flips:
    """A flip is a predicted class that differs from the learner's one before."""

    followed: Floats  # for each week, the learners who had been predicted before
    flipped: Floats  # those of them whose class changed
    undone: Floats  # those of the flips that the learner's next prediction took back
    each: Floats  # the number of flips of each learner who was predicted more than once


def flips(predictions: Predictions) -> Flips:
    order = np.argsort(
        predictions.learner * len(predictions.weeks) + predictions.turn, kind="stable"
    )
    learner, turn, predicted = (
        predictions.learner[order],
        predictions.turn[order],
        predictions.predicted[order],
    )
    followed, flipped, undone = np.zeros((3, len(predictions)), bool)
    follows = (learner[1:] == learner[:-1]) & (turn[1:] > turn[:-1])
    changes = follows & (predicted[1:] != predicted[:-1])
    followed[order[1:]], flipped[order[1:]] = follows, changes
    undone[order[1:-1]] = changes[:-1] & changes[1:] & (predicted[2:] == predicted[:-2])
    each = predictions.per_learner(flipped)[predictions.per_learner(followed) > 0]
    return Flips(
        predictions.weekly(followed), predictions.weekly(flipped), predictions.weekly(undone), each
    )
