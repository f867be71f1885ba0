"""Things that go wrong with a school's data, from a given day on."""

from dataclasses import replace

import numpy as np

from jobs.simulator.learners import Learners
from jobs.simulator.options import Fault
from jobs.simulator.plan import SCALE


def inject(learners: Learners, fault: Fault, day: float, rng: np.random.Generator) -> Learners:
    score, marked, handed_in = learners.score, learners.marked, learners.handed_in
    affected = marked >= day
    match fault:
        case "wrong_scale":
            return replace(learners, score=np.where(affected, score / 5, score))
        case "harder_paper":
            return replace(learners, score=np.where(affected, np.maximum(score - 6, 0), score))
        case "inflated_marks":
            return replace(learners, score=np.where(affected, np.minimum(score + 6, SCALE), score))
        case "wrong_learners":
            mixed = score.copy()
            for column, rows in enumerate(affected.T):
                mixed[rows, column] = rng.permutation(score[rows, column])
            return replace(learners, score=mixed)
        case "lost_marks":
            return replace(learners, marked=np.where(affected, np.nan, marked))
        case "lost_submissions":
            lost = np.where((handed_in >= day) & (learners.numbers % 2 == 0)[:, None], np.nan, 0)
            return replace(learners, handed_in=handed_in + lost, marked=marked + lost)
        case "silent_platform":
            before = np.arange(learners.clicks.shape[1]) < day
            return replace(learners, clicks=learners.clicks * before)
        case "bad_join" | "lost_predictions":
            return learners
