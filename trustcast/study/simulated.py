"""Simulated answers, for the demo and for checking the statistics against a known truth."""

from collections.abc import Mapping

import numpy as np

from trustcast.study.questionnaires import Questionnaire, Wording
from trustcast.study.records import Participant, ScreenAnswers


def screen_answers(
    person: Participant,
    wording: Wording,
    liking: Mapping[str, float],
    rng: np.random.Generator,
    careless: float = 0.05,
) -> list[ScreenAnswers]:
    """What one learner sends. `liking` is the planted effect: how much better each screen is
    rated, in standard deviations between learners.

    `careless` is the probability of each of: rushing a screen, skipping much of it, sending it
    twice, and stopping after it.
    """
    disposition, sent = rng.normal(0.4), []
    for screen in person.screens:
        feeling = disposition + liking.get(screen, 0) + rng.normal(0, 0.6)
        parts = wording.asked_on(screen).values()
        given = [answer for part in parts for answer in _answers(part, feeling, rng)]
        rushed, skipped, twice, stopped = rng.random(4) < careless
        if skipped:
            given[len(given) // 2 :] = [None] * (len(given) - len(given) // 2)
        seconds = len(given) * (rng.uniform(0.1, 0.3) if rushed else rng.uniform(2, 6))
        sent += [ScreenAnswers(screen, seconds, tuple(given))] * (2 if twice else 1)
        if stopped:
            break
    return sent


def _answers(part: Questionnaire, feeling: float, rng: np.random.Generator) -> list[int | None]:
    signs = np.array([-1 if item.reversed else 1 for item in part.items])
    felt = signs * (feeling + rng.normal(0, 0.4)) + rng.normal(0, 0.8, len(signs))
    points = (part.points + 1) / 2 + felt * part.points / 7
    return list(np.clip(points.round(), 1, part.points).astype(int).tolist())
