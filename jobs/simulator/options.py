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
]
