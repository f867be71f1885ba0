import subprocess
from datetime import UTC, datetime, timedelta

import pytest
from fastapi.testclient import TestClient
from prometheus_client.parser import text_string_to_metric_families

from jobs.simulator.years import school
from service import status, tasks
from service.app import create_app
from tests.support import stores
from tests.support.events import click, clicks_in, plan
from tests.support.process import find_program
from tests.support.running import TOKEN, context_of
from tests.support.servers import or_skip
from trustcast import limits
from trustcast.store.events import offsets

NOW = datetime(2026, 11, 18, 12, tzinfo=UTC)
KEY = {"Authorization": f"Bearer {TOKEN}"}
YEAR = "/api/courses/physics/2026"


@pytest.fixture
def context(database_url, monkeypatch):
    monkeypatch.setenv("TRUSTCAST_NOW", NOW.isoformat())
    return context_of(database_url)


@pytest.fixture
def client(context):
    return TestClient(create_app(context))


def _run_three_weeks(url):
    context = context_of(url)
    for batch in school(courses=1, learners=200, weeks=12, past_years=1, fault=None, week=3):
        context.writer.append(batch)
    tasks.run_due(context, NOW)


@pytest.fixture
def three_weeks(database_url, monkeypatch):
    """A test names it before `client`."""
    monkeypatch.setenv("TRUSTCAST_NOW", NOW.isoformat())
    stores.copy(database_url, _run_three_weeks)


def series(client, name, **labels):
    families = text_string_to_metric_families(client.get("/metrics").text)
    samples = [each for family in families for each in family.samples]
    return [
        s.value
        for s in samples
        if s.name == f"trustcast_{name}" and labels.items() <= s.labels.items()
    ]


def test_events_need_a_token_and_each_is_accounted_for(client, context):
    events = [*plan(), click(1), click(1, time="soon")]
    assert client.post("/api/events", json=events).status_code == 401
    said = client.post("/api/events", json=[*events, events[0]], headers=KEY).json()
    assert (said["stored"], said["repeated"], said["refused"]) == (6, 1, 1)
    assert "`time`" in next(iter(said["reasons"]))
    assert clicks_in(context.store) == 1
    assert client.post("/api/events", content=b"{", headers=KEY).status_code == 422
    assert (
        series(client, "events_total", result="refused")
        == series(client, "quarantine_events")
        == [2]
    )


def test_a_body_past_the_limit_is_refused_even_if_it_does_not_state_its_length(client):
    pieces = (b" " * 2**20 for _ in range(limits.BODY_BYTES // 2**20 + 1))
    assert client.post("/api/events", content=pieces, headers=KEY).status_code == 413


def test_anything_about_a_learner_needs_a_token(three_weeks, client):
    assert client.get(f"{YEAR}/predictions").status_code == 401
    rows = client.get(f"{YEAR}/predictions", headers=KEY).json()
    assert {row["week"] for row in rows} == {3}
    assert rows[0]["learner"].startswith("sim-")
    for path in (
        "/metrics",
        "/api/courses",
        f"{YEAR}/trust",
        f"{YEAR}/alerts",
        "/readyz",
        "/openapi.json",
    ):
        response = client.get(path)
        assert (response.status_code, "sim-" in response.text) == (200, False)
    assert client.get(f"{YEAR}/predictions?week=9", headers=KEY).status_code == 404
    assert client.get("/api/courses/latin/2026/trust").status_code == 404


def test_metrics_show_the_last_run_and_pass_promtool(three_weeks, client):
    live = client.get(f"{YEAR}/trust?view=live", headers=KEY).json()
    [level] = [row["level"] for row in live if (row["week"], row["scope"]) == (3, "high_risk")]
    assert series(client, "trust_level", view="live", scope="high_risk") == [pytest.approx(level)]
    assert series(client, "trust_week", view="live") == [3]
    assert series(client, "precision", scope="global") == []
    assert sum(series(client, "learners")) == len(
        client.get(f"{YEAR}/predictions", headers=KEY).json()
    )
    promtool = or_skip(find_program, "promtool", install="Debian's prometheus")
    subprocess.run([promtool, "check", "metrics"], input=client.get("/metrics").content, check=True)


def test_a_missed_run_shows_and_a_year_s_series_go_once_it_is_long_closed(
    three_weeks, client, monkeypatch
):
    assert series(client, "run_overdue_seconds") == [0]
    monkeypatch.setenv("TRUSTCAST_NOW", (NOW + timedelta(weeks=1)).isoformat())
    assert series(client, "run_overdue_seconds")[0] > 86_400
    monkeypatch.setenv("TRUSTCAST_NOW", (NOW + timedelta(weeks=30)).isoformat())
    assert "physics" not in client.get("/metrics").text


def test_events_for_an_unknown_course_wait_and_are_taken_up_when_it_comes(client, context, capsys):
    client.post("/api/events", json=[click(1), click(2)], headers=KEY)
    status.show(context)
    assert "its events wait: physics 2026 has no `course` event" in capsys.readouterr().out
    assert series(client, "waiting_events") == [2]
    client.post("/api/events", json=plan(), headers=KEY)
    tasks.run_due(context, NOW)
    assert (series(client, "waiting_events"), clicks_in(context.store)) == ([0], 2)


@pytest.mark.parametrize("exposed", [{"host": "0.0.0.0"}, {"public_url": "https://school.example"}])
def test_figures_need_a_token_once_other_machines_are_served(tmp_path, exposed):
    client = TestClient(create_app(context_of(f"sqlite:///{tmp_path}/store.db", **exposed)))
    for path in ("/api/courses", f"{YEAR}/trust", f"{YEAR}/alerts"):
        assert client.get(path).status_code == 401
    assert client.get("/api/courses", headers=KEY).json() == []


def test_lag_is_what_the_topic_holds_past_the_stored_position(client, context):
    with context.store.write() as db:
        offsets.note(db, "events", {0: (3, 10), 1: (5, 2)})
    assert series(client, "consumer_lag") == [7, 0]
