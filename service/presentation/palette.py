"""The look of each class, the same on the pages, in reports and on dashboards."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Look:
    """A colour that colour-blind readers can tell apart, and the shapes that repeat its meaning."""

    colour: str
    symbol: str = "circle"  # Plotly's marker
    glyph: str = "●"  # the same shape, for text
    pattern: str = ""  # Plotly's hatching, for bars


NEUTRAL = Look("#34495e", "square", "■")
GREY = Look("#8793a0", "x", "✕", ".")
_BEST = Look("#0072b2")
_WORST = Look("#b2182b", "triangle-up", "▲", "x")
_BETWEEN = (
    Look("#e69f00", "diamond", "◆", "/"),
    Look("#009e73", "square", "■", "-"),
    Look("#cc79a7", "triangle-down", "▼", "\\"),
    Look("#56b4e9", "star", "★", "|"),
    Look("#332288", "cross", "✚", "+"),
    Look("#999933", "triangle-left", "◀", "."),
    Look("#661100", "triangle-right", "▶", "/"),
    Look("#44aa99", "pentagon", "⬟", "-"),
    Look("#aa4499", "hourglass", "⧗", "\\"),
    Look("#555555", "bowtie", "⧓", "|"),
)


def looks(classes: Sequence[str]) -> dict[str, Look]:
    """For classes from best to worst: the best is always blue, and the worst always red."""
    between = [_BETWEEN[place % len(_BETWEEN)] for place in range(len(classes) - 2)]
    return dict(zip(classes, [_BEST, *between, _WORST], strict=True))


def of_models() -> list[Look]:
    """Ours first. None has the look of the three usual classes."""
    return [NEUTRAL, *_BETWEEN[2:], _BETWEEN[1]]
