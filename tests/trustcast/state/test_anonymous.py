"""Anonymous records must describe the same year as those that they replace."""

import re
from dataclasses import fields

import numpy as np
import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.events import NAME, batch_of, event, plan
from trustcast.course.options import CourseOptions
from trustcast.state import CourseYear
from trustcast.state.anonymous import RandomLabels, anonymous_records
from trustcast.store.events.blocks import arrived

LEARNERS = st.sampled_from(["ada", "bob", "cyd"])  # cyd may never be enrolled
DAYS = st.integers(-1, 5).map(lambda week: 7 * week)  # few, so that many events tie


def some(**choices):
    return st.fixed_dictionaries({}, optional={k: st.sampled_from(v) for k, v in choices.items()})


OWN_FIELDS = {
    "enrolment": some(
        name=["Ada L", "Bob M"],
        email=["a@x.example", "b@x.example"],
        group=["Red", "Blue"],
        attributes=[{"maths": 12}, {"maths": 15, "phone": "0612"}],
    ),
    "withdrawal": some(),
    "submission": st.just({"assessment": "t1"}),
    "mark": st.integers(0, 20).map(lambda n: {"assessment": "t1", "score": n, "out_of": 20}),
    "outcome": st.integers(0, 20).map(lambda n: {"average": n}),
    "activity": st.integers(1, 9).map(lambda n: {"count": n, "days": 7, "kind": "forum"}),
}


@st.composite
def histories(draw):
    made = []
    for number in draw(st.permutations(range(draw(st.integers(0, 14))))):
        kind = draw(st.sampled_from([*OWN_FIELDS, "enrolment", "withdrawal", "retraction"]))
        learner, name = draw(LEARNERS), f"id-{number}"
        if kind == "retraction":
            target = draw(st.sampled_from([f"enrolment/{learner}", *(x["id"] for x in made)]))
            made.append(event(kind, draw(DAYS), id=name, target=target))
            continue
        if kind in ("enrolment", "withdrawal"):
            forms = [name, f"{kind}/{learner}#section-{number % 2}#{name}"]
            name = draw(st.sampled_from(forms + [f"enrolment/{learner}"] * (kind == "enrolment")))
        if name not in [each["id"] for each in made]:
            made.append(event(kind, draw(DAYS), id=name, learner=learner, **draw(OWN_FIELDS[kind])))
    return made


@settings(max_examples=80)
@given(histories(), st.sampled_from([[], ["maths"]]))
def test_each_learner_ends_the_same_and_nothing_names_them(history, inputs):
    records = arrived(batch_of([*plan(), *history]).years[NAME].records, None)
    year = CourseYear(NAME, records, (), CourseOptions())
    new_id = RandomLabels(year.learners, "anon")
    hidden = anonymous_records(year, records, new_id, inputs)
    after = CourseYear(NAME, hidden, (), CourseOptions())

    old, new = year.final(), after.final()
    renamed = new_id(pa.chunked_array([old.learners], pa.string())).to_pylist()
    assert sorted(renamed) == new.learners.tolist()
    rows = np.searchsorted(new.learners, renamed)
    for field in fields(old):
        value = getattr(old, field.name)
        if isinstance(value, np.ndarray) and value.dtype != object and len(value) == len(rows):
            expected = getattr(new.only(rows), field.name)
            np.testing.assert_array_equal(value, expected, field.name)
    assert sorted(zip(*old.absences[1:], strict=True)) == sorted(
        zip(*new.absences[1:], strict=True)
    )
    maths = [each.attributes().reindex(columns=inputs) for each in (year, after)]
    np.testing.assert_array_equal(maths[0].to_numpy(float), maths[1].to_numpy(float)[rows])

    labels = hidden.select([f.name for f in hidden.schema if f.type == pa.string()]).to_pylist()
    text = re.sub(r"-[0-9a-f]{16}|\d{10}", "", str([list(row.values()) for row in labels]))
    for word in ("ada", "bob", "cyd", "Ada", "Bob", "@", "Red", "Blue", "0612", "id-", "forum"):
        assert word not in text
