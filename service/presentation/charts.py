"""Plotly figures for the report and the pages.

Figures are plain dictionaries, since Plotly's own classes are slow to import and to validate.
`embed` puts one in a page as data, and the two scripts draw it, so a page needs no inline script.
"""

import html
from collections.abc import Sequence
from importlib.util import find_spec
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup
from numpy.typing import ArrayLike

from service.presentation.palette import NEUTRAL, Look

Trace = dict[str, Any]
Figure = dict[str, Any]
Shape = dict[str, Any]

DRAW_SCRIPT = Path(__file__).with_name("charts.js")
MUTED, GRID = "#5d6b79", "#e6eaee"
SHARES = {"range": [0, 1.03], "tickformat": ".0%", "dtick": 0.25}
_FULL_HEIGHT = {"yref": "paper", "y0": 0, "y1": 1}


def plotly_script() -> Path:
    """Plotly's script, which ships in its package. Load it before DRAW_SCRIPT."""
    package = find_spec("plotly")
    assert package and package.origin
    return Path(package.origin).with_name("package_data") / "plotly.min.js"


def text(words: object) -> str:
    """Plotly reads tags in its labels: users' text must stay text."""
    return html.escape(str(words), quote=False)


def values(numbers: ArrayLike) -> list[Any]:
    """Numbers for JSON, where what is undefined leaves a gap; or labels, kept as text."""
    array = np.asarray(numbers)
    if array.dtype.kind in "iu":
        return list(array.tolist())
    if array.dtype.kind != "f":
        return [text(label) if isinstance(label, str) else label for label in array.tolist()]
    return list(np.where(np.isfinite(array), array.astype(float).round(4), np.array(None)).tolist())


def gaps(numbers: Sequence[float | None]) -> ArrayLike:
    """Numbers of which None leaves a gap."""
    return np.array(numbers, float)


def week_marker(week: int) -> Shape:
    rule = {"color": MUTED, "width": 1, "dash": "dot"}
    return {"type": "line", "x0": week, "x1": week, "line": rule} | _FULL_HEIGHT


def in_doubt(weeks: Sequence[int]) -> list[Shape]:
    """An amber stripe behind each week, with one entry in the legend."""
    stripe = {"type": "rect", "layer": "below", "fillcolor": "#fdebc2", "line": {"width": 0}}
    return [
        stripe
        | _FULL_HEIGHT
        | {"x0": week - 0.5, "x1": week + 0.5, "name": "In doubt", "showlegend": week == weeks[0]}
        for week in weeks
    ]


def line(
    x: ArrayLike, y: ArrayLike, name: str, look: Look = NEUTRAL, dash: str = "solid", **more: Any
) -> Trace:
    """A line with its look's markers. A dashed one, for an estimate or a yardstick, has none."""
    return {
        "type": "scatter",
        "mode": "lines+markers" if dash == "solid" or np.size(x) == 1 else "lines",
        "x": values(x),
        "y": values(y),
        "name": text(name),
        "line": {"color": look.colour, "width": 2, "dash": dash},
        "marker": {"symbol": look.symbol, "size": 6, "color": look.colour},
    } | more


def band(x: ArrayLike, low: ArrayLike, high: ArrayLike, name: str, look: Look = NEUTRAL) -> Trace:
    """A shaded interval, broken where it is undefined. Put it before the lines."""
    across, below, above = (np.asarray(each, float) for each in (x, low, high))
    defined = np.flatnonzero(np.isfinite(below) & np.isfinite(above))
    runs = np.split(defined, np.flatnonzero(np.diff(defined) > 1) + 1)
    return {
        "type": "scatter",
        "mode": "lines",
        "x": values(np.concatenate([[*across[run], *across[run[::-1]], np.nan] for run in runs])),
        "y": values(np.concatenate([[*above[run], *below[run[::-1]], np.nan] for run in runs])),
        "name": text(name),
        "fill": "toself",
        "fillcolor": f"{look.colour}2b",
        "line": {"width": 0},
        "hoverinfo": "skip",
    }


def bars(x: ArrayLike, y: ArrayLike, name: str, look: Look = NEUTRAL, **more: Any) -> Trace:
    """Bars with their look's hatching; `orientation="h"` lays them flat."""
    hatching = {"shape": look.pattern, "fgcolor": "#ffffff", "bgcolor": look.colour, "size": 7}
    marker = {"color": look.colour, "pattern": hatching | {"solidity": 0.12}}
    return {
        "type": "bar",
        "x": values(x),
        "y": values(y),
        "name": text(name),
        "marker": marker,
    } | more


def figure(
    traces: Sequence[Trace],
    x: str = "Week",
    y: str = "",
    *,
    xaxis: dict[str, Any] | None = None,
    yaxis: dict[str, Any] | None = None,
    **layout: Any,
) -> Figure:
    """Traces in the house style. `x` and `y` title the axes; `yaxis=SHARES` gives percentages."""

    def axis(title: str) -> dict[str, Any]:
        return {
            "title": {"text": text(title), "standoff": 8, "font": {"size": 12}},
            "gridcolor": GRID,
            "zeroline": False,
            "fixedrange": True,
            "automargin": True,
        }

    if x == "Week" and "type" not in (xaxis or {}):
        xaxis = _whole_ticks(traces) | (xaxis or {})
    house = {
        "height": 300,
        "margin": {"l": 8, "r": 8, "t": 8, "b": 8},
        "font": {"family": "system-ui, sans-serif", "size": 12, "color": MUTED},
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "hovermode": "x unified",
        "hoverlabel": {"bgcolor": "#ffffff", "namelength": -1},
        "legend": {
            "orientation": "h",
            "x": 0,
            "y": 1.02,
            "yanchor": "bottom",
            "traceorder": "normal",
        },
        "xaxis": axis(x) | {"showgrid": False} | (xaxis or {}),
        "yaxis": axis(y) | (yaxis or {}),
    }
    return {"data": list(traces), "layout": house | layout}


def _whole_ticks(traces: Sequence[Trace]) -> dict[str, int]:
    """At most eight ticks, each at a whole week."""
    weeks = [
        x + trace.get("base", 0)
        for trace in traces
        for x in trace["x"]
        if isinstance(x, int | float)
    ]
    span = max(weeks, default=0) - min([*weeks, 1])
    steps = (first * 10**power for power in count() for first in (1, 2, 5))
    return {"tick0": 0, "dtick": next(step for step in steps if span < 8 * step)}


def embed(chart: Figure, description: str) -> Markup:
    """A figure as HTML. `description` is what a screen reader says in its place."""
    return Markup(
        '<div class="chart" role="img" aria-label="{}">'
        '<script type="application/json">{}</script></div>'
    ).format(description, htmlsafe_json_dumps(chart, separators=(",", ":"), allow_nan=False))
