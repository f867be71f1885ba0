"""The typical classmate against whom contributions are measured."""

import numpy as np

from trustcast.arrays import Floats
from trustcast.prediction.inference import Inference
from trustcast.state import Snapshot


def reference_features(inference: Inference) -> Floats:
    """The median of each feature over the class, in the latest week in which most of it was there.

    That is this week, until so many have finished that a few late starters would be "typical".
    """
    snapshot, features = inference.snapshot, inference.features
    if (day := _reference_day(snapshot)) < snapshot.day:
        snapshot = snapshot.rewound(day)
        features = inference.trained.extractor.extract(snapshot, inference.attributes)
    if not snapshot.active.any():
        return np.zeros(features.shape[1])
    return np.asarray(np.median(features[snapshot.active], axis=0))


def _reference_day(snapshot: Snapshot) -> float:
    """The latest week's end with over half as many learners in progress as at the peak."""
    days = np.arange(snapshot.day, 0, -7)
    enrolled = np.isnan(snapshot.left)  # so that withdrawals alone do not move the reference
    began, end = np.maximum(snapshot.start, snapshot.joined)[enrolled], snapshot.end[enrolled]
    in_progress = ((began < days[:, None]) & (days[:, None] - 7 < end)).sum(axis=1)
    return float(days[np.argmax(2 * in_progress > in_progress.max())])
