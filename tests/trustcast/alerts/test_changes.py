from trustcast.alerts import doubtful_weeks, unresolved_gaps
from trustcast.results import Alert


def gap(week, feed, since):
    return Alert(week, "data_gap", feed, "firing", "", {"since_week": since})


def resolved(week, feed):
    return Alert(week, "data_gap", feed, "resolved", "", {"reason": "corrected"})


def test_weeks_are_in_doubt_from_the_start_of_each_gap_until_the_run_that_resolves_it():
    drop = Alert(2, "trust_drop", "success", "firing", "")
    changes = [drop, gap(5, "marks", 4), resolved(7, "marks"), gap(11, "activity", 10)]
    assert doubtful_weeks(changes, last_week=12) == {4, 5, 6, 10, 11, 12}
    assert doubtful_weeks(changes[:3], last_week=12) == {4, 5, 6}
    assert unresolved_gaps(changes) == changes[-1:]
