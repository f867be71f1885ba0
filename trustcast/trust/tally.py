"""The sums behind every index, which can be added to, subtracted from and merged."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trustcast.arrays import Floats, Ints


@dataclass(frozen=True)
class Tally:
    """Sums over learners, for m classes. Leading axes, if any, stack several weeks.

    A belief is a row of probabilities of a learner's true class; one-hot once that is known.

    >>> probabilities = np.array([[0.8, 0.2], [0.4, 0.6]])
    >>> tally = Tally.of(probabilities, beliefs=np.array([[1.0, 0], [1, 0]]))
    >>> corrected = tally + Tally.of(probabilities[1:], np.array([[0, 1.0]]) - np.array([[1.0, 0]]))
    >>> corrected.confusion.tolist()
    [[1.0, 0.0], [0.0, 1.0]]
    """

    confusion: Floats  # [j, k]: learners truly in class j and predicted in class k
    given: Floats  # [j]: the probability given to j, summed over the learners truly in j
    squared: Floats  # [j]: the same sum of its square, which intervals need

    @classmethod
    def of(cls, probabilities: Floats, beliefs: Floats, predicted: Ints | None = None) -> "Tally":
        """Tally n predictions, under one table of beliefs or a stack of them.

        `predicted` is the most probable class unless it is given.
        """
        if predicted is None:
            predicted = probabilities.argmax(axis=1)
        # Not by matrix products, which round differently with the number of threads.
        beliefs, probabilities = map(np.ascontiguousarray, (beliefs.mT, probabilities.T))
        chosen = (predicted == np.arange(len(probabilities))[:, None]).astype(float)
        return cls(
            np.einsum("...ji,ki->...jk", beliefs, chosen),
            np.einsum("...ji,ji->...j", beliefs, probabilities),
            np.einsum("...ji,ji->...j", beliefs, probabilities * probabilities),
        )

    @classmethod
    def stack(cls, tallies: Sequence["Tally"]) -> "Tally":
        return cls(*map(np.array, zip(*(tally.parts for tally in tallies), strict=True)))

    @property
    def parts(self) -> tuple[Floats, Floats, Floats]:
        return self.confusion, self.given, self.squared

    def __getitem__(self, position: int) -> "Tally":
        return Tally(*(part[position] for part in self.parts))

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(*map(np.add, self.parts, other.parts))

    def __sub__(self, other: "Tally") -> "Tally":
        return Tally(*map(np.subtract, self.parts, other.parts))


def one_hot(classes: Ints, m: int) -> Floats:
    return np.eye(m)[classes]
