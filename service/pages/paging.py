"""One page of a long list."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

Row = TypeVar("Row")


@dataclass(frozen=True)
class Paged(Generic[Row]):
    rows: Sequence[Row]
    number: int
    first: int  # how many come before it
    total: int

    @classmethod
    def of(cls, rows: Sequence[Row], number: int, size: int) -> "Paged[Row]":
        """A number past either end gives the page at that end."""
        number = max(min(number, -(-len(rows) // size)), 1)
        first = (number - 1) * size
        return cls(rows[first : first + size], number, first, len(rows))

    @property
    def last(self) -> int:
        return self.first + len(self.rows)
