"""The real course AAA, from a real broker to metrics and a real mail server."""

from datetime import timedelta

import pytest
from prometheus_client.parser import text_string_to_metric_families

from consumers.files import sources
from consumers.kafka import topic
from jobs.replay.run import replay
from service import metrics, tasks
from service.processes import consuming, scheduling
from tests.support.comparing import assert_same_trust, assert_same_weeks
from tests.support.running import catch_up, context_of, mailing, on_topic
from tests.support.waiting import wait_until
from trustcast.events import export
from trustcast.events.batch import YearId
from trustcast.state.in_memory import InMemoryYears
from trustcast.store.runs import results

AAA = YearId("AAA", "2014J")


@pytest.fixture(scope="module")
def batches(shared):
    return list(sources.read([shared / "oulad/oulad-AAA.zip"]))


@pytest.fixture(scope="module")
def year(batches):
    return InMemoryYears(batches)[AAA]


@pytest.fixture
def events(batches):
    return [event for batch in batches for event in export.events(batch)]


@pytest.fixture
def context(kafka, smtp, tmp_path):
    settings = {"kafka": on_topic(kafka, 3), "tick_seconds": 0.2} | mailing(smtp)
    return context_of(f"sqlite:///{tmp_path}/store.db", **settings)


def iso(moment):
    return moment.isoformat().replace("+00:00", "Z")


def live_through(context, events, moments, monkeypatch):
    """Publish what happens before each moment, then move the clock to it."""
    for moment in moments:
        until = iso(moment)
        topic.publish(context.settings.kafka, [e for e in events if e["time"] < until], 500)
        events[:] = [event for event in events if event["time"] >= until]
        monkeypatch.setenv("TRUSTCAST_NOW", until)
        yield moment


def gauges(context, name):
    families = text_string_to_metric_families(metrics.exposition(context).decode())
    return next(family.samples for family in families if family.name == name)


def test_the_service_ends_the_year_with_what_replay_says(
    context, batches, events, year, monkeypatch
):
    def last_week():
        with context.store.read() as db:
            return (run := results.last_run(db, AAA)) and run.week

    def realised():
        with context.store.read() as db:
            return results.realised(db, AAA)

    weeks = range(1, year.weeks + 1)
    moments = [year.calendar.instant(0), *map(year.due_at, weeks), year.closes_at]
    clock = live_through(context, events, moments, monkeypatch)
    next(clock)
    with consuming(context), scheduling(context):
        for week in weeks:
            next(clock)
            wait_until(lambda week=week: last_week() == week, 120, f"week {week}")
        catch_up(context)
        next(clock)
        wait_until(realised)

    expected = replay(InMemoryYears(batches), AAA)
    with context.store.read() as db:
        assert_same_weeks(results.weeks(db, AAA), expected.weeks)
    assert_same_trust(realised().trust, expected.realised.trust)
    shown = {
        (s.labels["view"], s.labels["scope"]): s.value
        for s in gauges(context, "trustcast_trust_level")
    }
    for rows in (expected.weeks[-1].trust, expected.realised.trust):
        for row in rows[rows.week == year.weeks].dropna(subset="level").itertuples():
            assert shown[row.view, row.scope] == pytest.approx(row.level)


def test_marks_on_the_wrong_scale_send_one_alert_which_resolves_when_they_are_corrected(
    context, events, year, smtp, monkeypatch
):
    def run(*weeks):
        for moment in live_through(context, events, map(year.due_at, weeks), monkeypatch):
            catch_up(context)
            tasks.run_due(context, moment)
            tasks.send(context)
        alerts = gauges(context, "trustcast_alert_firing")
        return {each.labels["kind"] for each in alerts if each.value}

    first, mended = iso(year.calendar.week_end(12)), iso(year.due_at(26) + timedelta(days=1))
    marks = [event for event in events if event["type"] == "mark" and event["year"] == AAA.year]
    for mark in [each for each in marks if first <= each["time"] < mended]:
        events.append(mark | {"id": f"{mark['id']}-corrected", "time": mended})
        mark["score"] = round(mark["score"] / 5)

    with consuming(context):
        monkeypatch.setenv("TRUSTCAST_NOW", iso(year.calendar.instant(0)))
        assert (run(12), smtp.messages) == (set(), [])
        assert "trust_drop" in run(*range(13, 27))
        [alert] = smtp.messages
        assert alert.recipients == ["manager@school.example"]
        assert "AAA" in alert["Subject"]
        assert run(27, 28) == set()
    assert len(smtp.messages) == 2
    assert smtp.messages[1]["Subject"] != alert["Subject"]
