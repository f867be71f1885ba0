"""What the risk models see: the projection's distribution, the features and the timetable."""

import numpy as np

from trustcast.arrays import Floats, Ints
from trustcast.features import NAMES, Features, peers
from trustcast.features.table import column
from trustcast.models.forecast import STEPS, Forecast
from trustcast.state import Snapshot

CIRCUMSTANCES = ("days", "progress", "days_left", "due_soon", "just_missed", "skipped", "extra")
PROGRESS = CIRCUMSTANCES.index("progress")
# The features of the whole class reach the risks only through the projection.
_OWN = [at for at, name in enumerate(NAMES) if name not in peers.NAMES]
_FLOOR = 0.003  # of a probability, before its log-odds are taken
_MARGINS = (-0.2, 0, 0.1, 0.2, 0.3)  # over the pass mark, as shares of the scale
_KNOTS = (0.1, 0.25, 0.5, 0.75)  # of the progress: leaving has its seasons
_SOON_DAYS, _JUST_DAYS = 21, 14


def circumstances(snapshot: Snapshot, rows: Ints, day: float) -> Floats:
    """The CIRCUMSTANCES of some learners on a day, from what had happened before it.

    `skipped` and `extra` compare their work with classmates', counting work of weight 0 too.
    """
    days, length = day - snapshot.start[rows], 7 * snapshot.course.calendar.weeks
    everyone = snapshot.handed_in < day
    enrolled = (np.maximum(snapshot.start, snapshot.joined) < day) & ~(snapshot.left < day)
    handed_in, due_in = everyone[rows], snapshot.due[rows] - day
    to_do = snapshot.share[rows] * ~handed_in
    # Each is compared with those for whom the work is due too, or is not yet due either.
    is_due = snapshot.due < day
    rates = [
        (everyone & among)[enrolled].sum(axis=0) / np.maximum(among[enrolled].sum(axis=0), 1)
        for among in (is_due, ~is_due)
    ]
    rate = np.where(is_due[rows], *rates) * ~snapshot.excused[rows]
    return np.column_stack([
        np.clip(days, 0, length),
        np.clip(days / length, 0, 1),
        length - days,
        np.sqrt((to_do * ((due_in >= 0) & (due_in < _SOON_DAYS))).sum(axis=1)),
        np.sqrt((to_do * ((due_in < 0) & (due_in >= -_JUST_DAYS))).sum(axis=1)),
        (~handed_in * rate**2).sum(axis=1) / ((rate**2).sum(axis=1) + 0.5),
        (handed_in - rate).sum(axis=1) / np.sqrt((rate * (1 - rate)).sum(axis=1) + 0.25),
    ])  # fmt: skip


def design(features: Features, stage: Floats, forecast: Forecast, pass_share: float) -> Floats:
    """`stage` holds the CIRCUMSTANCES."""
    days, progress, days_left, *work = stage.T
    idle, month, gap = (column(features, name) for name in ("idle", "month_rank", "mark_gap"))
    visits, log_idle = column(features, "year_days_rank"), np.log1p(idle)
    below = [_log_odds(1 - forecast.reaches(pass_share + margin)) for margin in _MARGINS]
    stops, fades = (_log_odds(1 - forecast.survival[:, step]) for step in (0, 2 * STEPS // 5))
    mean, barely_seen = forecast.mean, np.maximum(0.2 - month, 0)
    early, first_days = np.exp(-4 * progress), np.exp(-days / 10)
    changing = (below[1], below[3], mean, stops, gap, month, visits, log_idle)
    columns = [
        *below, stops, fades, mean, 1 - forecast.reaches(pass_share),
        np.maximum(below[1], 0), np.maximum(fades, 0), np.minimum(gap, 0),
        *work, log_idle, np.clip(idle - 28, 0, 42), barely_seen,
        progress, first_days, np.log(np.clip(days_left / 28, 0.25, 1)),
        *(np.maximum(progress - knot, 0) for knot in _KNOTS),
        *(progress * each for each in changing),
        *(early * each for each in (below[1], visits, log_idle, barely_seen, *work[2:])),
        first_days * barely_seen, first_days * (idle >= days), np.exp(-days / 28) * (idle >= days),
    ]  # fmt: skip
    return np.vstack([features[:, _OWN].T, *columns]).T


def _log_odds(probability: Floats) -> Floats:
    clipped = np.clip(probability, _FLOOR, 1 - _FLOOR)
    return np.asarray(np.log(clipped / (1 - clipped)))
