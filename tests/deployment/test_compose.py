"""compose.yaml's commands, settings and configuration files, on real servers without Docker."""

import json
import os
import re
from datetime import timedelta
from urllib.parse import urlsplit

import pytest

from config.grafana import source
from service import settings
from tests.support import grafana
from tests.support.monitoring_servers import Prometheus
from tests.support.programs import ROOT, output
from tests.support.routing import routing_to
from tests.support.servers import or_skip
from tests.support.trustcast_server import COMMAND, Trustcast
from tests.support.visiting import PLATFORM
from tests.support.waiting import wait_until
from trustcast import clock
from trustcast.store.alerting import firing
from trustcast.store.alerting.acknowledgements import Comment, acknowledge
from trustcast.store.database import Store
from trustcast.store.moodle import progress

RULES = [ROOT / "config/prometheus/rules.yml"]


@pytest.fixture(scope="module")
def services():
    """With no variable from outside, so with compose.yaml's defaults."""
    arguments = ("--env-file", os.devnull, "config", "--format", "json")
    return json.loads(output("docker-compose", *arguments, env={}))["services"]


@pytest.fixture(scope="module")
def variables(services, postgres, kafka):
    """The service's own, but for the addresses. The store has been filled."""
    moved = services["trustcast"]["environment"] | {
        "TRUSTCAST_DATABASE_URL": postgres.database(),
        "TRUSTCAST_KAFKA__BROKERS": kafka.brokers,
        "TRUSTCAST_KAFKA__TOPIC": kafka.topic(2),
        "TRUSTCAST_SMTP__HOST": "127.0.0.1",
    }
    output(str(COMMAND), *services["fill"]["command"], env=os.environ | moved)
    return moved


@pytest.fixture(scope="module")
def service(services, variables):
    with Trustcast(services["trustcast"]["command"], variables) as running:
        wait_until(lambda: "trustcast_consumer_lag{" in running.http.get("/metrics").text)
        yield running


@pytest.fixture(scope="module")
def metrics(service):
    with or_skip(Prometheus, [service.address]) as running:
        wait_until(lambda: running.query("count_over_time(trustcast_events_total[1m]) > 1"))
        yield running


@pytest.fixture(scope="module")
def aggregates(postgres, variables):
    with grafana.reader(postgres, variables["TRUSTCAST_DATABASE_URL"]) as connection:
        yield connection


@pytest.fixture(scope="module")
def in_use(variables, metrics):
    """The demo once a manager has muted its alerts and Moodle has been read."""
    store, now = Store(variables["TRUSTCAST_DATABASE_URL"]), clock.now()
    with store.write() as db:
        alerts, comment = [each.id for each in firing.everywhere(db)], Comment("Seen", "Seen")
        acknowledge(db, alerts, "manager@demo.example", comment, now + timedelta(days=7))
        progress.note_attempt(db, now)
        progress.note_success(db, now)
    store.engine.dispose()
    wait_until(lambda: metrics.query("trustcast_sync_failed"))


def test_ports_are_published_on_this_machine_only(services):
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}


def test_single_sign_on_is_off_until_its_variables_are_given(monkeypatch):
    def loaded(**given):
        arguments = ("--env-file", os.devnull, "config", "--format", "json")
        services = json.loads(output("docker-compose", *arguments, env=given))["services"]
        for name, value in services["trustcast"]["environment"].items():
            monkeypatch.setenv(name, value)
        return settings.load()

    assert not loaded().openid.issuer and not loaded().lti
    provider = json.dumps({"issuer": "https://id.school.example", "client_id": "trustcast"})
    on = loaded(OPENID=provider, OPENID_CLIENT_SECRET="secret", LTI=json.dumps({"lms": PLATFORM}))
    assert on.openid.issuer and on.openid.client_secret.get_secret_value() == "secret"
    assert on.lti["lms"].client_id == "tool"


def test_the_files_that_are_mounted_exist_and_the_hosts_that_they_name_are_services(services):
    mounts = [mount for service in services.values() for mount in service.get("volumes", [])]
    assert all((ROOT / mount["source"]).exists() for mount in mounts if mount["type"] == "bind")
    files = ("config/prometheus/prometheus.yml", "config/alertmanager/alertmanager.yml")
    text = "".join((ROOT / name).read_text() for name in files)
    hosts = set(re.findall(r"\b([a-z]+):\d{4}\b", text))
    assert hosts == {"trustcast", "alertmanager", "mail"} <= set(services)


def test_grafana_is_given_every_variable_that_its_data_sources_use(services):
    text = (ROOT / "config/grafana/provisioning/datasources/trustcast.yml").read_text()
    given = services["grafana"]["environment"]
    assert set(re.findall(r"\$(\w+)", text)) == {name for name in given if name[:3] != "GF_"}
    assert f"--set=password={given['STORE_PASSWORD']}" in services["grafana-role"]["command"]
    assert urlsplit(given["PROMETHEUS_URL"]).hostname in services


def test_the_dashboards_files_are_what_their_source_builds():
    written = {path: path.read_text() for path in source.FOLDER.iterdir()}
    assert written == source.files(), "Run `make dashboards`"


def test_a_trust_drop_travels_through_prometheus_and_alertmanager_to_a_mailbox(
    service, metrics, prometheus, alertmanager, smtp
):
    prometheus([service.address], RULES, alertmanager(routing_to(smtp)))

    (mail,) = wait_until(lambda: list(smtp.messages), 120, "the alert's e-mail")
    assert mail.recipients == ["managers@school.example"]
    assert re.match(r"\[Trustcast\] physics \d{4}: ", mail["Subject"])
    for kind in ("plain", "html"):
        body = mail.get_body((kind,)).get_content()
        assert re.search(r"Trust in the [a-z ]+ predictions has dropped", body)
        assert re.search(r"The level is 0\.\d\d, where 0\.\d\d is expected\. Check", body)
        assert "/d/trustcast-course?var-course=physics&" in body
    assert metrics.query("trustcast_outbox_pending")[0][1] == 0  # so nothing goes twice


def test_every_metric_that_a_rule_names_is_exported_and_well_formed(service, in_use):
    page = service.http.get("/metrics").text
    named = set(re.findall(r"trustcast_[a-z_]+", RULES[0].read_text()))
    assert named - set(re.findall(r"^trustcast_\w+", page, re.M)) <= {"trustcast_withheld"}
    assert "# TYPE trustcast_withheld gauge" in page  # it has series only for small classes
    assert output("promtool", "check", "metrics", input=page) == ""


def test_every_panel_has_something_to_draw_on_the_demo(metrics, aggregates, in_use):
    panels = grafana.Grafana(metrics, aggregates).render()
    drawn = {(each.dashboard, each.panel["id"]) for each in panels if each.message is None}
    empty = (each for each in panels if (each.dashboard, each.panel["id"]) not in drawn)
    assert {each.panel["title"] for each in empty} == set()


def test_every_prometheus_query_returns_data_on_the_demo(metrics, aggregates, in_use):
    viewer = grafana.Grafana(metrics, aggregates)
    for name, dashboard in grafana.DASHBOARDS.items():
        choices = viewer.choices(name)
        targets = [target for panel in dashboard["panels"] for target in panel.get("targets", [])]
        for target in targets:
            if "expr" in target and target["legendFormat"] != "Withheld":
                assert any(metrics.query(grafana.fill(target["expr"], c)) for c in choices), target


def test_the_overview_has_each_running_course_once_and_the_faulty_one_first(metrics):
    panels = grafana.DASHBOARDS["trustcast-overview"]["panels"]
    (table,) = (each for each in panels if each["title"].startswith("Can teachers rely"))
    cells = {
        (series["course"], series["column"]): value
        for target in table["targets"]
        for series, value in metrics.query(target["expr"])
    }
    ranked = sorted((value, course) for (course, name), value in cells.items() if name == "Rank")
    assert len(ranked) == 3
    assert ranked[-1][1] == "physics"
    assert cells["physics", "Alerts"] >= 1 > cells["history", "Alerts"]
    assert min(v for (c, name), v in cells.items() if c == "physics" and "expected" in name) < -0.1
    assert 0 <= cells["physics", "Last run"] < 3600
