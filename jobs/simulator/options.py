"""What can be asked of the simulator, without the cost of importing it."""

from typing import Literal

Fault = Literal[
    "wrong_scale",
    "harder_paper",
    "inflated_marks",
    "wrong_learners",
    "lost_marks",
    "lost_submissions",
    "silent_platform",
    "bad_join",
    "lost_predictions",
]
MODEL_FAULTS = ("bad_join", "lost_predictions")  # in the school's own model, which they imply
OWN_MODEL = "in-house"
