"""Simulated participants, as the table that the store hands to the analysis."""

from random import Random

import numpy as np
import pandas as pd

from trustcast.study import order, questionnaires, responses, simulated
from trustcast.study.cleaning import SECONDS_PER_ITEM
from trustcast.study.records import Participant

WORDING = questionnaires.load()
BLOCKS = {"force": "prediction", "bars": "prediction", "accuracy": "accuracy", "range": "accuracy"}
COLUMNS = ["participant", "group", "predicted", "computed_trust"]
COLUMNS += ["screen", "position", "seconds", "given"]


def people(size, seed=0, group=None, blocks=BLOCKS):
    rng = Random(seed)
    for number in range(size):
        screens = tuple(order.screens(blocks, rng))
        predicted = rng.choice(["success", "high_risk"])
        yield Participant(f"{group}-{number}", screens, 5, group, predicted, rng.uniform(0.4, 1))


def sent(size, liking=None, seed=0, group=None, careless=0.0):
    rng = np.random.default_rng(seed)
    rows = [
        (p.pseudonym, p.group, p.predicted, p.computed_trust, s.screen, 1, s.seconds, s.given)
        for p in people(size, seed, group)
        for s in simulated.screen_answers(p, WORDING, liking or {}, rng, careless)
    ]
    return pd.DataFrame(rows, columns=COLUMNS)


def table(*screen_answers):
    return responses.table(pd.concat(screen_answers, ignore_index=True), WORDING, SECONDS_PER_ITEM)
