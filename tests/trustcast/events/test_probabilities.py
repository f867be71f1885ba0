import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.events import batch_of, prediction
from trustcast.events import export
from trustcast.events.check import check_each


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"probabilities": {"pass": 0.7, "fail": 0.5}}, "`probabilities` do not sum to 1"),
        ({"probabilities": {"pass": 0.7}}, "`probabilities` do not sum to 1"),
        ({"probabilities": {"pass": 70, "fail": 30}}, "not from 0 to 1"),
        ({"probabilities": {"pass": 1.5, "fail": -0.5}}, "not from 0 to 1"),
        ({"probabilities": {"pass": "high", "fail": 0}}, "not an object of numbers"),
        ({"probabilities": {"pass": True, "fail": False}}, "not an object of numbers"),
        ({"probabilities": [0.7, 0.3]}, "not an object of numbers"),
        ({"probabilities": 0.7}, "not an object of numbers"),
        ({"probabilities": {}}, "must name 1 to 12 classes"),
        ({"probabilities": {"a\0": 1}}, "printable"),
        ({"probabilities": {str(n): 1 / 13 for n in range(13)}}, "must name 1 to 12 classes"),
        ({"probabilities": None}, "`probabilities` is missing"),
        ({"model": None}, "`model` is missing"),
        ({"model": "Forest"}, "`model` is the name of a built-in model"),
        ({"model": "<b>mine</b>"}, "`model` is not a name"),
        ({"week": 0}, "`week` is not in 1 to"),
        ({"week": 2.5}, "`week` is not a whole number"),
        ({"time": None}, "`time` is missing"),
    ],
)
def test_a_bad_prediction_is_refused_with_its_cause_and_holds_up_no_other(fields, cause):
    batch = check_each([prediction(1), prediction(1, **fields)])
    ((place, reason, _),) = batch.refused
    assert (place, batch.size) == ("event 1", 1)
    assert cause in reason


def test_rounded_probabilities_are_kept_as_they_were_sent():
    stated = {"success": 0.33, "medium_risk": 0.33, "high_risk": 0.33}
    (event,) = export.events(batch_of([prediction(1, probabilities=stated)]))
    assert event["probabilities"] == stated


@given(
    st.lists(st.dictionaries(st.sampled_from("abcdé"), st.floats(0.01, 1), min_size=1), min_size=1),
    st.booleans(),
)
def test_predictions_come_back_from_an_export_as_they_were(weights, timed):
    stated = [{name: x / sum(each.values()) for name, x in each.items()} for each in weights]
    when = {} if timed else {"week": 3, "time": None}
    events = list(export.events(batch_of([prediction(1, probabilities=p, **when) for p in stated])))
    assert [event["probabilities"] for event in events] == stated
    assert list(export.events(batch_of(events))) == events
