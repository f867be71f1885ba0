from types import SimpleNamespace

from service.pages.year_status import worst_first


def year(name, found=None, flags_right=None, right=None, alerts=0):
    figures = SimpleNamespace(found=found, flags_right=flags_right, right=right)
    return SimpleNamespace(name=name, figures=figures, firing=[1] * alerts, trouble=None)


def order(*years):
    return [each.name for each in worst_first(years, {x.name: x.figures for x in years})]


def test_alerts_come_first_and_then_the_lower_of_found_and_flags_right():
    years = year("good", 0.8, 0.8), year("noisy", 0.9, 0.4), year("alert", 0.9, 0.9, alerts=1)
    assert order(*years, year("blind", 0.5, 0.9)) == ["alert", "noisy", "blind", "good"]


def test_a_course_that_is_too_small_to_judge_is_neither_first_nor_last():
    judged = year("good", 0.9, 0.9, 0.8), year("poor", 0.4, 0.6, 0.7)
    for right in (None, 0.3, 0.99):
        assert order(*judged, year("small", right=right)) == ["poor", "small", "good"]


def test_where_no_lowest_class_can_be_judged_the_share_of_right_predictions_decides():
    assert order(year("a", right=0.9), year("b"), year("c", right=0.5)) == ["c", "b", "a"]
