"""The tallies behind the live and revised views, carried on from one week to the next."""

from collections.abc import Sequence

from trustcast.results import WeeklyResult
from trustcast.trust.weekly_predictions import WeeklyPredictions, columns_of, keys
from trustcast.trust.weekly_tallies import Beliefs, WeeklyTallies


def comparable(weeks: Sequence[WeeklyResult], classes: Sequence[str]) -> list[WeeklyResult]:
    """The weeks that can still be scored: not those from before the number of classes changed."""
    return [week for week in weeks if week.indexed.probabilities.shape[1] == len(classes)]


def revise(
    earlier: Sequence[WeeklyResult], current: WeeklyPredictions, beliefs: Beliefs
) -> WeeklyTallies:
    """The earlier weeks and the current one under today's beliefs."""
    live = WeeklyTallies.of([current], beliefs)
    if not earlier:
        return live
    last, weeks = earlier[-1], [week.indexed for week in earlier]
    if last.state.tallied != [len(week.keys) for week in weeks]:
        # A learner was erased, so their share of the stored tallies cannot be subtracted.
        return WeeklyTallies.of([*weeks, current], beliefs)
    stored = last.memory["beliefs"]
    before = Beliefs(keys(stored["learner"]), columns_of(stored, "q_"))
    return last.state.tallies.revised(weeks, before, beliefs).followed_by(live)
