"""The notice on trust figures that rest on weeks which were run again after they were frozen."""

from collections.abc import Sequence

from trustcast.course.calendar import weeks_in_words


def rerun_notice(weeks: Sequence[int]) -> str | None:
    if not weeks:
        return None
    return (
        f"Predictions from {weeks_in_words(weeks)} were worked out again after later weeks had "
        "followed. Their trust figures describe the new predictions, not those shown at the time."
    )
