"""A simulated school's own model: it projects each learner's work so far onto the rest."""

import numpy as np
from scipy.special import ndtr

from jobs.simulator.learners import Learners
from jobs.simulator.options import Fault
from jobs.simulator.plan import SCALE, SimulatedCourse
from trustcast.arrays import Floats, Ints
from trustcast.course.grading import Grading

GRADING = Grading.usual(SCALE)
_USUAL_RATE, _PRIOR_SHARE = 0.6, 0.05


def predictions(
    learners: Learners, plan: SimulatedCourse, week: int, fault: Fault | None
) -> tuple[Ints, Floats]:
    """The rows of the learners for whom a week's predictions are sent, and their probabilities."""
    day, share = 7 * week - 1, plan.weight / plan.weight.sum()
    active = (learners.start <= day) & (day - 6 < learners.start + 7 * plan.calendar.weeks)
    rows = np.flatnonzero(active & ~(learners.left < day) & (fault != "lost_predictions"))
    marked = learners.marked[rows] < day
    overdue = (learners.start[rows, None] + plan.due_day < day) & ~(learners.handed_in[rows] < day)
    settled = (marked | overdue) @ share
    earned = np.where(marked, learners.score[rows], 0) @ share / SCALE
    recent = learners.clicks[rows, max(day - 14, 0) : day].astype(bool).sum(axis=1)
    prior = _USUAL_RATE + 0.15 * np.tanh((recent - 4) / 3)
    rate = (earned + _PRIOR_SHARE * prior) / (settled + _PRIOR_SHARE)
    mean, spread = earned + (1 - settled) * rate, 0.01 + 0.15 * (1 - settled)
    above = ndtr((mean[:, None] - np.array(GRADING.bounds) / SCALE) / spread[:, None])
    probabilities = np.diff(above, prepend=0, append=1).round(4)
    return np.roll(rows, 1) if fault == "bad_join" else rows, probabilities
