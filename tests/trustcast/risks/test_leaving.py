from dataclasses import replace

from tests.support.replaying import plain
from trustcast.results import Alert
from trustcast.risks import leaving


def test_weeks_predicted_during_a_data_gap_do_not_move_the_rate_of_leaving():
    def correction(weeks):
        return leaving.correction(weeks, plain().year.as_of_week(9), sd=0.5, foreign_share=0)

    weeks, gap = plain().weeks[:8], Alert(5, "data_gap", "activity", "firing", "", {})
    faulty = [*weeks[:4], *(replace(each, firing=(gap,)) for each in weeks[4:])]
    assert correction(faulty) == correction(weeks[:4]) != correction(weeks)
