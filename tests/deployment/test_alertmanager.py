import re
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.alert_school import AlertSchool
from tests.support.monitoring_servers import Prometheus
from tests.support.process import HOST, free_port
from tests.support.programs import ROOT, output
from tests.support.routing import FOLDER, routing_to
from tests.support.servers import or_skip
from tests.support.slow_site import serving
from tests.support.waiting import wait_until

WORDS = {"summary": "Trust has dropped", "description": "Check the marks.", "runbook": "a page"}


@pytest.fixture
def mail_for(alertmanager, smtp):
    """Give Alertmanager an alert, and return the e-mail that follows."""
    server = alertmanager(routing_to(smtp))

    def post(labels, **times):
        before = len(smtp.messages)
        alert = {"labels": {"alertname": "Trustcast"} | labels, "annotations": WORDS, **times}
        server.http.post("/api/v2/alerts", json=[alert]).raise_for_status()
        return wait_until(lambda: smtp.messages[before:])[0]

    return post


def body(mail, kind):
    return mail.get_body((kind,)).get_content()


def test_alertmanager_accepts_its_configuration_and_templates():
    assert "1 templates" in output("amtool", "check-config", FOLDER / "alertmanager.yml")


def test_managers_read_a_courses_name_as_text_and_are_told_when_it_resolves(mail_for):
    labels = {"audience": "managers", "course": "<b>Génie</b> & art", "year": "2026/27"}
    fired = mail_for(labels)
    assert fired.recipients == ["managers@school.example"]
    assert fired["Subject"] == "[Trustcast] <b>Génie</b> & art 2026/27: Trust has dropped"
    assert "&lt;b&gt;Génie" in body(fired, "html")
    assert "<b>" not in body(fired, "html")
    assert "course=%3Cb%3EG%C3%A9nie%3C%2Fb%3E+%26+art&var-year=2026%2F27" in body(fired, "plain")

    resolved = mail_for(labels, endsAt=datetime.now(UTC).isoformat())
    assert resolved["Subject"].startswith("[Trustcast] Resolved: <b>Génie")
    assert WORDS["description"] not in body(resolved, "plain")


def test_operators_get_the_other_alerts_with_a_link_to_their_dashboard(mail_for):
    mail = mail_for({"audience": "operators"})
    assert mail.recipients == ["operators@school.example"]
    assert WORDS["description"] in body(mail, "plain")
    assert "/d/trustcast-operations" in body(mail, "html")


def test_a_fault_in_200_courses_is_one_mail_that_describes_it_once(alertmanager, smtp):
    server = alertmanager(routing_to(smtp))
    common = {"alertname": "TrustcastDataGap", "audience": "managers", "year": "2026"}
    alerts = [{"labels": common | {"course": f"c{n:03}"}, "annotations": WORDS} for n in range(200)]
    server.http.post("/api/v2/alerts", json=alerts).raise_for_status()
    mail = wait_until(lambda: smtp.messages)[0]
    assert mail["Subject"] == "[Trustcast] c000 2026 and others: Trust has dropped (200 alerts)"
    for kind in ("plain", "html"):
        assert body(mail, kind).count(WORDS["description"]) == 1
        assert "c000 2026, c001 2026" in body(mail, kind) and "c199" in body(mail, kind)


def test_a_mute_sends_nothing_and_its_end_tells_managers_again(
    alertmanager, smtp, tmp_path_factory, monkeypatch
):
    school = AlertSchool.copy(
        "course", tmp_path_factory, smtp, monkeypatch, alerts_by="alertmanager"
    )
    smtp.messages.clear()
    server, port = alertmanager(routing_to(smtp)), free_port()

    def active():
        return {each["labels"]["alertname"] for each in server.http.get("/api/v2/alerts").json()}

    rules = [ROOT / "config/prometheus/rules.yml"]
    with serving(school.app, port), or_skip(Prometheus, [f"{HOST}:{port}"], rules, server):
        wait_until(lambda: smtp.messages, what="the alert")
        school.answer(until="2026-11-20")
        wait_until(lambda: active() == {"TrustcastAlertMuted"}, what="the mute")
        # Prometheus repeats a resolved alert, and a group's second flush awaits its first.
        flushes = re.compile(r"msg=flushing .*TrustcastTrustDrop\[\w+\]\[resolved\]")
        wait_until(lambda: len(flushes.findall(server.log)) > 1, what="its group to be flushed")
        assert not any("Resolved" in body(each, "plain") for each in smtp.messages)
        smtp.messages.clear()
        school.wait(timedelta(days=3))
        wait_until(lambda: any("muted until 2026-11-20" in body(x, "plain") for x in smtp.messages))
