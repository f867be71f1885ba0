import json

import pytest

from consumers.streams import decoding
from tests.support.events import click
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
