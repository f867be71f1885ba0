"""Ada hands nothing in, in a course that sends no activity."""

import pandas as pd
import pytest

from jobs.replay.run import replay
from tests.support.events import NAME, click, event, mark, plan, year_of
from tests.support.replaying import years_of
from trustcast.models import absence
from trustcast.training.dataset import fit_extractor

CLASSMATES = [f"classmate-{number}" for number in range(20)]


def course(handing_in=20, marked_on=5, **fields):
    events = plan(weeks=20, **fields)[:1]
    events += [event("enrolment", learner=who) for who in ("ada", *CLASSMATES)]
    for name, weight, due in (("t1", 5, 6), ("t2", 10, 48), ("t3", 85, 130)):
        events.append(event("assessment", assessment=name, weight=weight, due_day=due))
    for who in CLASSMATES[:handing_in]:
        events += [mark(marked_on, 18, who), mark(47, 18, who, "t2")]
    return events


def a_year_before(each):
    time = pd.Timestamp(each["time"]) - pd.Timedelta(weeks=52)
    start = {"start": "2025-09-08"} if each["type"] == "course" else {}
    return each | start | {"id": f"past-{each['id']}", "year": "2025", "time": time.isoformat()}


@pytest.mark.parametrize("model", ["projection", "forest"])
def test_weeks_of_overdue_work_are_absence_even_where_it_did_no_harm_last_year(model):
    past = course() + [mark(129, 18, who, "t3") for who in ("ada", *CLASSMATES)]
    years = years_of([*map(a_year_before, past), *course()], model=model)
    weeks = replay(years, NAME, now=years[NAME].due_at(8)).weeks
    success = [week.predictions.set_index("learner").p_success["ada"] for week in weeks]
    assert success[0] > 0.5 > max(success[2:])
    assert max(success[6:]) <= 0.15  # a newer deadline does not shorten the absence


@pytest.mark.parametrize(
    ("events", "absent"),
    [
        (course(), True),
        (course(handing_in=8), True),
        (course(handing_in=2), False),
        (course(marked_on=25), False),
        (course(breaks=[["2026-09-14", "2026-10-04"]]), False),
        (
            [*course(), event("assessment", assessment="q", weight=0), mark(26, 9, "ada", "q")],
            False,
        ),
        ([*course(), event("mark", 3, learner="ada", assessment="t1", excused=True)], False),
        ([*course(), click(26)], False),
    ],
    ids=["all", "some", "hardly any", "just marked", "holiday", "practice", "excused", "a feed"],
)
def test_only_days_of_term_behind_classmates_with_no_sign_of_the_learner_count(events, absent):
    snapshot = year_of(events).as_of_week(4)
    features = fit_extractor([]).extract(snapshot, pd.DataFrame(index=snapshot.learners))
    assert absence.is_long(features)[list(snapshot.learners).index("ada")] == absent
