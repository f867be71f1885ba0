"""Teams, Slack and plain webhooks, against servers on this machine."""

import json
import logging.handlers
import signal
import ssl
from datetime import timedelta
from threading import Event

import pytest
import sqlalchemy as sa
from apprise.plugins.slack import NotifySlack

from service import settings, status, tasks
from tests.support import slow_site
from tests.support.http_sink import HttpSink
from tests.support.running import context_of, mailing
from tests.support.trustcast_server import Trustcast
from tests.support.waiting import wait_until
from trustcast.errors import InputError
from trustcast.store import outbox, tables

SECRET = "s3cretToken"


@pytest.fixture
def sink():
    with HttpSink() as running:
        yield running


def hook(sink, **more):
    return {"url": f"json://{sink.address}/hook/{SECRET}"} | more


def queue(context, channel, *subjects):
    with context.store.write() as db:
        for subject in subjects:
            to = [f"channel {channel}"] if channel else ["a@school.example"]
            outbox.add(db, to, outbox.Mail(subject, "<!channel> a & b"), channel=channel)


def end_backoff(context):
    with context.store.write() as db:
        db.execute(sa.update(tables.outbox).values(not_before=0))


def titles(sink):
    return [post.json["title"] for post in sink.posts]


def test_each_channel_gets_one_message_on_its_own_courses_even_under_alertmanager(faulty, sink):
    with HttpSink() as other:
        channels = {
            "all": hook(sink),
            "one": hook(other, courses=["c1"], programs=[], language="fr"),
        }
        school = faulty("courses", channels=channels, alerts_by="alertmanager")
        school.answer(until="2026-11-18", comment="Private words")
        school.wait(timedelta(days=1))
        assert school.tick() == []
    (post,), (french,) = sink.posts, other.posts
    assert "Summary of 3 courses" in post.json["title"] and "/alerts" in post.json["message"]
    assert "Private" not in post.json["message"]
    assert "Alerte – c1 2026" in french.json["title"]


def test_teams_and_slack_get_what_they_expect_with_the_id(tmp_path, sink, monkeypatch):
    tls, certificate = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), slow_site.certificate(tmp_path)
    tls.load_cert_chain(certificate)
    monkeypatch.setattr(NotifySlack, "webhook_url", f"http://{sink.address}/services")
    with HttpSink(tls) as teams:
        channels = {
            "teams": {"url": f"workflows://{teams.address}/abc123/{SECRET}?verify=no"},
            "slack": {"url": f"slack://T1JJ3T3L2/A1BRTD4JD/{SECRET}"},
        }
        context = context_of(f"sqlite:///{tmp_path}/store.db", channels=channels)
        for name in channels:
            queue(context, name, "Trust has dropped")
        with pytest.warns(match="Unverified HTTPS"):
            assert tasks.send(context) == 2
    (card,), (slack,) = teams.posts, sink.posts
    assert card.json["attachments"][0]["content"]["type"] == "AdaptiveCard"
    with context.store.read() as db:
        ids = db.scalars(sa.select(tables.outbox.c.message_id).order_by("id")).all()
    for post, message_id in zip((card, slack), ids, strict=True):
        body = json.dumps(post.json)
        assert "Trust has dropped" in body and message_id in body and "github" not in body
    assert "<!channel>" not in json.dumps(slack.json)


def test_a_failing_channel_keeps_its_order_and_its_url_shows_nowhere(
    database_url, sink, caplog, capsys, monkeypatch
):
    caplog.set_level(logging.DEBUG)
    logged = logging.handlers.BufferingHandler(10_000)  # caplog also hears what is not passed on
    monkeypatch.setattr(logging.root, "handlers", [logged])
    context = context_of(database_url, channels={"ops": hook(sink)})
    queue(context, "ops", "first", "second")
    sink.stop()
    assert tasks.send(context) == 0
    sink.start()
    sink.answer = lambda: 503
    end_backoff(context)
    assert tasks.send(context) == tasks.send(context) == 0
    status.show(context)
    shown = capsys.readouterr().out
    assert "waiting for the channel ops: 2 (it answered 503)" in shown
    with context.store.read() as db:
        stored = str(db.execute(tables.outbox.select()).all())
    log = " ".join(each.getMessage() for each in logged.buffer)
    assert "to ops will be tried again" in log
    for place in (shown, stored, log, repr(context.settings)):
        assert SECRET not in place and str(sink.port) not in place

    sink.answer = iter([400, 200]).__next__  # a message that is refused for good blocks no other
    end_backoff(context)
    assert tasks.send(context) == 1
    assert titles(sink) == ["first", "first", "second"]
    context.store.engine.dispose()


def test_messages_for_a_channel_that_is_gone_are_rejected_after_a_day(tmp_path, monkeypatch):
    context = context_of(f"sqlite:///{tmp_path}/store.db")
    for day, rejected in ((1, 0), (3, 1)):
        monkeypatch.setenv("TRUSTCAST_NOW", f"2026-11-0{day}")
        queue(context, "gone", "subject")
        tasks.tidy(context)
        with context.store.read() as db:
            assert len(outbox.rejected(db)) == rejected


def test_a_url_comes_from_a_file_and_a_wrong_one_is_refused_unquoted(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "trustcast.toml").write_text('[channels.ops]\ncourses = ["art"]')
    monkeypatch.setenv("TRUSTCAST_CHANNELS__OPS__URL_FILE", str(file := tmp_path / "url"))
    file.write_text(f"json://127.0.0.1/{SECRET}\n")
    assert settings.load().channels["ops"].courses == ("art",)
    file.write_text(f"https://127.0.0.1/{SECRET}")
    with pytest.raises(InputError, match=r"channels\.ops\.url: .*jsons://") as refused:
        settings.load()
    assert SECRET not in str(refused.value)


def test_a_killed_scheduler_loses_nothing_repeats_under_one_id_and_a_dead_channel_blocks_none(
    tmp_path, smtp, sink
):
    killed, accept = Event(), smtp.handle_DATA

    async def keep_and_hang(*arguments):
        answer = await accept(*arguments)
        killed.wait(120)
        return answer

    smtp.handle_DATA, sink.answer = keep_and_hang, lambda: killed.wait(120) and 200
    smtp.restart()
    context = context_of(url := f"sqlite:///{tmp_path}/store.db")
    with HttpSink() as sound:
        channels = {"slow": {"url": hook(sink)["url"] + "?rto=100"}, "sound": hook(sound)}
        variables = {"TRUSTCAST_DATABASE_URL": url, "TRUSTCAST_TICK_SECONDS": "0.2"}
        variables |= {"TRUSTCAST_SMTP": json.dumps(mailing(smtp)["smtp"])}
        variables |= {"TRUSTCAST_CHANNELS": json.dumps(channels)}
        for channel in (None, "slow"):
            queue(context, channel, "first", "second")
        with Trustcast(["schedule"], variables) as scheduler:
            wait_until(lambda: smtp.messages and sink.posts, what="both to be under way")
            queue(context, "sound", "meanwhile")
            wait_until(lambda: sound.posts, what="the sound channel's message")
            assert (len(smtp.messages), len(sink.posts)) == (1, 1)
            scheduler.stop(signal.SIGKILL)
            killed.set()
            end_backoff(context)
            scheduler.start()
            wait_until(lambda: len(smtp.messages) == len(sink.posts) == 3, what="the rest")
    assert titles(sink) == [x["Subject"] for x in smtp.messages] == ["first", "first", "second"]
    posted = [post.json["id"] for post in sink.posts]
    assert posted == [post.headers["Idempotency-Key"] for post in sink.posts]
    for first, repeat, second in (posted, [mail["Message-ID"] for mail in smtp.messages]):
        assert first == repeat != second
