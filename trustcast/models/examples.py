"""What models learn from: past learners as they stood in each week, and how they ended."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from trustcast.arrays import Flags, Floats, Ints, Keys, take_rows
from trustcast.course.grading import Grading
from trustcast.features import Features


@dataclass(frozen=True)
class Examples:
    """A row for each learner and week."""

    features: Features
    average: Floats  # the final one, as a fraction of the scale
    learner: Keys  # folds must keep a learner's rows together
    year: Ints
    progress: Floats  # through the learner's own year, from 0 to 1
    next_work: Floats  # [learner, handing in | marks, weight | points] over the following weeks

    @classmethod
    def concatenate(cls, parts: Sequence["Examples"]) -> "Examples":
        if len(parts) == 1:
            return parts[0]
        names = (field.name for field in fields(cls))
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))

    @classmethod
    def none(cls, columns: int) -> "Examples":
        empty, learners = np.empty(0), np.empty(0, np.uint64)
        years = np.empty(0, int)
        return cls(np.empty((0, columns)), empty, learners, years, empty, np.empty((0, 2, 2)))

    def __len__(self) -> int:
        return len(self.average)

    def __getitem__(self, rows: Ints | Flags) -> "Examples":
        return Examples(*(take_rows(getattr(self, field.name), rows) for field in fields(self)))

    def classes(self, grading: Grading) -> Ints:
        return grading.classify(self.average * grading.scale)
