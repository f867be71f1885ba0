import msgspec
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.comparing import assert_same_snapshot
from tests.support.events import NAME, batch_of, click, event, mark, plan, year_of
from trustcast.events import export
from trustcast.events.check import check, check_each
from trustcast.events.rules import FIELDS
from trustcast.state.in_memory import InMemoryYears


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (event("party"), "`type` is none of course,"),
        (click(1, course=" "), "`course` is missing"),
        (click(1, learner=None), "`learner` is missing"),
        (click(1, time="05/10/2026"), "`time` is not an ISO 8601"),
        (click(1, time=1790000000), "`time` is not an ISO 8601"),
        (click(1, time="9999-01-01"), "`time` is not between 1990 and 2100"),
        (click(1, count=-1), "`count` is not in 0 to"),
        (click(1, count=1.5), "`count` is not a whole number"),
        (click(1, learner="x" * 600), "`learner` is over 512 bytes"),
        (click(1, learner={"name": "ada"}), "`learner` is not text"),
        (click(1, course="a\0b"), "`course` holds a NUL"),
        (mark(1, "twelve"), "`score` is not a number"),
        (mark(1, "nan"), "`score` is not a number"),
        (mark(1, 65), "`score` is more than 1.5 times `out_of`"),
        (event("assessment", assessment="t3"), "`weight` is missing"),
        (event("enrolment", learner="cy", attributes=[1]), "`attributes` is not a JSON object"),
        (event("course", start="2026-09-07", weeks=500), "<= 156"),
        (event("course", start="2026-09-07", weeks=9, timezone="Paris"), "`timezone` is not"),
        (event("course", start="2026-09-07", weeks=9, classes={"all": 0}), "2 to 12 classes"),
        (plan(total_weight="null")[0], "`total_weight` is not a number"),
        (plan(classes={"a\0": 10, "b": 0})[0], "`classes` holds a NUL"),
        (plan(breaks=[{"\0": 1}])[0], "`breaks` holds a NUL"),
        (event("enrolment", learner="cy", course="*", year="*"), "only a retraction"),
    ],
)
def test_a_bad_event_is_refused_with_its_reason_and_spares_its_neighbours(bad, reason):
    batch = check_each([click(1), bad, mark(2, 12)])
    [refusal] = batch.refused
    assert reason in refusal.reason
    assert refusal.place == "event 1"
    assert msgspec.json.decode(refusal.payload)["id"] == bad["id"]
    assert batch.size == 2


def test_numbers_and_text_are_read_whichever_way_they_are_written():
    batch = batch_of([mark(1, "12.5", year=2026, type="Mark "), mark(2, 13, learner=17)])
    records = batch.years[NAME].records
    assert records["score"].to_pylist() == [12.5, 13]
    assert records["learner"].to_pylist() == ["ada", "17"]


def test_a_field_of_another_type_of_event_does_not_refuse_this_one():
    assert batch_of([click(1, score="n/a", due="soon"), mark(1, 12, count=-1)]).size == 2


def test_an_exported_batch_reads_back_the_same():
    events = [
        *plan(timezone="Europe/Paris", classes={"pass": 10, "fail": 0}),
        event("enrolment", learner="cy", start="2026-09-21", attributes={"age": 15}),
        mark(8, 11, received="2026-10-01T00:00:00Z"),
        click(3, count=4, kind="video", time="2026-09-13T23:30:00.250"),
    ]
    batch = batch_of(events)
    again = batch_of(list(export.events(batch)))
    for week in (1, 2, 10):
        both = InMemoryYears([again, batch])[NAME].as_of_week(week)  # the second is all repeats
        assert_same_snapshot(both, year_of(events).as_of_week(week))


ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=12),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=4), inner, max_size=2)
    ),
    max_leaves=4,
)
SOUND = [*plan(), mark(1, 12), click(2), click(7, days=7), event("retraction", target="e1")]


@given(
    st.lists(
        st.tuples(st.sampled_from(SOUND), st.sampled_from(sorted(FIELDS - {"id"})), ANYTHING),
        max_size=6,
    )
)
def test_any_value_in_any_field_gives_an_event_or_a_refusal_and_a_readable_year(changes):
    events = [sound | {field: value} for sound, field, value in changes]
    batch = check_each(events)
    assert batch.size + len(batch.refused) == len(events)
    assert len(InMemoryYears([batch, batch_of(plan())])[NAME].final().learners) >= 2


def test_a_table_of_typed_columns_needs_no_text():
    raw = {name: [value] for name, value in click(1, learner=7).items()}
    batch = check(
        pa.table(raw | {"time": pa.array([1_790_000_000], pa.timestamp("s", "UTC"))}), str
    )
    assert batch.years[NAME].clicks.select(["learner", "count"]).to_pylist() == [
        {"learner": "7", "count": 1}
    ]
