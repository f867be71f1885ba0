"""Keeps each running year's list of calls in step with its runs, tutors and capacities."""

from jobs.calls.drawing import refresh

__all__ = ["refresh"]
