"""What a replay prints about not passing."""

from collections.abc import Iterator, Sequence

import pandas as pd

from jobs.replay.run import Replay
from service.presentation.wording import percent
from service.report.risks import UNDATED_LEAVING, beyond_the_marks, has_undated_leaving


def lines(replay: Replay, weeks: Sequence[int]) -> Iterator[str]:
    live = pd.DataFrame([run.live_risks["not_pass"] for run in replay.weeks]).set_index("week")
    best, closed = live, replay.realised
    if closed:
        best = closed.risks[closed.risks.scope == "not_pass"].set_index("week")
    meaning = "official result" if best.by_result.iloc[-1] else "pass mark and withdrawals"
    yield f"Not passing, by the {meaning}:"
    columns = {
        "expected": live.n.map("{:,.0f}".format),
        "   90% range": live.n_low.map("{:,.0f} to ".format) + live.n_high.map("{:,.0f}".format),
        **({"in fact": best.n.map("{:,.0f}".format)} if closed else {}),
        "found": best.accuracy.map(percent),
        "flags right": best.precision.map(percent),
    }
    yield from table(columns, weeks)
    if closed and beyond_the_marks(closed.outcomes, replay.year.course)[0]:
        yield "An exam, or some other part of the result, is not in the data."
    if closed and has_undated_leaving(closed.outcomes):
        yield UNDATED_LEAVING


def table(columns: dict[str, "pd.Series[str]"], weeks: Sequence[int]) -> Iterator[str]:
    """Each column is indexed by week, and is as wide as its heading."""
    yield "  ".join(["  week", *columns])
    for week in weeks:
        cells = (column[week].rjust(len(name)) for name, column in columns.items())
        yield "  ".join([f"{week:6}", *cells])
