import json
import sys
from collections import Counter

import pytest

from consumers.streams import decoding
from tests.support.events import click, event
from tests.support.platforms import COURSE_ID, caliper_event, envelope, statement
from tests.support.reading import Outcome, received
from trustcast import limits


def nested(depth):
    return b"[" * depth + b"]" * depth


BAD = {
    "tombstone": (None, decoding.TOMBSTONE),
    "empty": (b"", decoding.EMPTY),
    "blank": (b" \n", decoding.EMPTY),
    "torn": (b'{"id": "e1", "type"', decoding.NOT_JSON),
    "not UTF-8": (b'{"id": "\xff"}', decoding.NOT_JSON),
    "large": (b" " * limits.MESSAGE_BYTES + b"{}", "the message is over 8 MiB"),
    "deep": (b'{"x":%s}' % nested(limits.NESTING), decoding.TOO_DEEP),
    "deep behind a string": (b'["%s",%s]' % (b"]" * 9999, nested(9999)), decoding.TOO_DEEP),
    "crowded": (
        b"[%s{}]" % (b"{}," * 10**6),
        "the message holds more than 1,000,000 objects and arrays",
    ),
    "a number": (b"7", decoding.NOT_OBJECT),
    "no id": (click(1) | {"id": " "}, "`id` is missing"),
    "no learner": (click(1, learner=None), "`learner` is missing"),
}


@pytest.mark.parametrize(("message", "reason"), BAD.values(), ids=BAD)
def test_a_bad_message_is_refused_with_its_own_reason_and_spoils_no_other(message, reason):
    found = received(click(1, "ada"), message, [click(1, "bob"), click(1, "cy")])
    assert [(each.place, each.reason) for each in found.refusals] == [("message 1", reason)]
    assert found.of("activity", "learner") == ["ada", "bob", "cy"]


@pytest.mark.parametrize(("kind", "field"), [("activity", "kind"), ("enrolment", "attributes")])
def test_nesting_that_a_text_hides_is_refused_at_every_depth(kind, field):
    """Near Python's limit, a value may be decoded and yet be too deep to encode."""
    opening = json.dumps(event(kind, learner="bob")).encode()[:-1]
    depths = range(limits.NESTING, sys.getrecursionlimit())
    hidden = [
        b'%s,"x":"%s","%s":{"a":%s}}' % (opening, b"]" * depth, field.encode(), nested(depth))
        for depth in depths
    ]
    found = received(click(1, "ada"), *hidden)
    assert (len(found.events), len(found.refusals)) == (1, len(depths))


def test_a_refused_event_is_placed_in_its_message_among_arrays_and_unreadable_ones():
    sent = [click(1), click(1)], [], click(1), [click(1), click(1, learner=None)]
    assert [each.place for each in received(*sent).refusals] == ["message 3"]
    assert [each.place for each in received(None, *sent).refusals] == ["message 0", "message 4"]


def test_a_field_may_be_a_number_in_some_events_and_text_in_others():
    sent = [click(1, 7), click(1, "ada", count=2), click(1, 2**60 + 1, count=3.0, kind="quiz")]
    found = received(*sent * 2000).of("activity", "learner", "count")
    assert Counter(found) == {("7", 1): 2000, ("ada", 2): 2000, (str(2**60 + 1), 3): 2000}


def test_brackets_in_a_text_are_not_nesting():
    assert received(click(1, kind="[" * 100)).of("activity", "kind") == ["[" * 100]


def test_one_topic_may_carry_every_format():
    sent = click(1, "ada"), statement("bob"), envelope(caliper_event("cy"))
    found = received(*sent, courses={COURSE_ID: "physics"})
    assert found.of("activity", "learner") == ["ada", "bob", "https://lms.example/users/cy"]
    assert list(found.batches[0].years) == [("physics", "2026")]


def test_no_messages_are_no_events():
    assert received().events == received([]).events == []


@pytest.mark.parametrize(
    "name",
    [
        "xapi-adl-spec/statements", "xapi-jisc/statements", "xapi-moodle-logstore/statements",
        "openedx/xapi-statements", "openedx/caliper-events", "caliper-ims/events",
        "caliper-ims/envelopes",
    ],
)  # fmt: skip
def test_statements_are_read_alike_one_by_one_together_and_in_one_array(shared, name):
    lines = (shared / f"formats/{name}.jsonl").read_bytes().splitlines()[:40]
    sent = [
        {"timestamp": "2026-09-10"} | json.loads(line) | {"id": f"{n}"}
        for n, line in enumerate(lines)
    ]
    singly = Outcome(received(each, courses={"*": "any"}).batches[0] for each in sent)
    for found in (received(*sent, courses={"*": "any"}), received(sent, courses={"*": "any"})):
        assert found.marks == singly.marks
        for kind in ("activity", "submission"):
            assert found.of(kind, "learner", "time") == singly.of(kind, "learner", "time")
        assert (found.ignored, found.refused) == (singly.ignored, singly.refused)
