from hypothesis import given
from hypothesis import strategies as st

from consumers.moodle.database.presence import Enrolment, changes

DAY, LAST_DUE = 86_400, 10**9


@given(st.lists(st.integers(2, 100), unique=True, max_size=6).map(sorted), st.integers(1, 3))
def test_syncs_that_see_each_suspension_and_return_keep_them_all(days, syncs):
    stored = []
    for number, day in enumerate([1, *days]):
        row = Enrolment(number % 2, 0, 0, timecreated=DAY, timemodified=day * DAY)
        for _ in range(syncs):
            stored = changes([row.spell(number, LAST_DUE)], stored)
    assert stored == [(day * DAY, bool(number % 2)) for number, day in enumerate([1, *days])]


@given(st.lists(st.tuples(st.integers(1, 30), st.integers(1, 10)), min_size=1, max_size=5))
def test_a_learner_is_enrolled_while_any_of_their_enrolments_is(spans):
    rows = [Enrolment(0, first * DAY, (first + days) * DAY, 0, 0) for first, days in spans]
    found = changes([each.spell(0, LAST_DUE) for each in rows], [])
    for day in range(42):
        last = [each.withdrawn for each in found if each.time <= day * DAY][-1:]
        assert (last == [False]) == any(first <= day < first + days for first, days in spans)
