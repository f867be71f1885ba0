"""What the risk models see: the projection's distribution, the features and the timetable."""

import numpy as np

from trustcast.arrays import Floats, Ints, logit, take_rows
from trustcast.features import NAMES, Features, habits, peers
from trustcast.features.activity import rank
from trustcast.features.table import column
from trustcast.models.forecast import STEPS, Forecast
from trustcast.state import Snapshot
from trustcast.state.snapshot import LEAD

# Each with the topic that it counts under in a risk's reasons.
CIRCUMSTANCES = {
    "days": "handed_in",
    "progress": "handed_in",
    "days_left": "handed_in",
    "due_soon": "handed_in",
    "just_missed": "handed_in",
    "days_to_next": "handed_in",
    "notice_rank": "lateness",  # how long before their start they enrolled
    "head_start_rank": "activity",  # days with a visit before the course began
    "last_days_rank": "recent_activity",
}
PROGRESS = list(CIRCUMSTANCES).index("progress")
# The features of the whole class, and marks for practice, count only through the projection.
_OWN = [at for at, name in enumerate(NAMES) if name not in peers.NAMES + habits.MARKS]
_FLOOR = 0.003  # of a probability, before its log-odds are taken
_MARGINS = (-0.2, 0, 0.1, 0.2, 0.3)  # over the pass mark, as shares of the scale
_KNOTS = (0.1, 0.25, 0.5, 0.75)  # of the progress: leaving has its seasons
_SOON_DAYS, _JUST_DAYS, _FAR_DAYS, _RECENT_DAYS = 21, 14, 70, 14


def circumstances(snapshot: Snapshot, rows: Ints, day: float) -> Floats:
    """The CIRCUMSTANCES of some learners on a day, from what had happened before it."""
    days, length = day - snapshot.start[rows], 7 * snapshot.course.calendar.weeks
    to_do = take_rows(snapshot.share, rows) * ~(take_rows(snapshot.handed_in, rows) < day)
    due_in = take_rows(snapshot.due, rows) - day
    listed = (snapshot.joined < day) & ~(snapshot.left < np.minimum(snapshot.start, day))
    notice, today = snapshot.start - snapshot.joined, max(LEAD + int(day), 0)
    visits = snapshot.activity[:, max(today - _RECENT_DAYS, 0) : today] > 0
    recent = (visits * np.exp(np.arange(-visits.shape[1], 0) / 3)).sum(axis=1)
    before = (
        (snapshot.activity[:, : min(LEAD, today)] > 0)
        .view(np.uint8)
        .sum(axis=1, dtype=np.uint8)
        .astype(float)
    )
    return np.array([
        np.clip(days, 0, length),
        np.clip(days / length, 0, 1),
        length - days,
        np.sqrt((to_do * ((due_in >= 0) & (due_in < _SOON_DAYS))).sum(axis=1)),
        np.sqrt((to_do * ((due_in < 0) & (due_in >= -_JUST_DAYS))).sum(axis=1)),
        np.where((to_do > 0) & (due_in >= 0), due_in, _FAR_DAYS).min(axis=1, initial=_FAR_DAYS),
        *(rank(values, listed)[rows] for values in (notice, before, recent)),
    ]).T  # fmt: skip


def design(features: Features, stage: Floats, forecast: Forecast, pass_share: float) -> Floats:
    """`stage` holds the CIRCUMSTANCES."""
    days, progress, days_left, due_soon, just_missed, to_next, notice, head_start, last_days = (
        stage.T
    )
    idle, month, gap = (column(features, name) for name in ("idle", "month_rank", "mark_gap"))
    visits, log_idle = column(features, "year_days_rank"), np.log1p(idle)
    below = [_log_odds(1 - forecast.reaches(pass_share + margin)) for margin in _MARGINS]
    stops, fades = (_log_odds(1 - forecast.survival[:, step]) for step in (0, 2 * STEPS // 5))
    mean, barely_seen = forecast.mean, np.maximum(0.2 - month, 0)
    early, first_days = np.exp(-4 * progress), np.exp(-days / 10)
    changing = (below[1], below[3], mean, stops, gap, month, visits, log_idle)
    practice = [column(features, name) for name in ("skipped", "extra")]
    columns = [
        *below, stops, fades, mean, 1 - forecast.reaches(pass_share),
        np.maximum(below[1], 0), np.maximum(fades, 0), np.minimum(gap, 0),
        due_soon, just_missed, to_next, to_next < 14, to_next < 28, due_soon * month,
        notice, head_start, last_days, log_idle, np.clip(idle - 28, 0, 42), barely_seen,
        progress, first_days, np.log(np.clip(days_left / 28, 0.25, 1)),
        *(np.maximum(progress - knot, 0) for knot in _KNOTS),
        *(progress * each for each in changing),
        *(early * each for each in (below[1], visits, log_idle, barely_seen, *practice)),
        early * notice, early * head_start,
        first_days * barely_seen, first_days * (idle >= days), np.exp(-days / 28) * (idle >= days),
    ]  # fmt: skip
    return np.array([*(features[:, at] for at in _OWN), *columns]).T


def _log_odds(probability: Floats) -> Floats:
    return logit(np.clip(probability, _FLOOR, 1 - _FLOOR))
