import json

import pytest

from consumers.streams import decoding, messages
from tests.support.events import click
from tests.support.platforms import COURSE_ID, caliper_event, envelope, statement
from tests.support.reading import received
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
def test_the_short_cut_for_clicks_changes_nothing(shared, name, monkeypatch):
    monkeypatch.setattr(messages, "_WORTH_SIFTING", 1)
    lines = (shared / f"formats/{name}.jsonl").read_bytes().splitlines()
    sent = [
        {"id": f"{n:036}", "timestamp": "2026-09-10"} | json.loads(line)
        for n, line in enumerate(lines)
    ]
    sent.sort(key=lambda each: "eventTime" not in str(each))  # the first picks the short cut
    for courses in ({"*": "any"}, {}):
        quick, slow = received(*sent, courses=courses), received([], *sent, courses=courses)
        assert sorted(map(str, quick.events)) == sorted(map(str, slow.events))
        assert (quick.ignored, quick.refused) == (slow.ignored, slow.refused)
