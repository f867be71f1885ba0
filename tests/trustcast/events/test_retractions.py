from hypothesis import given
from hypothesis import strategies as st

from tests.support.events import NAME, batch_of, event, mark
from trustcast.events.retractions import Retractions


def standing(*retractions):
    records = batch_of([mark(1, 10, id="0"), *retractions]).years[NAME].records
    found = Retractions(records)
    return set(records["id"].filter(~found.taken_back()[found.numbers(records)]).to_pylist())


@given(st.lists(st.integers(0, 20), max_size=12), st.randoms())
def test_an_event_stands_unless_a_retraction_that_stands_names_it(draws, random):
    targets = {str(number): str(draw % number) for number, draw in enumerate(draws, 1)}

    def stands(name):
        return not any(stands(each) for each, target in targets.items() if target == name)

    retractions = [event("retraction", id=each, target=target) for each, target in targets.items()]
    random.shuffle(retractions)
    assert standing(*retractions) == set(filter(stands, ["0", *targets]))


def test_retractions_that_name_themselves_or_each_other_take_nothing_back():
    ring = [event("retraction", id=one, target=other) for one, other in ("ab", "ba", "cc")]
    assert standing(*ring) == {"0", "a", "b", "c"}
