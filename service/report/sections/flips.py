"""How often a learner's predicted class changed from one week to the next."""

import numpy as np

from service.presentation import charts, palette
from service.report.sections import Values
from service.report.subject import Subject
from trustcast.evaluation.diagnostics import flips
from trustcast.limits import MIN_CELL_SIZE
from trustcast.suppression import publishable

_COUNTS = {"0": 0, "1": 1, "2": 2, "3 or 4": 3, "5+": 5}


def values(subject: Subject) -> Values | None:
    found, weeks = flips(subject.predictions), subject.predictions.weeks
    if len(found.each) < MIN_CELL_SIZE:
        return None
    followed = np.where(found.followed >= MIN_CELL_SIZE, found.followed, np.nan)
    traces = [
        charts.bars(weeks, (found.flipped - found.undone) / followed, "Flipped"),
        charts.bars(weeks, found.undone / followed, "Flipped, and back a week later", palette.GREY),
    ]
    counts = np.histogram(found.each, [*_COUNTS.values(), np.inf])[0]
    shares = np.where(publishable(counts) | (counts == 0), counts / len(found.each), np.nan)
    axis = {"tickformat": ".0%", "rangemode": "tozero"}
    return {
        "rate": found.flipped.sum() / found.followed.sum(),
        "undone": found.undone.sum() / (found.flipped.sum() or np.nan),
        "never": shares[0],
        "withheld": np.isnan(shares).any(),
        "weekly": charts.figure(traces, yaxis=axis, barmode="stack", height=260),
        "each": charts.figure(
            [charts.bars(list(_COUNTS), shares, "Learners")],
            "Flips",
            xaxis={"type": "category"},
            yaxis=axis,
            height=260,
        ),
    }
