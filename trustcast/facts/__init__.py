"""Plain facts about each learner, read from their events and never from a model's inputs.

`records` and `visits` reduce events to what is stored, and `learner` reads that against the clock.
"""

from trustcast.facts.learner import LearnerFacts, YearFacts

__all__ = ["LearnerFacts", "YearFacts"]
