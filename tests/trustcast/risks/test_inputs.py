from tests.support.events import event, mark, plan, year_of
from trustcast.risks.inputs import CIRCUMSTANCES, circumstances


def test_marks_and_delays_are_ranked_on_what_was_known_that_day():
    learners = [event("enrolment", learner=who) for who in ("cy", "di")]
    marks = [mark(3, 18), mark(5, 12, learner="cy"), mark(20, 20, learner="di")]
    final = year_of([*plan(), *learners, *marks]).final()
    rows = final.learners.searchsorted(["ada", "cy", "di"])
    found = dict(zip(CIRCUMSTANCES, circumstances(final, rows, 14).T, strict=True))
    assert found["mark_rank"][0] > found["mark_rank"][2] == 0 > found["mark_rank"][1]
    assert found["delay_rank"][0] < found["delay_rank"][2] == 0 < found["delay_rank"][1]
