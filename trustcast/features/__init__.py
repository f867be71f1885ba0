"""What is known of each learner as of a week, in terms that mean the same in any year or course."""

from trustcast.features.groups import LABELS
from trustcast.features.table import NAMES, Features

__all__ = ["LABELS", "NAMES", "Features"]
