from trustcast.alerts import ended_with_year
from trustcast.alerts.doubt import Doubt
from trustcast.results import Alert

GAP = Alert(5, "data_gap", "marks", "firing", "", {"since_week": 4})


def in_doubt(doubt, view, last):
    return [week for week in range(1, last + 1) if doubt.of_figures(view, week, last)]


def test_a_gap_puts_every_judgement_in_doubt_while_it_lasts_and_its_own_weeks_for_good():
    assert in_doubt(Doubt.of([GAP], 6), "revised", 6) == [1, 2, 3, 4, 5, 6]
    mended = Doubt.of([GAP, Alert(7, "data_gap", "marks", "resolved", "")], 8)
    assert in_doubt(mended, "revised", 8) == in_doubt(mended, "realised", 8) == [4, 5, 6]


def test_a_year_that_closes_with_a_gap_is_in_doubt_throughout():
    doubt = Doubt.of([GAP, *ended_with_year([GAP], 6)], 6)
    assert doubt.gap_unresolved and in_doubt(doubt, "realised", 6) == [1, 2, 3, 4, 5, 6]


def test_a_drop_puts_predictions_in_doubt_but_not_the_later_views_that_show_it():
    doubt = Doubt.of([Alert(3, "trust_drop", "success", "firing", "")], 4)
    assert [doubt.of_predictions(week) for week in (2, 3, 4)] == [None, "trust_drop", "trust_drop"]
    assert in_doubt(doubt, "revised", 4) == []
