from threadpoolctl import threadpool_limits

from tests.support.replaying import assert_same, latest, plain, simulated, years_of
from trustcast.step import step
from trustcast.training.history import History
from trustcast.training.trained_model import TrainingSet, train


class Cache:
    """A new one stands for a new process, which has only what was saved."""

    def __init__(self, saved=()):
        self.saved, self.trained = dict(saved), 0

    def load(self, key):
        return self.saved.get(key)

    def save(self, key, fit):
        self.saved[key], self.trained = fit, self.trained + 1


def sixth_week(events, cache):
    years = years_of(events)
    return step(years[latest(events)], 6, History(years, cache), plain().weeks[:5], explain=True)


def test_a_new_fit_on_more_threads_gives_exactly_the_same():
    cache = Cache()
    with threadpool_limits(2):
        assert_same([sixth_week(simulated(), cache)], plain().weeks[5:6])
    assert cache.trained == 1


def test_a_fit_is_reused_until_the_history_changes():
    first, events = Cache(), simulated()
    before = sixth_week(events, first)
    second = Cache(first.saved)
    assert_same([sixth_week(events, second)], [before])
    assert second.trained == 0
    next(e for e in events if (e["type"], e["year"]) == ("mark", "2025"))["score"] = 0.25
    assert sixth_week(events, second).training.version != before.training.version
    assert second.trained == 1


def test_the_fit_to_a_very_small_history_is_shrunk():
    def shrinkage(events):
        years = years_of(events)
        year = years[latest(events)]
        cohorts = tuple(History(years).before(year, 1).cohorts)
        data = TrainingSet(cohorts, "physics", year.course)
        return train(data).fit.estimator.shrinkage

    kept = {f"sim-physics-2025-{number:04}" for number in range(1, 16)}
    few = [e for e in simulated() if e["year"] == "2026" or e.get("learner") in {*kept, None}]
    assert shrinkage(few) < 0.6 < 0.9 <= shrinkage(simulated())
