"""A share's last weeks, as a line small enough for a table's cell."""

from collections.abc import Mapping
from datetime import date

from markupsafe import Markup

_MIN_SPAN = 0.1  # of the vertical axis, so that a change of one point does not look like a cliff
_SVG = Markup(
    '<svg class="spark" viewBox="-2 -2 64 20" aria-hidden="true"><polyline points="{}"/></svg>'
)


def sparkline(shares: Mapping[date, float]) -> Markup:
    if len(shares) < 2:
        return Markup()
    first, last = min(shares), max(shares)
    low, high = min(shares.values()), max(shares.values())
    middle, span = (low + high) / 2, max(high - low, _MIN_SPAN)
    points = (
        f"{60 * ((week - first) / (last - first)):.1f},{8 - 16 * (share - middle) / span:.1f}"
        for week, share in shares.items()
    )
    return _SVG.format(" ".join(points))
