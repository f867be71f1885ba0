"""The order in which one learner sees the screens."""

from collections.abc import Mapping
from random import Random
from typing import Literal, get_args

from trustcast.study.questionnaires import USABILITY

Block = Literal["prediction", "accuracy"]


def screens(blocks: Mapping[str, Block], rng: Random) -> list[str]:
    """Explanations of the prediction, shuffled; those of its accuracy, shuffled; then usability.

    >>> screens({"range": "accuracy", "bars": "prediction"}, Random())
    ['bars', 'range', 'usability']
    """
    shuffled = rng.sample(list(blocks), len(blocks))
    return [*sorted(shuffled, key=lambda key: get_args(Block).index(blocks[key])), USABILITY]
