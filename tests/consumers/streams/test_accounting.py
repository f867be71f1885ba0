"""Whatever is read ends as stored, repeated, ignored with a true reason, or refused."""

import copy
import uuid
from collections import Counter

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from consumers.common import people
from consumers.streams.years import UNMAPPED
from tests.support import stores
from tests.support.events import click
from tests.support.platforms import (
    COURSE_ID,
    activity,
    agent,
    caliper_event,
    envelope,
    scored,
    statement,
    voiding,
)
from tests.support.reading import received
from trustcast.store.events.writer import EventWriter

ATTEMPT = {"id": "urn:try", "assignee": "urn:ada", "assignable": "urn:essay"}
SCORE = {"scoreGiven": 1, "maxScore": 2}
NOWHERE = {"object": {"id": "urn:home"}, "context": {}}
TEACHING = {"membership": {"roles": ["Instructor"]}}
SOFTWARE = {"actor": {"id": "urn:lms", "type": "SoftwareApplication"}}
# Each sample, with its type as an event, or else how it ends and why.
SAMPLES = [
    (click(1), "activity"),
    (statement("ada"), "activity"),
    (scored("ada", 8, context={"instructor": agent("tess")}), "mark"),
    (statement("ada", "submitted", thing=activity("urn:essay", "assessment")), "submission"),
    (statement("ada", "enrolled"), "enrolment"),
    (statement("ada", "resumed"), "enrolment"),
    (statement("ada", "suspended"), "withdrawal"),
    (voiding({"id": "another"}), "retraction"),
    (caliper_event("ada"), "activity"),
    (caliper_event("tess", "Graded", object=ATTEMPT, generated=SCORE), "mark"),
    (caliper_event("tess", "Graded", object=ATTEMPT, generated={"type": "Score"}), "mark"),
    (statement("guest"), ("ignored", people.NOBODY)),
    (statement("ada") | NOWHERE, ("ignored", "it is about no course")),
    (caliper_event("tess", **TEACHING), ("ignored", people.STAFF)),
    (caliper_event("", **SOFTWARE), ("ignored", "what software does is no learner's activity")),
    (statement("ada", course="urn:other"), ("refused", UNMAPPED)),
    (statement("ada", time=None), ("refused", "it has no time")),
    (scored("ada", 99), ("refused", "`score` is more than 1.5 times `out_of`")),
]
ODD_VALUES = [None, "", " ", "x" * 600, "\0", -1, 1e300, True, [], [[]], {}, {"id": 7}]


@pytest.fixture(scope="module")
def writer(tmp_path_factory):
    return EventWriter(stores.opened(f"sqlite:///{tmp_path_factory.mktemp('store')}/store.db"))


def fresh(sample):
    return copy.deepcopy(sample) | {"id": str(uuid.uuid4())}


def damaged(data, item):
    """With one value, at any depth, replaced."""
    holder = item
    while True:
        key = data.draw(st.sampled_from(list(holder) if isinstance(holder, dict) else [0]))
        if not (holder[key] and isinstance(holder[key], dict | list) and data.draw(st.booleans())):
            holder[key] = data.draw(st.sampled_from(ODD_VALUES))
            return item
        holder = holder[key]


def sent_as(data, items):
    """In one array or a message each, with Caliper's events bare or in envelopes."""
    if data.draw(st.booleans()):
        items = [envelope(each) if "eventTime" in each else each for each in items]
    messages = [items] if data.draw(st.booleans()) else items
    return received(*map(msgspec.json.encode, messages), courses={COURSE_ID: "physics"})


def is_implied(event):
    return (
        event["id"].startswith(("enrolment/", "assessment/", "staff/")) and "#" not in event["id"]
    )


@settings(max_examples=60)
@given(st.lists(st.sampled_from(SAMPLES), min_size=1, max_size=8), st.data())
def test_each_sound_item_ends_as_it_should_and_a_second_sending_stores_nothing(
    writer, chosen, data
):
    found = sent_as(data, [fresh(sample) for sample, _ in chosen])
    ends = Counter(event["type"] for event in found.events if not is_implied(event))
    for outcome in ("ignored", "refused"):
        ends.update({(outcome, why): count for why, count in getattr(found, outcome).items()})
    assert ends == Counter(end for _, end in chosen)

    first, again = (writer.append(found.batches[0]) for _ in range(2))
    assert first.stored >= sum(not is_implied(event) for event in found.events)
    assert first.stored + first.repeated == again.repeated == len(found.events)
    assert (again.stored, first.ignored, first.refused) == (0, found.ignored, found.refused)


@settings(max_examples=250)
@given(st.lists(st.sampled_from(SAMPLES), min_size=1, max_size=6), st.data())
def test_each_damaged_item_is_counted_exactly_once(chosen, data):
    found = sent_as(data, [damaged(data, fresh(sample)) for sample, _ in chosen])
    events = sum(not is_implied(event) for event in found.events)
    refused = sum(not each.place.startswith("an implied") for each in found.refusals)
    assert events + refused + found.ignored.total() == len(chosen)
