"""The table of features: a row for each learner."""

import numpy as np

from trustcast.arrays import Floats
from trustcast.features import activity, habits, peers, work

Features = Floats  # the columns NAMES, then those of the course's own inputs; never NaN
NAMES = (*work.NAMES, *habits.NAMES, *activity.NAMES, *peers.NAMES)
PEERS = slice(len(NAMES) - len(peers.NAMES), len(NAMES))


def column(features: Features, name: str) -> Floats:
    return features[:, NAMES.index(name)]


def earned(features: Features) -> Floats:
    """The points earned so far, as a fraction of the scale."""
    return column(features, "mark") * column(features, "marked")


def open_share(features: Features) -> Floats:
    """The share of the weight that is not marked yet."""
    return np.maximum(1 - column(features, "marked"), 0)


def towards_usual_peers(features: Features, share: float) -> Features:
    """The columns NAMES, with the whole class moved that share of the way to a usual one."""
    features, columns = features[:, : len(NAMES)].copy("F"), list(map(NAMES.index, peers.USUAL))
    features[:, columns] += share * (np.array([*peers.USUAL.values()]) - features[:, columns])
    return features


def without_peers(features: Features) -> Features:
    """With 0 for the features of the whole class, as a model fitted on one school must see them."""
    features = features.copy("F")
    features[:, PEERS] = 0
    return features
